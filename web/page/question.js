// The controls that say what is asked: the pattern, its parameters, and whether of the recording or of an instant.

import { button, byId, element, make } from "./dom.js";
import { cancel, commitDraft, currentText, runAgain, showsEvents } from "./query.js";
import { state, update, watch } from "./state.js";

/** What most people come for. */
const SUGGESTED = ["red-light-violation", "speeding", "conflicts", "turn-counts", "queue-length"];

const patterns = byId("patterns", HTMLSelectElement);

/** @param {string} pattern */
function pick(pattern) {
  if (pattern) update({ pattern, values: {}, view: "", notice: "" });
  else {
    update({ pattern: "", text: state.draft });
    byId("rules", HTMLDetailsElement).open = true;
  }
}

function listPatterns() {
  const all = state.vocabulary?.patterns ?? [];
  const options = (/** @type {boolean} */ ofPapers) =>
    all
      .filter(({ name }) => name.startsWith("papers/") === ofPapers)
      .map(({ name, summary }) => make("option", { value: name }, `${name}: ${summary}`));
  patterns.replaceChildren(
    make("option", { value: "" }, "A query of your own"),
    make("optgroup", { label: "Patterns" }, ...options(false)),
    make("optgroup", { label: "From the papers" }, ...options(true)),
  );
}

/** A pattern's opening comment. Its later paragraphs are folded away. */
function describe() {
  patterns.value = state.pattern;
  const comment = state.pattern ? (/^(#.*\n)+/.exec(currentText())?.[0] ?? "") : "";
  const [summary, ...more] = comment.split(/^#\n/m).map((lines) => lines.replace(/^# ?/gm, "").replaceAll("`", ""));
  const suggestion = (/** @type {string} */ name) => make("button", { onclick: () => pick(name) }, name);
  const rest = more.map((paragraph) => make("p", {}, paragraph));
  element("about").replaceChildren(
    state.pattern
      ? more.length
        ? make("details", {}, make("summary", {}, summary), ...rest)
        : make("p", {}, summary)
      : make("div", { className: "row" }, "Try", ...SUGGESTED.map(suggestion)),
  );
}

/** @param {import("./api.js").Parameter} parameter */
function field({ name, comment }) {
  const usual = state.outline?.values[name] ?? "";
  const input = make("input", { name, placeholder: usual, spellcheck: false });
  input.onchange = () => {
    const { [name]: _, ...others } = state.values;
    const value = input.value.trim();
    commitDraft();
    update({ values: value && value !== usual ? { ...others, [name]: value } : others });
  };
  return make("label", { title: comment }, name.replaceAll("_", " "), input);
}

function listParameters() {
  const { outline } = state;
  const read = outline && showsEvents(outline) ? outline.read_by_events : outline?.read_by_answer;
  const all = outline?.parameters.filter(({ name }) => read?.includes(name) || name in state.values) ?? [];
  const own = all.filter(({ own, name }) => own || name === "period");
  // A pattern that has none of its own is governed by those of the files that it uses.
  const first = own.length ? own : all.slice(-4);
  const others = all.filter((parameter) => !first.includes(parameter));
  const fields = (/** @type {typeof all} */ some) => make("div", { className: "fields" }, ...some.map(field));
  const folded = make("details", {}, make("summary", {}, "More parameters"), fields(others));
  element("parameters").replaceChildren(fields(first), ...(others.length ? [folded] : []));
}

function fillParameters() {
  for (const input of element("parameters").querySelectorAll("input")) {
    input.value = state.values[input.name] ?? input.placeholder;
  }
}

export function setUp() {
  patterns.onchange = () => pick(patterns.value);
  button("run").onclick = runAgain;
  button("cancel").onclick = cancel;
  const views = [...element("views").querySelectorAll("input")];
  for (const view of views) {
    view.onchange = () => {
      commitDraft();
      update({ view: view.value });
    };
  }
  watch(["vocabulary"], listPatterns);
  watch(["vocabulary", "pattern"], describe);
  watch(["outline", "view"], listParameters);
  watch(["outline", "view", "values"], fillParameters);
  watch(["outline", "view"], () => {
    const { outline } = state;
    for (const view of views) {
      if (outline) view.checked = showsEvents(outline) === (view.value === "events");
      view.disabled = Boolean(outline?.timed) && view.value === "instant";
    }
  });
  watch(["isBusy"], () => {
    element("events").ariaBusy = String(state.isBusy);
  });
}
