// The chosen row, and its proof: sentences first, and the rules folded away beneath.

import { extended, send, superseding, wasAborted } from "./api.js";
import { button, element, make } from "./dom.js";
import { hasEvents } from "./query.js";
import { state, update, watch } from "./state.js";
import { goTo } from "./timeline.js";

/** @import {Answer, Cell, Reason, Request} from "./api.js" */

const SHOWN = { sentences: 5, facts: 200 };
/** The parameters of an answer that its proof shares. */
const SHARED = ["pattern", "set", "dataset", "gates", "clock", "at"];

const restart = superseding();

/** @param {Cell[]} row */
export const isChosen = (row) =>
  row.length === state.chosen?.length && row.every((cell, index) => String(cell) === String(state.chosen?.[index]));

/** Stops the time at the answer that is on view. */
export function hold() {
  if (state.answer && !hasEvents(state.answer)) goTo(state.answer.at);
}

/**
 * Pauses, and goes to the row's time.
 * @param {Cell[]} row
 */
export function choose(row) {
  if (!state.answer) return;
  goTo(hasEvents(state.answer) ? Number(row[0]) : state.answer.at);
  update({ chosen: [...row], tab: "events" });
}

/**
 * @param {Answer} answer
 * @param {Cell[]} row
 * @returns {Request}
 */
function requestFor(answer, row) {
  const { route, parameters, body } = answer.request;
  const [request, start] = [
    { route: "why", body, parameters: parameters.filter(([name]) => SHARED.includes(name)) },
    Number(row[0]),
  ];
  // A long path would not fit into an address, and the other cells tell the row.
  const text = (/** @type {Cell[]} */ cells) =>
    JSON.stringify(cells.map((cell) => (String(cell).length > 2000 ? null : cell)));
  if (route === "events") return extended(request, { events: "true", from: start, to: start, row: text(row) });
  return extended(request, hasEvents(answer) ? { at: start, row: text(row.slice(2)) } : { row: text(row) });
}

async function prove() {
  const [signal, { answer, chosen }] = [restart(), state];
  update({ proof: undefined });
  if (!answer || !chosen) return;
  try {
    update({ proof: await (await send(requestFor(answer, chosen), signal)).json() });
  } catch (error) {
    if (!wasAborted(error)) update({ proof: /** @type {Error} */ (error) });
  }
}

/**
 * A step is made when it is opened, since a count's proof has thousands.
 * @param {Reason} reason
 * @param {number} open How many levels start open.
 * @returns {HTMLElement}
 */
function tree({ text, axioms, facts, steps }, open) {
  if (axioms.length + facts.length + steps.length === 0) return make("p", {}, text);
  const details = make("details", { open: open > 0 && facts.length < 3 }, make("summary", {}, text));
  const fill = () => {
    if (!details.open || details.children.length > 1) return;
    const more = facts.length > SHOWN.facts ? [`… ${facts.length - SHOWN.facts} more`] : [];
    details.append(
      ...axioms.map((axiom) => make("p", { className: "axiom" }, axiom)),
      ...[...facts.slice(0, SHOWN.facts), ...more].map((fact) => make("p", { className: "fact" }, fact)),
      ...steps.map((step) => tree(step, open - 1)),
    );
  };
  details.ontoggle = fill;
  fill();
  return details;
}

function parts() {
  const { proof } = state;
  if (!proof) return [make("p", { className: "hint" }, "Finding the proof…")];
  if (proof instanceof Error) return [make("p", { className: "error" }, proof.message)];
  const [claim, ...support] = proof.sentences;
  if (!claim) return [make("div", { className: "tree" }, tree(proof.reason, 3))];
  const more = support.length > SHOWN.sentences ? [`… ${support.length - SHOWN.sentences} more`] : [];
  return [
    make("p", { className: "claim" }, claim),
    make("ul", {}, ...[...support.slice(0, SHOWN.sentences), ...more].map((sentence) => make("li", {}, sentence))),
    make(
      "details",
      {},
      make("summary", {}, "Rules and facts"),
      make("div", { className: "tree" }, tree(proof.reason, 2)),
    ),
  ];
}

export function setUp() {
  button("close-proof").onclick = () => update({ chosen: undefined });
  // An answer at another instant has other rows, and a live event may be revised away.
  watch(["answer"], () => {
    const { answer } = state;
    if (!answer || !hasEvents(answer) || !answer.rows.some(isChosen)) update({ chosen: undefined });
  });
  watch(["chosen"], prove);
  watch(["chosen", "proof"], () => {
    element("proof").hidden = !state.chosen;
    element("proof-text").replaceChildren(...(state.chosen ? parts() : []));
  });
}
