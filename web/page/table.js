// The answer as a table, with its pages and its order, and the line that says what it is.

import { Refusal } from "./api.js";
import { cellText, clock } from "./clock.js";
import { button, byId, counted, element, make } from "./dom.js";
import { choose, hold, isChosen } from "./proof.js";
import { hasEvents } from "./query.js";
import { state, update, watch } from "./state.js";

/** @import {Cell} from "./api.js" */

const PAGE_ROWS = 100;
const table = byId("rows", HTMLTableElement);
const names = new Intl.Collator("en", { numeric: true });

/** @type {Cell[][]} */
let sorted = [];
let page = 0;

/**
 * @param {Cell} a
 * @param {Cell} b
 * @returns {number}
 */
function compare(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) return a[0] - b[0] || a[1] - b[1];
  return typeof a === "number" && typeof b === "number" ? a - b : names.compare(String(a), String(b));
}

function arrange() {
  const { answer, sort } = state;
  const rows = answer?.rows ?? [];
  sorted = sort
    ? rows.toSorted((a, b) => (sort.isDescending ? -1 : 1) * compare(a[sort.column], b[sort.column]))
    : rows;
  turnTo(page);
}

/** The columns that are shown. The end of an event is left out if none of them lasts. */
function shownColumns() {
  const { answer } = state;
  const areInstants = answer && hasEvents(answer) && answer.rows.every(([start, end]) => start === end);
  return [...(answer?.columns.keys() ?? [])].filter((column) => !areInstants || column !== 1);
}

/** @param {number} column */
function heading(column) {
  const isSorted = state.sort?.column === column;
  const onclick = () => {
    page = 0;
    update({ sort: { column, isDescending: isSorted && !state.sort?.isDescending } });
  };
  const ariaSort = isSorted ? (state.sort?.isDescending ? "descending" : "ascending") : null;
  const label = make("button", { onclick, id: `sort-${column}` }, state.answer?.columns[column] ?? "");
  return make("th", { ariaSort, className: state.answer?.kinds[column] }, label);
}

/** @param {number} wanted */
function turnTo(wanted) {
  const [pages, kinds, columns] = [Math.ceil(sorted.length / PAGE_ROWS), state.answer?.kinds ?? [], shownColumns()];
  if (state.answer) page = Math.max(0, Math.min(wanted, pages - 1));
  const [first, focused] = [page * PAGE_ROWS, table.contains(document.activeElement) ? document.activeElement?.id : ""];
  const line = (/** @type {Cell[]} */ row, /** @type {number} */ index) => {
    const cell = (/** @type {number} */ column) =>
      make("td", { className: kinds[column] }, cellText(row[column], kinds[column]));
    return make("tr", { id: `row-${first + index}`, tabIndex: index ? -1 : 0 }, ...columns.map(cell));
  };
  const rows = sorted.slice(first, first + PAGE_ROWS).map(line);
  table.replaceChildren(make("thead", {}, make("tr", {}, ...columns.map(heading))), make("tbody", {}, ...rows));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  element("pages").hidden = pages < 2;
  const [from, to, all] = [first + 1, first + rows.length, sorted.length].map((count) => count.toLocaleString("en"));
  element("page").textContent = `${from}–${to} of ${all}`;
  [button("previous").disabled, button("next").disabled] = [page === 0, page >= pages - 1];
  markChosen();
}

/** @param {Element} line */
const rowOf = (line) => sorted[Number(line.id.slice("row-".length))];

function markChosen() {
  for (const line of table.tBodies[0].rows) line.classList.toggle("chosen", isChosen(rowOf(line)));
}

function revealChosen() {
  const index = sorted.findIndex(isChosen);
  if (index >= 0 && Math.floor(index / PAGE_ROWS) !== page) turnTo(Math.floor(index / PAGE_ROWS));
  markChosen();
  table.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

function summary() {
  const { answer, failure, status } = state;
  if (failure) return failure.message;
  if (!answer) return status?.first === null && !state.isBusy ? "There is no recording yet." : "";
  const [rows, ticks] = [counted(answer.total, "row"), answer.request.parameters.some(([name]) => name === "every")];
  const lines = [
    hasEvents(answer)
      ? `${rows} in the whole recording${ticks ? ", from a look at each second" : ""}.`
      : `${rows} at ${clock(answer.at)}.`,
    hasEvents(answer) && status?.live ? "The newest may still change." : "",
    answer.rows.length < answer.total
      ? `Only the first ${counted(answer.rows.length, "row")} are here; a download has all.`
      : "",
  ];
  return [...(answer.total ? lines : []), ...answer.notes].filter(Boolean).join(" ");
}

export function setUp() {
  const lineOf = (/** @type {Event} */ event) => /** @type {Element} */ (event.target).closest("tbody tr");
  // The rows are replaced while the time runs, so it stops before a press can become a click.
  table.onpointerdown = hold;
  table.onclick = (event) => {
    const line = lineOf(event);
    if (line) choose(rowOf(line));
  };
  // The table is one stop for Tab, and the arrow keys go through its rows.
  table.onkeydown = (event) => {
    const line = lineOf(event);
    const next = { ArrowDown: line?.nextElementSibling, ArrowUp: line?.previousElementSibling }[event.key];
    if (line instanceof HTMLElement && next instanceof HTMLElement) {
      [line.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    } else if (line && ["Enter", " "].includes(event.key)) choose(rowOf(line));
    else return;
    event.preventDefault();
  };
  button("previous").onclick = () => turnTo(page - 1);
  button("next").onclick = () => turnTo(page + 1);
  watch(["pattern", "text", "values", "view"], () => {
    page = 0;
  });
  watch(["answer", "sort"], arrange);
  watch(["chosen"], revealChosen);
  watch(["answer", "failure", "isBusy"], () => {
    const className = state.failure instanceof Refusal ? "error" : "";
    Object.assign(element("message"), { className, textContent: summary() });
    element("results").hidden = !state.answer?.rows.length;
  });
}
