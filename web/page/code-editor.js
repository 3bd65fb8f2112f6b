// CodeMirror, set up for queries.

import * as completion from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { linter, lintGutter } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { ofDataset, Refusal, send } from "./api.js";
import { complete, highlighting } from "./language.js";
import { currentText, runAgain } from "./query.js";
import { state, update } from "./state.js";

/**
 * @param {EditorView} view
 * @returns {Promise<import("@codemirror/lint").Diagnostic[]>}
 */
async function problems(view) {
  const body = view.state.doc.toString();
  if (!body.trim() || (state.pattern && body === currentText())) return [];
  const placed = (/** @type {import("./api.js").Problem[]} */ found, /** @type {"error" | "warning"} */ severity) =>
    found.flatMap(({ error, range }) =>
      range ? [{ from: range[0], to: range[1], severity, message: error.replace(/^query:\d+:\d+: /, "") }] : [],
    );
  try {
    return placed((await (await send({ route: "check", parameters: ofDataset(), body })).json()).warnings, "warning");
  } catch (error) {
    return error instanceof Refusal ? placed([error.body], "error") : [];
  }
}

/** Only Tab takes a completion, so that Enter after a variable never changes it. With none on offer, Tab moves on. */
const KEYS = [
  {
    key: "Mod-Enter",
    run: () => {
      runAgain();
      return true;
    },
  },
  { key: "Tab", run: completion.acceptCompletion },
  ...completion.completionKeymap.filter(({ key }) => key !== "Enter"),
  ...historyKeymap,
  ...defaultKeymap,
];

/**
 * @param {HTMLElement} parent
 * @returns {(text: string) => void} It replaces the text, as a step that can be undone.
 */
export function create(parent) {
  const view = new EditorView({
    parent,
    doc: state.draft,
    extensions: [
      lineNumbers(),
      lintGutter(),
      history(),
      bracketMatching(),
      highlighting,
      completion.autocompletion({ override: [complete], defaultKeymap: false, interactionDelay: 0, icons: false }),
      linter(problems, { delay: 400 }),
      keymap.of(KEYS),
      EditorView.contentAttributes.of({ "aria-label": "Query" }),
      EditorView.updateListener.of((change) => {
        if (change.docChanged) update({ draft: change.state.doc.toString() });
      }),
    ],
  });
  return (text) => {
    if (text === view.state.doc.toString()) return;
    const changes = { from: 0, to: view.state.doc.length, insert: text };
    view.dispatch({ changes, selection: { anchor: 0 }, scrollIntoView: true, annotations: isolateHistory.of("full") });
  };
}
