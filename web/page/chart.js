// The largest values of a column of numbers, as labelled bars.

import { cellText } from "./clock.js";
import { element, make } from "./dom.js";
import { choose, hold } from "./proof.js";
import { hasEvents } from "./query.js";
import { state, watch } from "./state.js";

const BARS = 12;

/** It shows the column that the table is sorted by, or else the first with numbers. */
function draw() {
  const { answer, sort } = state;
  const column =
    sort && answer?.kinds[sort.column] === "number" ? sort.column : (answer?.kinds.indexOf("number") ?? -1);
  const rows = answer?.rows.filter((row) => typeof row[column] === "number") ?? [];
  if (!answer || rows.length < 2) return element("chart").replaceChildren();
  const size = (/** @type {import("./api.js").Cell[]} */ row) => Math.abs(Number(row[column]));
  const shown = rows.sort((a, b) => size(b) - size(a)).slice(0, BARS);
  const bars = shown.map((row) => {
    const words = row.filter((_, index) => answer.kinds[index] === "text").map(String);
    const label = [...words, ...(hasEvents(answer) ? [cellText(row[0], "instant")] : [])].join(", ");
    const bar = make("i", {});
    bar.style.width = `${(100 * size(row)) / (size(shown[0]) || 1)}%`;
    const parts = [make("span", {}, label), make("span", {}, bar), make("span", {}, cellText(row[column], "number"))];
    return make("button", { title: label, tabIndex: -1, onclick: () => choose(row) }, ...parts);
  });
  const part = rows.length > BARS ? `, the largest ${BARS} of ${rows.length.toLocaleString("en")}` : "";
  element("chart").replaceChildren(make("figcaption", {}, `${answer.columns[column]}${part}`), ...bars);
}

export function setUp() {
  element("chart").onpointerdown = hold;
  watch(["answer", "sort"], draw);
}
