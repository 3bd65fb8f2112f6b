// Well-known text as GeoJSON, in the degrees that the map needs.

const METRES_A_DEGREE = 111319.49;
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
 * Local metres are laid out on the equator, where the map's scale is true.
 * @param {unknown} text As the server writes it.
 * @param {boolean} isLocal
 * @returns {GeoJSON.Geometry | undefined}
 */
export function parse(text, isLocal) {
  const found = WKT.exec(String(text));
  if (!found) return undefined;
  const scale = isLocal ? METRES_A_DEGREE : 1;
  const nested = found[2].replace(/([^ ,()]+) ([^ ,()]+)/g, (_, x, y) => `[${x / scale},${y / scale}]`);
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
 * @returns {[number, number][]}
 */
function pairs(lists) {
  return lists.flatMap((item) =>
    Array.isArray(item) && Array.isArray(item[0]) ? pairs(item) : [/** @type {[number, number]} */ (item)],
  );
}

/** @param {GeoJSON.Geometry} geometry */
export const vertices = (geometry) => ("coordinates" in geometry ? pairs([geometry.coordinates]) : []);
