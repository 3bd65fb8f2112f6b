// Requests to the server. `openapi.json` describes them.

import { state } from "./state.js";

/** @typedef {string | number | boolean | [number, number]} Cell */
/** @typedef {[string, string][]} Parameters */
/** @typedef {{route: string, parameters: Parameters, body?: string | FormData, method?: string}} Request */
/**
 * @typedef {object} Answer
 * @property {string} query
 * @property {number} at
 * @property {string[]} columns
 * @property {string[]} kinds
 * @property {Cell[][]} rows
 * @property {number} total The rows before any limit.
 * @property {string[]} notes
 * @property {Request} request
 */
/** @typedef {{text: string, axioms: string[], facts: string[], geometries: string[], steps: Reason[]}} Reason */
/** @typedef {{sentences: string[], reason: Reason}} Proof */
/** @typedef {{error: string, range?: [number, number]}} Problem */
/** @typedef {{name: string, default: string, comment: string, own: boolean}} Parameter */
/** @typedef {{timed: boolean, events: string | null, parameters: Parameter[], values: Record<string, string>, read_by_answer: string[], read_by_events: string[], warnings: Problem[]}} Outline */
/**
 * @typedef {object} Status
 * @property {string} crs
 * @property {number | null} first
 * @property {number | null} last
 * @property {boolean} live
 * @property {number | null} watermark
 * @property {number | null} silence
 * @property {boolean} has_feeds
 * @property {{source: string, condition: string, holds_time: boolean}[]} feeds
 * @property {string} zone
 * @property {string[]} sources
 * @property {string[]} findings
 * @property {number} upload_limit
 */
/** @typedef {{name: string, summary: string, text: string}} Pattern */
/** @typedef {{classes: Record<string, boolean>, properties: Record<string, boolean>, built_ins: string[], patterns: Pattern[], columns: [string, string[]][]}} Vocabulary */
/** @typedef {{file: string, titles: string[], rows: string[][], columns: {meaning: string, title: string, unit: string | null}[]}} Table */
/** @typedef {{id?: string, error?: string, files: string[], warnings: string[], notes: string[], tables: Table[]}} Report */

/** What follows `#` in the address. It never reaches a server or its logs. */
export const addressOptions = () => new URLSearchParams(location.hash.slice(1));

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {Problem & {tables?: Table[]}} body
   */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.body = body;
  }
}

/** @param {unknown} error */
export const wasAborted = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * @param {Request} request
 * @param {AbortSignal} [signal]
 */
export async function send({ route, parameters, body, method = "POST" }, signal) {
  const token = addressOptions().get("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const reply = await fetch(`api/${route}?${new URLSearchParams(parameters)}`, { method, body, headers, signal }).catch(
    (error) => Promise.reject(wasAborted(error) ? error : new Error("The server does not answer.")),
  );
  if (reply.ok) return reply;
  // A proxy's refusal is not JSON.
  throw new Refusal(reply.status, await reply.json().catch(() => ({ error: `The server says ${reply.status}.` })));
}

/** @returns {Parameters} */
export const ofDataset = () => (state.dataset ? [["dataset", state.dataset]] : []);

/**
 * @param {string} route
 * @param {Parameters} parameters
 */
export const get = async (route, parameters = []) => (await send({ route, parameters, method: "GET" })).json();

/**
 * @param {Request} request
 * @param {Record<string, string | number>} more
 * @returns {Request}
 */
export function extended(request, more) {
  const added = /** @type {Parameters} */ (Object.entries(more).map(([name, value]) => [name, String(value)]));
  return { ...request, parameters: [...request.parameters.filter(([name]) => !(name in more)), ...added] };
}

/**
 * @param {Request} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function ask(request, signal) {
  const reply = await send(request, signal);
  const list = (/** @type {string} */ name) => reply.headers.get(name)?.split(", ").map(decodeURIComponent) ?? [];
  const total = Number(reply.headers.get("wayside-rows"));
  return { ...(await reply.json()), kinds: list("wayside-kind"), notes: list("wayside-note"), total, request };
}

/** Gives a signal for each new piece of work, and aborts the one before. */
export function superseding() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
