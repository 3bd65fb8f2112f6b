// The map: roads by signal state, road users, the answer and its evidence.

import { addressOptions } from "./api.js";
import * as card from "./card.js";
import { button, element, make } from "./dom.js";
import * as drawing from "./drawing.js";
import { feature, isLocal, parse, shifted, vertices, WKT } from "./geometry.js";
import { layers, SOURCES } from "./layers.js";
import * as maplibre from "./maplibre/maplibre-gl.mjs";
import { hasEvents } from "./query.js";
import { state, watch } from "./state.js";

/** @import {Feature, Point} from "./geometry.js" */
/** @import {RoadUser} from "./scene.js" */

/** With more road users than this in the answer, none has its name on the map. */
const LABELS = 25;
/**
 * The length and the width of those that report none, as the engine takes them.
 * @type {Record<string, Point>}
 */
const SIZES = { Bus: [12, 2.5], Bicycle: [1.8, 0.6], Pedestrian: [0.5, 0.5] };

const map = new maplibre.Map({
  container: "map",
  attributionControl: false,
  style: {
    version: 8,
    sources: Object.fromEntries(
      SOURCES.map((id) => [id, { type: "geojson", maxzoom: 21, data: { type: "FeatureCollection", features: [] } }]),
    ),
    layers: [{ id: "ground", type: "background", paint: { "background-color": "#f7f8f6" } }, ...layers()],
  },
});

/** @type {Record<string, Feature[]>} */
const drawn = {};
/** @type {maplibre.Marker[]} */
let labels = [];
const spot = new maplibre.Marker({ element: make("div", { id: "spot" }) });

/**
 * @param {string} source
 * @param {Feature[]} features
 */
function draw(source, features) {
  drawn[source] = features;
  /** @type {maplibre.GeoJSONSource} */ (map.getSource(source)).setData({ type: "FeatureCollection", features });
  map.getContainer().dataset[source] = String(features.length);
}

/**
 * Its outline, with a pointed front. Without a heading it has none.
 * @param {RoadUser} user
 * @returns {GeoJSON.Geometry | undefined}
 */
function body({ kind, at, heading, length, width }) {
  if (heading === undefined) return undefined;
  const usual = SIZES[kind] ?? [4.5, 1.8];
  const [back, side] = [-(length ?? usual[0]), (width ?? usual[1]) / 2];
  const nose = Math.max(-side, back / 3);
  /** @type {Point[]} */
  const corners = [
    [0, 0],
    [nose, -side],
    [back, -side],
    [back, side],
    [nose, side],
    [0, 0],
  ];
  return { type: "Polygon", coordinates: [corners.map((corner) => shifted(at, heading, corner))] };
}

/** @param {RoadUser} user */
const point = ({ at }) => /** @type {const} */ ({ type: "Point", coordinates: at });

function drawTraffic() {
  const users = state.scene?.users ?? [];
  // One without an outline is drawn as one of no class, which is a dot at any scale.
  const shapes = (/** @type {RoadUser} */ user) => [
    ...feature(body(user), user.name, user.kind),
    ...feature(point(user), user.name, body(user) || user.kind === "Pedestrian" ? user.kind : "Road user"),
  ];
  draw("users", users.flatMap(shapes));
  draw(
    "trails",
    users.flatMap(({ trail, kind }) => feature(trail, "", kind)),
  );
  map.getContainer().dataset.names = JSON.stringify(users.length > LABELS ? [] : users.map(({ name }) => name));
}

function drawRoads() {
  const roads = state.roads ?? [];
  const stateOf = (/** @type {Feature} */ { properties }) => state.scene?.signals.get(properties.name);
  // A city's lanes take long to draw, and signals change seldom.
  if (roads === drawn.roads && roads.every((road) => road.properties.state === stateOf(road))) return;
  for (const road of roads) road.properties.state = stateOf(road);
  draw("roads", roads);
}

/** The rows that the map shows: the chosen one, or else those that hold at its time. */
function currentRows() {
  const { answer, chosen, scene } = state;
  const isNow = (/** @type {import("./api.js").Cell[]} */ [start, end]) =>
    scene && Number(start) - 1 <= scene.time && scene.time <= Number(end) + 1;
  if (state.tab !== "events") return [];
  if (chosen) return [chosen];
  return answer && hasEvents(answer) ? answer.rows.filter(isNow) : (answer?.rows ?? []);
}

/** Only text is a name: the number 7 in a row is not the vehicle "7". */
const namesIn = (/** @type {import("./api.js").Cell[][]} */ rows) =>
  new Set(rows.flat().filter((cell) => typeof cell === "string"));

function drawAnswer() {
  const names = namesIn(currentRows());
  const users = state.scene?.users.filter(({ name }) => names.has(name)) ?? [];
  // Counts by period would keep every lane marked at all times.
  const marksRoads = state.chosen || (state.answer && !hasEvents(state.answer));
  draw("found", [
    ...((marksRoads && state.roads) || []).filter(
      ({ properties }) => names.has(properties.name) && properties.kind !== "Stop line",
    ),
    ...[...names].flatMap((text) => feature(parse(text))),
    ...users.flatMap((user) => feature(map.getZoom() < 18 ? point(user) : (body(user) ?? point(user)))),
  ]);
  for (const label of labels) label.remove();
  labels = (users.length > LABELS ? [] : users).map(({ name, at }) =>
    new maplibre.Marker({ element: make("span", { className: "label" }, name), anchor: "bottom", offset: [0, -14] })
      .setLngLat(at)
      .addTo(map),
  );
}

function drawEvidence() {
  /** @type {(reason: import("./api.js").Reason) => string[]} */
  const texts = ({ text, facts, geometries, steps }) =>
    text === "on the lane map"
      ? []
      : [
          ...geometries,
          ...facts.map((fact) => WKT.exec(fact.replace(/\)( @ .*)?$/, ""))?.[0] ?? ""),
          ...steps.flatMap(texts),
        ];
  const all = state.proof && "reason" in state.proof ? texts(state.proof.reason) : [];
  draw(
    "evidence",
    [...new Set(all)].flatMap((text) => feature(parse(text))),
  );
}

/**
 * @param {Feature[]} features
 * @param {maplibre.FitBoundsOptions} options
 */
function fit(features, options = {}) {
  const points = features.flatMap(({ geometry }) => vertices(geometry));
  const bounds = points.reduce((bounds, point) => bounds.extend(point), new maplibre.LngLatBounds());
  if (points.length) map.fitBounds(bounds, { padding: 40, maxZoom: 19, animate: false, ...options });
  return points.length > 0;
}

const fitAll = () => fit([...drawn.roads, ...drawn.users, ...drawn.gates]);

/** @type {import("./api.js").Cell[] | undefined} */
let marked;

/** Marks where the chosen row happened: at its own point, or else at the first road user that it names. */
function markChosen() {
  const { chosen, scene, time } = state;
  if (chosen !== marked) spot.remove();
  if (!chosen || chosen === marked || !scene || scene.time !== time) return;
  marked = chosen;
  const own = chosen.map(parse).find((geometry) => geometry?.type === "Point");
  const [user] = [...namesIn([chosen])].flatMap((name) => scene.users.filter((user) => user.name === name));
  const at = vertices(own)[0] ?? user?.at;
  if (at) map.easeTo({ center: spot.setLngLat(at).addTo(map).getLngLat(), zoom: Math.max(map.getZoom(), 18.5) });
  else fit(drawn.found, { maxZoom: 18, padding: 80, animate: true });
}

/** Background tiles only fit data that is on the globe. */
function drawGround() {
  const url = state.status && !isLocal() ? addressOptions().get("tiles") : null;
  if (map.getLayer("tiles")) map.removeLayer("tiles").removeSource("tiles");
  element("credit").textContent = url && addressOptions().get("credit");
  if (url)
    map.addLayer(
      { id: "tiles", type: "raster", source: { type: "raster", tiles: [url], tileSize: 256, maxzoom: 19 } },
      "roads 0",
    );
}

export async function setUp() {
  map.addControl(new maplibre.NavigationControl()).addControl(new maplibre.ScaleControl(), "bottom-right");
  await map.once("load");
  let hasFitted = false;
  watch(["dataset"], () => {
    hasFitted = false;
  });
  watch(["vocabulary"], drawGround);
  watch(["scene"], drawTraffic);
  watch(["scene", "roads"], drawRoads);
  watch(["scene", "roads", "answer", "chosen", "tab"], drawAnswer);
  watch(["scene", "chosen"], markChosen);
  watch(["proof"], drawEvidence);
  drawing.setUp(map, (features) => draw("gates", features));
  card.setUp(map);
  watch(["scene", "roads"], () => {
    if (!hasFitted && state.roads) hasFitted = fitAll();
  });
  map.on("zoomend", drawAnswer);
  button("fit").onclick = fitAll;
}
