// The map: lanes by signal state, road users with trails, the answer and its evidence.

import { options } from "./api.js";
import { make } from "./dom.js";
import { parse, vertices, WKT } from "./geometry.js";
import * as maplibre from "./maplibre/maplibre-gl.mjs";

/** @typedef {import("./scene.js").Rows} Rows */
/** @typedef {import("./api.js").Reason} Reason */
/** @typedef {GeoJSON.Feature<GeoJSON.Geometry, {name: string, state?: string}>} Feature */

const LABELS = 25;
/** The most permissive state of a lane's signals is shown. */
const STATES = ["Go", "Caution", "Stop"];
const SOURCES = ["junctions", "connectors", "lanes", "stopLines", "evidence", "trails", "users", "found"];

const colour = (/** @type {string} */ name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/**
 * A width in metres, and no less than `least` pixels.
 * @param {number} size
 * @param {number} least
 * @returns {maplibre.ExpressionSpecification}
 */
const metres = (size, least) => [
  "interpolate",
  ["exponential", 2],
  ["zoom"],
  15,
  least,
  17,
  Math.max(least, 2 * size),
  22,
  64 * size,
];

/** @returns {maplibre.LayerSpecification[]} */
function layers() {
  const only = (/** @type {string} */ type) => /** @type {maplibre.FilterSpecification} */ (["==", "$type", type]);
  /** @type {(other: string) => maplibre.ExpressionSpecification} */
  const byState = (other) => [
    "match",
    ["get", "state"],
    "Stop",
    colour("stop"),
    "Caution",
    colour("caution"),
    "Go",
    colour("go"),
    other,
  ];
  const [road, round] = ["#aab2bc", /** @type {const} */ ({ "line-cap": "round", "line-join": "round" })];
  /** @type {(source: string, size: number, paint: string) => maplibre.LayerSpecification} */
  const dots = (source, size, paint) => ({
    id: `${source} dots`,
    source,
    type: "circle",
    filter: only("Point"),
    paint: {
      "circle-radius": metres(size, 2 * size),
      "circle-color": paint,
      "circle-stroke-color": "white",
      "circle-stroke-width": size > 1 ? 1 : 0,
    },
  });
  return [
    { id: "junctions", source: "junctions", type: "fill", filter: only("Polygon"), paint: { "fill-color": "#cfd5db" } },
    {
      id: "connectors",
      source: "connectors",
      type: "fill",
      filter: only("Polygon"),
      paint: { "fill-color": "#cfd5db" },
    },
    {
      id: "ways",
      source: "connectors",
      type: "line",
      filter: only("LineString"),
      paint: { "line-color": "#cfd5db", "line-width": metres(1, 1) },
    },
    {
      id: "lanes",
      source: "lanes",
      type: "fill",
      filter: only("Polygon"),
      paint: { "fill-color": byState(road), "fill-opacity": 0.7 },
    },
    {
      id: "edges",
      source: "lanes",
      type: "line",
      filter: only("Polygon"),
      paint: { "line-color": ["step", ["zoom"], byState(road), 16.5, "white"], "line-width": 0.8 },
    },
    {
      id: "centres",
      source: "lanes",
      type: "line",
      filter: only("LineString"),
      paint: { "line-color": byState(road), "line-width": metres(2.5, 1.5), "line-opacity": 0.7 },
    },
    {
      id: "stop lines",
      source: "stopLines",
      type: "line",
      minzoom: 15,
      paint: { "line-color": colour("ink"), "line-width": metres(0.5, 1) },
    },
    {
      id: "trails",
      source: "trails",
      type: "line",
      layout: round,
      paint: { "line-color": colour("user"), "line-opacity": 0.4, "line-width": metres(0.8, 1.5) },
    },
    {
      id: "found lines",
      source: "found",
      type: "line",
      layout: round,
      paint: { "line-color": colour("found"), "line-width": 1.5 },
    },
    {
      id: "evidence lines",
      source: "evidence",
      type: "line",
      layout: round,
      paint: { "line-color": colour("evidence"), "line-width": 3 },
    },
    dots("evidence", 0.7, colour("evidence")),
    dots("users", 1.4, colour("user")),
    dots("found", 2.1, colour("found")),
  ];
}

export class TrafficMap {
  /** @type {Record<string, Feature[]>} */
  features = {};
  /** @type {maplibre.Marker[]} */
  labels = [];
  hasFitted = false;

  /**
   * @param {() => boolean} isLocal
   * @param {(name: string) => void} choose
   */
  constructor(isLocal, choose) {
    this.isLocal = isLocal;
    const [url, attribution] = [isLocal() ? null : options.get("tiles"), options.get("credit")];
    /** @type {Record<string, maplibre.SourceSpecification>} */
    const sources = Object.fromEntries(
      SOURCES.map((id) => [id, { type: "geojson", maxzoom: 20, data: { type: "FeatureCollection", features: [] } }]),
    );
    if (url) sources.tiles = { type: "raster", tiles: [url], tileSize: 256, maxzoom: 19 };
    /** @type {maplibre.LayerSpecification} */
    const ground = url
      ? { id: "ground", type: "raster", source: "tiles" }
      : { id: "ground", type: "background", paint: { "background-color": "#f7f8f6" } };
    this.map = new maplibre.Map({
      container: "map",
      attributionControl: false,
      style: { version: 8, sources, layers: [ground, ...layers()] },
    });
    this.map.addControl(new maplibre.NavigationControl()).addControl(new maplibre.ScaleControl());
    if (attribution) document.getElementById("legend")?.append(attribution);
    this.map.on("click", ["users dots", "found dots"], (event) => choose(event.features?.[0].properties.name));
    this.map.on("mousemove", (event) => {
      this.map.getCanvas().title = this.map.queryRenderedFeatures(event.point)[0]?.properties.name ?? "";
    });
    this.loaded = this.map.once("load");
  }

  /** @param {Rows} rows Each a name and a geometry. */
  asFeatures(rows) {
    return rows.flatMap(([name, text]) => {
      const geometry = parse(text, this.isLocal());
      return geometry
        ? [/** @type {Feature} */ ({ type: "Feature", geometry, properties: { name: String(name) } })]
        : [];
    });
  }

  /**
   * @param {string} source
   * @param {Feature[]} features
   */
  draw(source, features) {
    this.features[source] = features;
    /** @type {maplibre.GeoJSONSource} */ (this.map.getSource(source)).setData({ type: "FeatureCollection", features });
    this.map.getContainer().dataset[source] = String(features.length);
  }

  /** @param {Record<string, Rows>} parts By source. */
  drawRows(parts) {
    for (const [source, rows] of Object.entries(parts)) this.draw(source, this.asFeatures(rows));
  }

  /** @param {{users: Rows, trails: Rows, signals: Rows}} traffic */
  drawTraffic({ users, trails, signals }) {
    this.drawRows({ users, trails });
    const states = Map.groupBy(signals, ([lane]) => lane);
    const lanes = this.features.lanes ?? [];
    for (const { properties } of lanes) {
      properties.state = STATES.find((state) => states.get(properties.name)?.some((row) => row[1] === state));
    }
    this.draw("lanes", lanes);
    const points = [...lanes, ...(lanes.length ? [] : this.features.users)].flatMap((feature) =>
      vertices(feature.geometry),
    );
    if (!this.hasFitted && points.length) {
      this.hasFitted = true;
      const bounds = points.reduce((bounds, point) => bounds.extend(point), new maplibre.LngLatBounds());
      this.map.fitBounds(bounds, { padding: 40, maxZoom: 19, animate: false });
    }
  }

  /** @param {Rows} rows Their geometries are drawn, and the road users and lanes that they name. */
  drawAnswer(rows) {
    const cells = new Set(rows.flat().map(String));
    const named = (/** @type {string} */ source) =>
      (this.features[source] ?? []).filter(({ properties }) => cells.has(properties.name));
    const users = named("users");
    this.draw("found", [...named("lanes"), ...this.asFeatures([...cells].map((cell) => ["", cell])), ...users]);
    for (const label of this.labels) label.remove();
    this.labels = (users.length > LABELS ? [] : users).map(({ geometry, properties }) => {
      const element = make("span", { className: "label" }, properties.name);
      return new maplibre.Marker({ element, anchor: "bottom", offset: [0, -10] })
        .setLngLat(vertices(geometry)[0])
        .addTo(this.map);
    });
  }

  /** @param {Reason | undefined} reason */
  drawEvidence(reason) {
    /** @type {(reason: Reason) => string[]} */
    const texts = ({ text, facts, geometries, steps }) =>
      text === "on the lane map"
        ? []
        : [
            ...geometries,
            ...facts.map((fact) => WKT.exec(fact.replace(/\)( @ .*)?$/, ""))?.[0] ?? ""),
            ...steps.flatMap(texts),
          ];
    const features = this.asFeatures([...new Set(reason ? texts(reason) : [])].map((text) => ["", text]));
    this.draw("evidence", features);
    const points = features.flatMap((feature) => vertices(feature.geometry));
    if (points.length) {
      this.map.fitBounds(
        points.reduce((bounds, point) => bounds.extend(point), new maplibre.LngLatBounds()),
        { padding: 60, maxZoom: 18 },
      );
    }
  }
}
