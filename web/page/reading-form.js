// The form for what files leave open: the meanings and units of columns, the coordinates and the time zone.

import { byId, element, make, plainTable } from "./dom.js";
import { state, watch } from "./state.js";

/** @import {Table} from "./api.js" */

const form = byId("reading", HTMLFormElement);
const folded = byId("reading-details", HTMLDetailsElement);

/**
 * What has been chosen, as the entries of `--columns`, by the table's titles and the meaning.
 * @type {Map<string, string>}
 */
const choices = new Map();

export function reset() {
  choices.clear();
  form.reset();
}

/** The form's fields that are filled in, as the server takes them. */
export function options() {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) if (String(value).trim()) body.append(name, String(value).trim());
  const tables = state.report?.tables ?? [];
  for (const [key, choice] of choices) {
    if (tables.some(({ titles }) => key.startsWith(`${titles}\n`))) body.append("columns", choice);
  }
  return body;
}

/**
 * @param {Table} table
 * @param {[string, string[]]} meaningAndUnits
 */
function columnField({ titles, columns }, [meaning, units]) {
  const read = columns.find((column) => column.meaning === meaning);
  const menu = (
    /** @type {string} */ ariaLabel,
    /** @type {string} */ blank,
    /** @type {string[]} */ values,
    value = "",
  ) => {
    const entries = [...new Set([...values, value].filter(Boolean))].map((own) =>
      make("option", { value: own, selected: own === value }, own),
    );
    return make("select", { ariaLabel }, make("option", { value: "" }, blank), ...entries);
  };
  const title = menu(`Column of ${meaning}`, "not chosen", titles, read?.title);
  const unit = menu(`Unit of ${meaning}`, "usual unit", units, read?.unit ?? "");
  unit.hidden = units.length === 0;
  title.onchange = unit.onchange = () => {
    if (title.value) choices.set(`${titles}\n${meaning}`, `${meaning}=${title.value}:${unit.value}`);
    else choices.delete(`${titles}\n${meaning}`);
  };
  return make("div", { className: "column" }, make("span", {}, meaning), title, unit);
}

function show() {
  const { report, vocabulary } = state;
  // Files with the same titles are read alike.
  const tables = [...Map.groupBy(report?.tables ?? [], ({ titles }) => String(titles)).values()];
  const section = (/** @type {Table[]} */ alike) =>
    make(
      "fieldset",
      {},
      make("legend", {}, alike.map(({ file }) => file).join(", ")),
      plainTable(alike[0].titles, alike[0].rows),
      ...(vocabulary?.columns ?? []).map((meaning) => columnField(alike[0], meaning)),
    );
  element("columns").replaceChildren(...tables.map(section));
  folded.hidden = !report;
  // A message that names a flag can be answered here.
  folded.open = Boolean(report && (report.error || report.warnings.some((warning) => warning.includes("--"))));
}

/** @param {() => void} read */
export function setUp(read) {
  form.onsubmit = (event) => {
    event.preventDefault();
    read();
  };
  element("zones").append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => make("option", { value })));
  watch(["report", "vocabulary"], show);
}
