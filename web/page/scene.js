// What is on the road at an instant, asked for with ordinary queries.

import { ask, Refusal } from "./api.js";

/** @typedef {import("./api.js").Cell[][]} Rows */

/**
 * No rows, where the ontology lacks a name.
 * @param {string} query
 * @param {number} at
 * @returns {Promise<Rows>}
 */
async function rows(query, at) {
  try {
    return (await ask(query, { at: String(at) })).rows;
  } catch (error) {
    if (error instanceof Refusal && error.range) return [];
    throw error;
  }
}

/** @param {number} at */
export async function roads(at) {
  const [lanes, connectors, junctions, centres, stopLines] = await Promise.all(
    [
      "q(l, g) : Lane(l), hasGeo(l, g), not Connector(l)",
      "q(l, g) : Connector(l), hasGeo(l, g)",
      "q(j, g) : Intersection(j), hasGeo(j, g)",
      "q(l, g) : centreLine(l, g), not hasGeo(l, _)",
      "q(l, g) : stopLine(l, g)",
    ].map((query) => rows(query, at)),
  );
  return { lanes: [...lanes, ...centres], connectors, junctions, stopLines };
}

/** @param {number} at */
export async function traffic(at) {
  const [users, trails, signals] = await Promise.all(
    [
      "q(v, p) : pos(v, p)[last, 2s]",
      "q(v, p) : pos(v, _)[2s], pos(v, p)[line, 4s]",
      "q(l, s) : isManaged(l, g), hasState(g, s)[last, 0s, hold]",
    ].map((query) => rows(query, at)),
  );
  return { users, trails, signals };
}

/**
 * Of some instants across the recording, the one with the most road users.
 * @param {number} first
 * @param {number} last
 */
export async function busiest(first, last) {
  const parameters = { every: `${Math.ceil((last - first) / 20) || 1}s`, sort: "-count(v)", limit: "1" };
  const answer = await ask("q(count(v)) : pos(v, _)[2s]", parameters).catch(() => undefined);
  return Number(answer?.rows[0]?.[0] ?? last);
}
