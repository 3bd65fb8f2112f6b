// Answers the query again whenever it, its parameters, the data or the time has changed.

import { ask, extended, ofDataset, send, superseding, wasAborted } from "./api.js";
import { ofGates } from "./gate-file.js";
import { state, unlessSame, update, watch } from "./state.js";

/** @import {Answer, Outline, Parameters, Request} from "./api.js" */

/** More rows than this are only in downloads. */
export const MAX_ROWS = 100_000;
/** A live recording is searched again after this long, or after five times as long as the last search took. */
const REFRESH_MS = 2000;

const restart = superseding();
let [isStale, refreshAt] = [false, 0];

/** The query as the server or the editor has it. */
export const currentText = () =>
  state.pattern ? (state.vocabulary?.patterns.find(({ name }) => name === state.pattern)?.text ?? "") : state.text;

/** Makes what the editor holds the query. Whatever asks again calls this first. */
export function commitDraft() {
  if (state.draft !== currentText()) update({ pattern: "", text: state.draft });
}

/** @param {Outline} outline */
export const showsEvents = ({ timed, events }) => timed || (state.view ? state.view === "events" : events !== null);

/**
 * Whether the rows have a start and an end.
 * @param {Answer} answer
 */
export const hasEvents = ({ request }) => !request.parameters.some(([name]) => name === "at");

/** @returns {Request} */
function bareRequest() {
  /** @type {Parameters} */
  const named = state.pattern ? [["pattern", state.pattern]] : [];
  return {
    route: "query",
    parameters: [...named, ...ofDataset(), ...ofGates()],
    body: state.pattern ? "" : state.text,
  };
}

/**
 * @param {Outline} outline
 * @param {AbortSignal} signal
 * @returns {Promise<Answer | undefined>}
 */
async function answer(outline, signal) {
  const request = extended(bareRequest(), { clock: "true", limit: MAX_ROWS });
  for (const { name, default: usual } of outline.parameters) {
    const value = state.values[name] ?? outline.values[name];
    if (value !== usual) request.parameters.push(["set", `${name}=${value}`]);
  }
  if (!showsEvents(outline)) {
    return state.time === undefined ? undefined : ask(extended(request, { at: state.time }), signal);
  }
  if (outline.events !== null) return ask({ ...request, route: "events" }, signal);
  // A run of ticks is one of equal names, whatever its numbers do.
  const ticks = extended(request, { every: "1s", events: "true" });
  const all = await ask(ticks, signal);
  const names = all.columns.filter((name, column) => all.kinds[column] === "text" && !name.includes(","));
  return names.length && names.length < all.columns.length - 2
    ? ask(extended(ticks, { key: names.join() }), signal)
    : all;
}

/** @param {boolean} isNew Whether the old answer is to another question, and must go. */
async function run(isNew) {
  const [signal, started] = [restart(), performance.now()];
  if (isNew) update({ answer: undefined, failure: undefined, chosen: undefined });
  if (!state.vocabulary) return update({ isBusy: false });
  isStale = false;
  update({ isBusy: true });
  try {
    const known = isNew || state.failure ? undefined : state.outline;
    /** @type {Outline} */
    const outline = known ?? (await (await send({ ...bareRequest(), route: "check" }, signal)).json());
    const stray = Object.keys(state.values).find((name) => !(name in outline.values));
    if (stray) {
      const values = Object.fromEntries(Object.entries(state.values).filter(([name]) => name in outline.values));
      return update({ values, notice: `This query has no parameter "${stray}", so its value is left out.` });
    }
    update({ outline: unlessSame("outline", outline) });
    const found = await answer(outline, signal);
    const isSame = found && hasEvents(found) && JSON.stringify(found.rows) === JSON.stringify(state.answer?.rows);
    update({ answer: isSame ? state.answer : found, failure: undefined, isBusy: false });
  } catch (error) {
    if (wasAborted(error)) return;
    update({ answer: undefined, failure: /** @type {Error} */ (error), isBusy: false });
  }
  refreshAt = performance.now() + Math.max(REFRESH_MS, 5 * (performance.now() - started));
  if (isStale) followTime();
}

/** While the time runs, one request is under way at a time, or a slow query would never be answered. */
function followTime() {
  if (!state.outline || showsEvents(state.outline) || (state.failure && !state.status?.live)) return;
  if (state.answer && state.answer.at === state.time) {
    restart();
    update({ isBusy: false });
  } else if (state.isBusy && (state.isPlaying || state.isFollowing)) isStale = true;
  else run(false);
}

export function runAgain() {
  commitDraft();
  run(true);
}

export function cancel() {
  restart();
  refreshAt = Number.POSITIVE_INFINITY;
  update({ isBusy: false, isPlaying: false, isFollowing: false, answer: undefined, failure: new Error("Cancelled.") });
}

export function setUp() {
  watch(["pattern", "text"], () => update({ outline: undefined, sort: undefined }));
  watch(["pattern", "text", "values", "view", "gates", "vocabulary"], () => run(true));
  watch(["time", "isPlaying", "isFollowing"], followTime);
  watch(["status"], () => {
    const isDue = state.status?.live && !state.isBusy && performance.now() > refreshAt;
    if (isDue && (state.failure || (state.answer && hasEvents(state.answer)))) run(false);
  });
}
