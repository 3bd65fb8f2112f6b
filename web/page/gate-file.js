// Gates and zones as the GeoJSON that `--gates` reads.

import { isLocal } from "./geometry.js";
import { state } from "./state.js";

/** @import {Point} from "./geometry.js" */
/** @typedef {{name: string, isZone: boolean, points: Point[]}} Gate Its points are in the data's coordinates. */

/** @param {Gate[]} gates */
export function toGeoJson(gates) {
  const features = gates.map(({ name, isZone, points }) => ({
    type: "Feature",
    properties: { name },
    geometry: isZone
      ? { type: "Polygon", coordinates: [[...points, points[0]]] }
      : { type: "LineString", coordinates: points },
  }));
  const crs = isLocal() ? { type: "name", properties: { name: "local" } } : undefined;
  return JSON.stringify({ type: "FeatureCollection", crs, features });
}

/**
 * Throws for anything but lines and polygons without holes.
 * @param {string} text
 * @returns {{gates: Gate[], crs: string | undefined}}
 */
export function fromGeoJson(text) {
  const { features, crs } = JSON.parse(text);
  const gates = /** @type {GeoJSON.Feature[]} */ (features).map(({ geometry, properties }, index) => {
    const isZone = geometry.type === "Polygon";
    const line =
      isZone && geometry.coordinates.length === 1
        ? geometry.coordinates[0].slice(0, -1)
        : geometry.type === "LineString"
          ? geometry.coordinates
          : [];
    const points = /** @type {Point[]} */ (line.map(([x, y]) => [x, y]));
    if (points.length < (isZone ? 3 : 2) || !points.flat().every(Number.isFinite)) {
      throw new Error(`feature ${index + 1} is not a line or a plain polygon`);
    }
    return {
      name: String(properties?.name ?? properties?.Name ?? `${isZone ? "Zone" : "Gate"} ${index + 1}`),
      isZone,
      points,
    };
  });
  return { gates, crs: crs?.properties?.name };
}

/** @returns {import("./api.js").Parameters} */
export const ofGates = () => (state.gates.length ? [["gates", toGeoJson(state.gates)]] : []);
