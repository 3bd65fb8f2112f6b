// The data's coordinates as the degrees that the map needs, and back.

import { state, watch } from "./state.js";

/** @typedef {[number, number]} Point */

export const METRES_A_DEGREE = 111_319.49;
/** @type {Record<string, string>} */
const TYPES = {
  POINT: "Point",
  LINESTRING: "LineString",
  POLYGON: "Polygon",
  MULTIPOINT: "MultiPoint",
  MULTILINESTRING: "MultiLineString",
  MULTIPOLYGON: "MultiPolygon",
};
export const WKT = new RegExp(`\\b(${Object.keys(TYPES).join("|")})(\\([-+.\\de ,()]*\\d\\)+)`);

/**
 * Local metres are laid out on the equator, where the map's scale is true. This is the point of them that is put there.
 * @type {Point | undefined}
 */
let origin;
watch(["dataset"], () => {
  origin = undefined;
});

export const isLocal = () => state.status?.crs === "local";

/**
 * @param {Point} point
 * @returns {Point}
 */
export function toMap(point) {
  if (!isLocal()) return point;
  origin ??= point;
  return [(point[0] - origin[0]) / METRES_A_DEGREE, (point[1] - origin[1]) / METRES_A_DEGREE];
}

/**
 * To about a centimetre.
 * @param {{lng: number, lat: number}} place
 * @returns {Point}
 */
export function fromMap({ lng, lat }) {
  if (!isLocal()) return [Number(lng.toFixed(7)), Number(lat.toFixed(7))];
  origin ??= [0, 0];
  return [
    Number((origin[0] + lng * METRES_A_DEGREE).toFixed(2)),
    Number((origin[1] + lat * METRES_A_DEGREE).toFixed(2)),
  ];
}

/**
 * @param {unknown} text Well-known text, as the server writes it.
 * @returns {GeoJSON.Geometry | undefined}
 */
export function parse(text) {
  const found = WKT.exec(String(text));
  if (!found) return undefined;
  const nested = found[2].replace(/([^ ,()]+) ([^ ,()]+)/g, (_, x, y) => `[${toMap([Number(x), Number(y)])}]`);
  try {
    const lists = JSON.parse(nested.replaceAll("(", "[").replaceAll(")", "]"));
    const coordinates = found[1] === "POINT" ? lists[0] : found[1] === "MULTIPOINT" ? pairs(lists) : lists;
    return /** @type {GeoJSON.Geometry} */ ({ type: TYPES[found[1]], coordinates });
  } catch {
    // A name can look like the start of a geometry.
    return undefined;
  }
}

/**
 * @param {unknown[]} lists
 * @returns {Point[]}
 */
function pairs(lists) {
  return lists.flatMap((item) =>
    Array.isArray(item) && Array.isArray(item[0]) ? pairs(item) : [/** @type {Point} */ (item)],
  );
}

/** @param {GeoJSON.Geometry | undefined} geometry */
export const vertices = (geometry) => (geometry && "coordinates" in geometry ? pairs([geometry.coordinates]) : []);

/** @param {Point} at */
const narrowing = (at) => Math.cos((at[1] * Math.PI) / 180);

/**
 * In degrees clockwise from north, between two points of the map.
 * @param {Point} from
 * @param {Point} to
 */
export const bearing = (from, to) =>
  ((Math.atan2((to[0] - from[0]) * narrowing(from), to[1] - from[1]) * 180) / Math.PI + 360) % 360;

/**
 * The point of the map that is so many metres ahead of `at`, and to its right.
 * @param {Point} at
 * @param {number} heading
 * @param {Point} metres
 * @returns {Point}
 */
export function shifted(at, heading, [ahead, right]) {
  const [sin, cos] = [Math.sin((heading * Math.PI) / 180), Math.cos((heading * Math.PI) / 180)];
  const [east, north] = [ahead * sin + right * cos, ahead * cos - right * sin];
  return [at[0] + east / METRES_A_DEGREE / narrowing(at), at[1] + north / METRES_A_DEGREE];
}

/**
 * @param {Point} a
 * @param {Point} b
 * @param {number} share 0 is at `a`, and 1 at `b`.
 * @returns {Point}
 */
export const between = (a, b, share) => [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];

/** @typedef {GeoJSON.Feature<GeoJSON.Geometry, {name: string, kind: string, state?: string}>} Feature */

/**
 * @param {GeoJSON.Geometry | undefined} geometry
 * @param {string} name
 * @param {string} kind
 * @returns {Feature[]} None without a geometry.
 */
export const feature = (geometry, name = "", kind = "") =>
  geometry ? [{ type: "Feature", geometry, properties: { name, kind } }] : [];
