// An answer as a table and a chart, its events on the timeline, and a proof as a tree.

import { byId, cellText, clock, make } from "./dom.js";

/** @typedef {import("./api.js").Answer} Answer */
/** @typedef {import("./api.js").Reason} Reason */

const SHOWN = { rows: 500, bars: 60, events: 2000, facts: 200 };
const EVENT_LINES = 3;
const table = byId("rows", HTMLTableElement);
const chart = byId("chart", SVGSVGElement);

/**
 * @param {Answer | undefined} answer
 * @param {(index: number) => void} choose
 */
export function showAnswer(answer, choose) {
  const head = make("tr", {}, ...(answer?.columns ?? []).map((column) => make("th", {}, column)));
  const rows = (answer?.rows ?? []).slice(0, SHOWN.rows).map((row, index) => {
    const onclick = () => choose(index);
    const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && onclick();
    return make("tr", { onclick, onkeydown, tabIndex: 0 }, ...row.map((cell) => make("td", {}, cellText(cell))));
  });
  table.replaceChildren(make("thead", {}, head), make("tbody", {}, ...rows));
  chart.replaceChildren(...(answer ? bars(answer, choose) : []));
}

/** @param {number} chosen */
export function markRow(chosen) {
  for (const row of table.tBodies[0].rows) row.classList.toggle("chosen", row.sectionRowIndex === chosen);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Of the first column that holds numbers, the largest first.
 * @param {Answer} answer
 * @param {(index: number) => void} choose
 */
function bars({ columns, rows }, choose) {
  const column = columns.findIndex(
    (name, index) => !/^(t|time)$/.test(name) && rows.every((row) => typeof row[index] === "number"),
  );
  if (column < 0 || rows.length < 2) return [];
  const all = rows.map((row, index) => ({ index, value: Number(row[column]) })).sort((a, b) => b.value - a.value);
  const shown = all.slice(0, SHOWN.bars);
  const [high, low] = [Math.max(0, shown[0].value), Math.min(0, shown[shown.length - 1].value)];
  const top = (/** @type {number} */ value) => 18 + (80 * (high - value)) / (high - low || 1);
  const width = 100 / Math.max(shown.length, 12);
  const rectangles = shown.map(({ index, value }, place) => {
    const [y, height] = [top(Math.max(value, 0)), Math.abs(top(value) - top(0))];
    const box = { x: `${place * width}%`, width: `${0.85 * width}%`, y: `${y}%`, height: `${height}%` };
    const bar = shape("rect", box, shape("title", {}, rows[index].map(cellText).join(", ")));
    bar.onclick = () => choose(index);
    return bar;
  });
  const part = shown.length < all.length ? `, the largest ${shown.length} of ${all.length}` : "";
  return [
    shape("text", { x: 0, y: 10 }, `${columns[column]}, ${cellText(low)} to ${cellText(high)}${part}`),
    ...rectangles,
  ];
}

/**
 * @param {Answer | undefined} events With the columns `start` and `end` first.
 * @param {[number, number]} recording
 * @param {(time: number) => void} go
 */
export function showEvents(events, [first, last], go) {
  const percent = (/** @type {number} */ seconds) => `${(100 * seconds) / (last - first || 1)}%`;
  const buttons = (events?.rows ?? []).slice(0, SHOWN.events).map(([from, to, ...cells], index) => {
    const [start, end] = [Number(from), Number(to)];
    const button = make("button", {
      title: `${clock(start)}  ${cells.map(cellText).join(", ")}`,
      onclick: () => go(start),
    });
    Object.assign(button.style, {
      left: percent(start - first),
      width: percent(end - start),
      top: `${(index % EVENT_LINES) / 2}rem`,
    });
    return button;
  });
  byId("events", HTMLElement).replaceChildren(...buttons);
}

/** @param {Reason | undefined} reason */
export function showProof(reason) {
  byId("proof", HTMLElement).replaceChildren(...(reason ? [tree(reason, 0)] : []));
}

/**
 * @param {Reason} reason
 * @param {number} depth
 * @returns {HTMLElement}
 */
function tree({ text, axioms, facts, steps }, depth) {
  const more = facts.length > SHOWN.facts ? [`… ${facts.length - SHOWN.facts} more`] : [];
  const children = [
    ...axioms.map((axiom) => make("p", { className: "axiom" }, axiom)),
    ...[...facts.slice(0, SHOWN.facts), ...more].map((fact) => make("p", { className: "fact" }, fact)),
    ...steps.map((step) => tree(step, depth + 1)),
  ];
  if (children.length === 0) return make("p", {}, text);
  return make("details", { open: depth < 3 && facts.length < 3 }, make("summary", {}, text), ...children);
}
