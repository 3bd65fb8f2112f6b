// Requests to the server.

/** @typedef {string | number | boolean | [number, number]} Cell */
/** @typedef {{at: number, columns: string[], rows: Cell[][], notes: string[]}} Answer */
/** @typedef {{text: string, axioms: string[], facts: string[], geometries: string[], steps: Reason[]}} Reason */
/** @typedef {{crs: string, first: number | null, last: number | null, live: boolean}} Status */
/** @typedef {{name: string, summary: string, text: string}} Pattern */
/** @typedef {{classes: Record<string, boolean>, properties: Record<string, boolean>, built_ins: string[], patterns: Pattern[]}} Vocabulary */

/** What follows `#` in the address. It never reaches a server or its logs. */
export const options = new URLSearchParams(location.hash.slice(1));

export class Refusal extends Error {
  /** @param {{error: string, range?: [number, number]}} body */
  constructor(body) {
    super(body.error);
    this.range = body.range;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} request
 */
async function send(path, request = {}) {
  const token = options.get("token");
  const reply = await fetch(`api/${path}`, { ...request, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (!reply.ok) throw new Refusal(await reply.json());
  return reply;
}

/** @returns {Promise<Status>} */
export const status = async () => (await send("status")).json();

/** @returns {Promise<Vocabulary>} */
export const vocabulary = async () => (await send("vocabulary")).json();

/**
 * @param {string} body
 * @param {Record<string, string>} parameters
 * @returns {Promise<Answer>}
 */
export async function ask(body, parameters) {
  const reply = await send(`query?${new URLSearchParams(parameters)}`, { method: "POST", body });
  const notes = reply.headers.get("wayside-note")?.split(", ").map(decodeURIComponent) ?? [];
  return { ...(await reply.json()), notes };
}

/**
 * @param {string} body
 * @param {number} at
 * @param {Cell[]} row
 * @returns {Promise<Reason>}
 */
export async function why(body, at, row) {
  const parameters = new URLSearchParams({ at: String(at), row: JSON.stringify(row) });
  return (await (await send(`why?${parameters}`, { method: "POST", body })).json()).reason;
}
