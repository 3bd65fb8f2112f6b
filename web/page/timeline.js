// The time: its slider and its field, playing, following a live feed, and the events along it.

import { clock, parseTime } from "./clock.js";
import { button, byId, element } from "./dom.js";
import { choose } from "./proof.js";
import { hasEvents } from "./query.js";
import { state, update, watch } from "./state.js";

/** @import {Cell} from "./api.js" */

const FRAME_MS = 100;
/** Events that last take turns on this many lines, so that those at the same time stay apart. */
const LINES = 3;

const slider = byId("time", HTMLInputElement);
const field = byId("clock", HTMLInputElement);
const marks = byId("marks", SVGSVGElement);

/** The start of the first event, from which the marks count. SVG's numbers are too coarse for the epoch's seconds. */
let origin = 0;

/** The newest instant that can be shown. Live, that is the stream's time, which one station's fast clock does not move. */
export function newest() {
  const { first, last, watermark } = state.status ?? {};
  return Math.max(first ?? 0, Math.min(last ?? 0, watermark ?? Number.POSITIVE_INFINITY));
}

/** @returns {[number, number]} */
const span = () => [state.status?.first ?? 0, state.status?.last ?? 0];

/** @param {number} time */
const clamped = (time) => Math.min(Math.max(Math.round(time * 1e6) / 1e6, span()[0]), span()[1]);

/**
 * Pauses there, or at the nearest end of the recording.
 * @param {number} time
 */
export function goTo(time) {
  update({ time: clamped(time), isPlaying: false, isFollowing: false });
}

/** @param {number} seconds Of this machine's clock. */
function advance(seconds) {
  if (!state.isPlaying || state.time === undefined) return;
  const time = Math.round(100 * (state.time + seconds * Number(byId("speed", HTMLSelectElement).value))) / 100;
  if (time < newest()) update({ time: clamped(time) });
  else update({ time: newest(), isPlaying: false, isFollowing: Boolean(state.status?.live) });
}

function togglePlaying() {
  const isOver = !state.status?.live && (state.time ?? 0) >= newest();
  if (state.isPlaying || state.isFollowing) goTo(state.time ?? 0);
  else update({ isPlaying: true, time: isOver ? span()[0] : state.time });
}

const events = () => (state.answer && hasEvents(state.answer) ? state.answer.rows : []);

function drawEvents() {
  origin = Number(events()[0]?.[0] ?? 0);
  const stroke = (/** @type {Cell[]} */ [start, end], /** @type {number} */ line) => {
    const x = Number(start) - origin;
    return start === end ? `M${x} .5V${LINES - 0.5}` : `M${x} ${(line % LINES) + 0.5}h${Number(end) - Number(start)}`;
  };
  const [all, chosen] = marks.children;
  all.setAttribute("d", events().map(stroke).join(""));
  chosen.setAttribute("d", state.chosen && events().length ? stroke(state.chosen, 1) : "");
}

function drawSpan() {
  const [first, last] = span();
  Object.assign(slider, { min: first, max: last, value: state.time ?? first });
  marks.setAttribute("viewBox", `${first - origin} 0 ${last - first || 1} ${LINES}`);
}

/** @param {MouseEvent} event */
function chooseNearest({ clientX }) {
  const [[first, last], { left, width }] = [span(), marks.getBoundingClientRect()];
  const time = first + ((clientX - left) / width) * (last - first);
  const gap = (/** @type {Cell[]} */ [start, end]) => Math.max(Number(start) - time, time - Number(end), 0);
  if (events().length) choose(events().reduce((best, row) => (gap(row) < gap(best) ? row : best)));
}

function readField() {
  const time = parseTime(field.value, state.time ?? 0);
  if (time === undefined)
    return update({ notice: `"${field.value}" is not a time. Write it as in ${clock(state.time ?? 0)}.` });
  const [first, last] = span();
  goTo(time);
  update({
    notice: time < first - 0.1 || time > last + 0.1 ? `The recording runs from ${clock(first)} to ${clock(last)}.` : "",
  });
  field.value = clock(state.time ?? 0);
}

export function setUp() {
  slider.oninput = () => goTo(Math.round(slider.valueAsNumber * 10) / 10);
  slider.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    goTo((state.time ?? 0) + (event.shiftKey ? step / 10 : step));
  };
  field.onchange = readField;
  marks.onclick = chooseNearest;
  button("play").onclick = togglePlaying;
  button("follow").onclick = () => update({ isFollowing: true, isPlaying: false });
  let before = performance.now();
  setInterval(() => {
    advance((performance.now() - before) / 1000);
    before = performance.now();
  }, FRAME_MS);
  watch(["status", "isFollowing"], () => {
    if (state.isFollowing && state.status?.last != null) update({ time: newest() });
  });
  watch(["answer", "chosen"], drawEvents);
  watch(["answer", "status", "time"], drawSpan);
  watch(["time", "vocabulary"], () => {
    const text = state.time === undefined ? "" : clock(state.time);
    slider.ariaValueText = text;
    if (document.activeElement !== field || !(state.isPlaying || state.isFollowing)) field.value = text;
    field.size = Math.max(text.length, 10);
  });
  watch(["isPlaying", "isFollowing", "status"], () => {
    button("play").textContent = state.isPlaying || state.isFollowing ? "Pause" : "Play";
    button("follow").hidden = !state.status?.live || state.isFollowing;
    element("zone").textContent = (state.status?.last ?? 0) > 86_400 ? (state.status?.zone ?? "") : "";
    element("timeline").inert = state.status?.first == null;
  });
}
