// All that the page knows. Modules change it through `update`, and react to it through `watch`.

/** @import {Answer, Outline, Proof, Report, Status, Vocabulary} from "./api.js" */
/** @import {Gate} from "./gate-file.js" */
/** @import {Roads, Scene} from "./scene.js" */

/**
 * @typedef {object} State
 * @property {string} tab
 * @property {string} dataset The id of the files that were dropped, or empty for the server's own data.
 * @property {Report} [report] What reading those files has shown.
 * @property {Status} [status]
 * @property {Vocabulary} [vocabulary] A new one means that the data is another, and all is asked again.
 * @property {string} outage Why the server does not answer, or empty.
 * @property {string} notice What was wrong with the address, or with the last thing that was tried.
 * @property {string} pattern Empty for a query of one's own.
 * @property {string} text The query of one's own that was last run.
 * @property {string} draft What the editor holds.
 * @property {Record<string, string>} values The parameters that were changed.
 * @property {string} view `events`, `instant`, or empty for whichever suits the query.
 * @property {Outline} [outline]
 * @property {Answer} [answer]
 * @property {Error} [failure]
 * @property {boolean} isBusy
 * @property {{column: number, isDescending: boolean}} [sort]
 * @property {import("./api.js").Cell[]} [chosen] The row that is proved.
 * @property {Proof | Error} [proof]
 * @property {number} [time] In seconds since the epoch. There is none until there is data.
 * @property {boolean} isPlaying
 * @property {boolean} isFollowing Whether the time keeps to the newest of a live feed.
 * @property {Roads} [roads]
 * @property {Scene} [scene]
 * @property {Gate[]} gates
 * @property {Gate} [sketch] The gate or zone that is being drawn.
 */

/** @type {State} */
const current = {
  tab: "events",
  dataset: "",
  outage: "",
  notice: "",
  pattern: "",
  text: "",
  draft: "",
  values: {},
  view: "",
  isBusy: false,
  isPlaying: false,
  isFollowing: false,
  gates: [],
};

/** @type {Readonly<State>} */
export const state = current;

/** @type {{keys: (keyof State)[], react: () => void}[]} */
const watchers = [];
/** @type {Set<keyof State>} */
const changed = new Set();

/**
 * Watchers run after the code that made the change, and once for all that it changed.
 * @param {Partial<State>} changes
 */
export function update(changes) {
  if (changed.size === 0) queueMicrotask(notify);
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(changes))) {
    if (changes[key] !== current[key]) changed.add(key);
  }
  Object.assign(current, changes);
}

function notify() {
  const due = watchers.filter(({ keys }) => keys.some((key) => changed.has(key)));
  changed.clear();
  for (const { react } of due) react();
}

/**
 * Calls `react` now, and after each change to one of `keys`.
 * @param {(keyof State)[]} keys
 * @param {() => void} react
 */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/**
 * The value in the state if `value` says the same, so that an update with it wakes nobody.
 * @template {keyof State} K
 * @param {K} key
 * @param {State[K]} value
 */
export const unlessSame = (key, value) =>
  JSON.stringify(value) === JSON.stringify(current[key]) ? current[key] : value;
