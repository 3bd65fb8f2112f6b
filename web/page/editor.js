// The query's text. Without CodeMirror in the build it is a plain field.

import { byId, element, make } from "./dom.js";
import { currentText, runAgain } from "./query.js";
import { state, update, watch } from "./state.js";

/** @returns {(text: string) => void} */
function plainEditor() {
  const area = make("textarea", { spellcheck: false, ariaLabel: "Query" });
  area.oninput = () => update({ draft: area.value });
  area.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) runAgain();
  };
  element("editor").append(area);
  return (text) => {
    area.value = text;
  };
}

export async function setUp() {
  watch(["pattern", "text"], () => update({ draft: currentText() }));
  // A pattern's text comes with the vocabulary. What has been typed stays when that is loaded again.
  watch(["vocabulary"], () => update({ draft: state.draft || currentText() }));
  byId("rules", HTMLDetailsElement).open = location.hash.includes("query=");
  const show = await import("./code-editor.js").then(({ create }) => create(element("editor")), plainEditor);
  watch(["draft"], () => show(state.draft));
}
