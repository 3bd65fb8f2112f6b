// How the map's features look. The colours are those of the style sheet, which the legend shares.

/** @import {ExpressionSpecification as Expression, LayerSpecification as Layer} from "./maplibre/maplibre-gl.mjs" */

export const SOURCES = ["roads", "gates", "trails", "users", "found", "evidence"];

const colour = (/** @type {string} */ name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/**
 * A width of about so many metres, and no less than `least` pixels.
 * @param {number} size
 * @param {number} least
 * @returns {Expression}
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

/**
 * @param {string} type
 * @param {string[]} kinds All, if there are none.
 * @returns {Expression}
 */
const only = (type, kinds) => [
  "all",
  ["in", type, ["geometry-type"]],
  kinds.length ? ["in", ["get", "kind"], ["literal", kinds]] : true,
];

/**
 * @param {string} property
 * @param {Record<string, string>} colours
 * @param {string} other
 */
const colourBy = (property, colours, other) =>
  /** @type {Expression} */ (
    /** @type {unknown} */ ([
      "match",
      ["get", property],
      ...Object.entries(colours).flatMap(([value, name]) => [value, colour(name)]),
      colour(other),
    ])
  );

/** @returns {Layer[]} */
export function layers() {
  const byState = (/** @type {string} */ other) =>
    colourBy("state", { Stop: "stop", Caution: "caution", Go: "go" }, other);
  const heavy = { Bus: "heavy", Tram: "heavy", Truck: "heavy", Van: "heavy" };
  const byClass = colourBy("kind", { ...heavy, Bicycle: "bicycle", Pedestrian: "pedestrian" }, "car");
  let count = 0;
  /** @type {(source: string, kinds: string[], paint: Expression | string, opacity?: number) => Layer} */
  const fill = (source, kinds, paint, opacity = 1) => ({
    id: `${source} ${count++}`,
    source,
    type: "fill",
    filter: only("Polygon", kinds),
    paint: { "fill-color": paint, "fill-opacity": opacity },
  });
  /** @type {(source: string, type: string, kinds: string[], paint: Expression | string, width: Expression | number, more?: object) => Layer} */
  const line = (source, type, kinds, paint, width, more = {}) => ({
    id: `${source} ${count++}`,
    source,
    type: "line",
    filter: only(type, kinds),
    layout: { "line-join": "round" },
    paint: { "line-color": paint, "line-width": width, ...more },
  });
  /** @type {(source: string, kinds: string[], paint: Expression | string, radius: Expression | number, maxzoom?: number) => Layer} */
  const dot = (source, kinds, paint, radius, maxzoom = 24) => ({
    id: `${source} ${count++}`,
    source,
    maxzoom,
    type: "circle",
    filter: only("Point", kinds),
    paint: {
      "circle-radius": radius,
      "circle-color": paint,
      "circle-stroke-color": "white",
      "circle-stroke-width": 0.7,
    },
  });
  return [
    fill("roads", ["Building"], colour("building")),
    fill("roads", ["Intersection", "Connector", "Sidewalk"], colour("junction")),
    line("roads", "LineString", ["Connector", "Sidewalk"], colour("junction"), metres(1.5, 1)),
    fill("roads", ["Lane"], byState("road"), 0.55),
    line("roads", "Polygon", ["Lane"], ["step", ["zoom"], byState("road"), 16.5, "white"], 0.8),
    line("roads", "LineString", ["Lane"], byState("road"), metres(2.5, 1.5), { "line-opacity": 0.55 }),
    fill("roads", ["BikeLane"], colour("bike-lane")),
    line("roads", "LineString", ["BikeLane"], colour("bike-lane"), metres(1.5, 1)),
    line("roads", "LineString", ["TramTrack"], colour("faint"), 1),
    fill("roads", ["Crossing"], byState("crossing"), 0.35),
    line("roads", "Polygon", ["Crossing"], byState("crossing"), 1.2, { "line-dasharray": [2, 2] }),
    line("roads", "LineString", ["Crossing"], byState("crossing"), metres(3, 2), { "line-dasharray": [0.2, 0.2] }),
    line("roads", "LineString", ["Stop line"], colour("ink"), metres(0.5, 0.5)),
    line("roads", "LineString", ["Track"], colour("faint"), 1.5, { "line-opacity": 0.18 }),
    fill("gates", [], colour("gate"), 0.12),
    line("gates", "Polygon", [], colour("gate"), 2),
    line("gates", "LineString", [], colour("gate"), 3),
    dot("gates", [], colour("gate"), 4),
    line("trails", "LineString", [], byClass, metres(0.5, 1.5), { "line-opacity": 0.35 }),
    line("evidence", "LineString", [], colour("evidence"), 2),
    line("evidence", "Polygon", [], colour("evidence"), 1),
    dot("evidence", [], colour("evidence"), 2),
    // A body is too small to see from afar, so each road user has a dot too.
    fill("users", [], byClass),
    line("users", "Polygon", [], "white", 0.7),
    dot("users", [], byClass, 3, 18),
    dot("users", ["Pedestrian", "Road user"], byClass, metres(0.5, 3.5)),
    line("found", "LineString", [], colour("found"), 2),
    line("found", "Polygon", [], colour("found"), 2),
    dot("found", [], colour("found"), 4),
  ];
}
