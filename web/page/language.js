// Highlighting and completion of the query language.

import { HighlightStyle, StreamLanguage, syntaxHighlighting, syntaxTree } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { state } from "./state.js";

/** @type {[RegExp, string][]} */
const TOKENS = [
  [/^#.*/, "comment"],
  [/^"(\\.|[^"\\])*"?|^<[^\s<>"]*:[^\s<>"]*>/, "string"],
  [/^(not|use|param|prefix|says|true|false)\b/, "keyword"],
  [/^\$[\p{L}\d_]+/u, "meta"],
  [/^\d[\d.]*(km\/h|m\/s|[a-z]+)?/, "number"],
  [/^\p{Lu}[\p{L}\d_]*/u, "typeName"],
  [/^[\p{L}_][\p{L}\d_]*(?=\()/u, "propertyName"],
  [/^\??[\p{L}_][\p{L}\d_]*/u, "variableName"],
];

const language = StreamLanguage.define({
  token(stream) {
    const found = TOKENS.find(([pattern]) => stream.match(pattern));
    if (!found) stream.next();
    return found?.[1] ?? null;
  },
  languageData: { commentTokens: { line: "#" } },
});

const style = HighlightStyle.define([
  { tag: tags.comment, class: "code-comment" },
  { tag: tags.string, class: "code-string" },
  { tag: [tags.keyword, tags.meta], class: "code-keyword" },
  { tag: tags.number, class: "code-number" },
  { tag: [tags.typeName, tags.propertyName], class: "code-name" },
]);

export const highlighting = [language, syntaxHighlighting(style)];

/**
 * Offers the names that start as typed. The first letter's case must match, since it tells a class from a variable.
 * @param {import("@codemirror/autocomplete").CompletionContext} context
 * @returns {import("@codemirror/autocomplete").CompletionResult | null}
 */
export function complete(context) {
  const [word, { vocabulary }] = [context.state.wordAt(context.pos), state];
  const isProse = /comment|string/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
  if (!word || !vocabulary || isProse) return null;
  const typed = context.state.sliceDoc(word.from, context.pos);
  if (typed.length < (context.explicit ? 1 : 2)) return null;
  const heads = context.state.doc.toString().match(/^[\p{L}_][\p{L}\d_]*(?=\()/gmu) ?? [];
  const kinds = {
    "built-in": vocabulary.built_ins,
    property: Object.keys(vocabulary.properties),
    class: Object.keys(vocabulary.classes),
    rule: heads,
  };
  const all = new Map(Object.entries(kinds).flatMap(([kind, names]) => names.map((name) => [name, kind])));
  const fits = (/** @type {string} */ name) =>
    name[0] === typed[0] && name.toLowerCase().startsWith(typed.toLowerCase());
  const options = [...all]
    .filter(([name]) => fits(name))
    .sort(([a], [b]) => a.length - b.length)
    .map(([label, detail]) => ({ label, detail }));
  // The whole word is replaced, also what follows the cursor.
  return { from: word.from, to: word.to, options, filter: false };
}
