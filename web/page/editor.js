// The query's text, with completion, and errors marked at their places.

import { byId, make } from "./dom.js";

const SUGGESTED = 6;
export const text = byId("text", HTMLTextAreaElement);
const marks = byId("marks", HTMLElement);
const completions = byId("completions", HTMLElement);

/** @param {[number, number] | undefined} range */
export function markError(range) {
  const [start, end] = range ?? [0, 0];
  const mark = make("mark", {}, text.value.slice(start, end) || " ");
  marks.replaceChildren(...(range ? [text.value.slice(0, start), mark, text.value.slice(end)] : []));
  marks.scrollTo(text.scrollLeft, text.scrollTop);
}

/**
 * @param {string[]} words The likelier ones first.
 * @param {() => void} run
 */
export function setUp(words, run) {
  text.onscroll = () => marks.scrollTo(text.scrollLeft, text.scrollTop);
  text.oninput = () => {
    markError(undefined);
    suggest(words);
  };
  text.onkeydown = (event) => {
    const first = completions.querySelector("button");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      run();
    } else if (event.key === "Tab" && first) {
      event.preventDefault();
      first.click();
    } else {
      completions.replaceChildren();
    }
  };
}

/** @param {string[]} words */
function suggest(words) {
  const end = text.selectionStart;
  const typed = /[\p{L}\d_]{2,}$/u.exec(text.value.slice(0, end))?.[0];
  const fitting = words.filter((word) => typed && word !== typed && word.toLowerCase().startsWith(typed.toLowerCase()));
  const button = (/** @type {string} */ word) => {
    const onclick = () => {
      text.setRangeText(word, end - (typed?.length ?? 0), end, "end");
      completions.replaceChildren();
      text.focus();
    };
    return make("button", { onclick, title: "Tab takes the first" }, word);
  };
  completions.replaceChildren(...fitting.slice(0, SUGGESTED).map(button));
}
