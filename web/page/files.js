// Opening files: dropping or picking them, and what the server has found in them.

import { Refusal, send } from "./api.js";
import { clock } from "./clock.js";
import { button, byId, element, make } from "./dom.js";
import * as form from "./reading-form.js";
import { state, update, watch } from "./state.js";

/** @import {Report} from "./api.js" */

/**
 * They are sent again whenever one is added or the form changes, since the server keeps only their facts.
 * @type {Map<string, File>}
 */
const files = new Map();
let isReading = false;

/** @param {string} id */
const forget = (id) => send({ route: `datasets/${id}`, parameters: [], method: "DELETE" }).catch(() => {});

function close() {
  if (state.dataset) forget(state.dataset);
  files.clear();
  form.reset();
  update({ dataset: "", report: undefined });
}

async function read() {
  const [limit, all] = [state.status?.upload_limit ?? Number.POSITIVE_INFINITY, [...files.values()]];
  if (all.length === 0)
    return state.dataset
      ? update({ notice: "Drop the files again first; the page has been reloaded since." })
      : close();
  /** @type {Report} */
  const failed = { files: [...files.keys()], warnings: [], notes: [], tables: [] };
  if (all.reduce((bytes, { size }) => bytes + size, 0) > limit) {
    return update({
      report: {
        ...failed,
        error: `These files are larger than ${limit / 2 ** 20} MiB together. Give them with --data.`,
      },
    });
  }
  const body = form.options();
  for (const file of all) body.append("file", file);
  isReading = true;
  element("data").ariaBusy = "true";
  try {
    /** @type {Report} */
    const report = await (await send({ route: "datasets", parameters: [], body })).json();
    if (state.dataset) forget(state.dataset);
    update({ report, dataset: report.id, notice: "" });
  } catch (error) {
    const tables = (error instanceof Refusal && error.body.tables) || [];
    update({ report: { ...failed, tables, error: /** @type {Error} */ (error).message } });
  }
  isReading = false;
  element("data").ariaBusy = "false";
}

/** @param {File[]} more */
function add(more) {
  if (more.length === 0) return;
  update({ tab: "data" });
  if (state.status?.upload_limit === 0) return update({ notice: "This server is read-only, so it takes no files." });
  if (isReading) return update({ notice: "Wait until the files before have been read, and drop these again." });
  for (const file of more) files.set(file.name, file);
  read();
}

/**
 * A file, or the files of a folder. As with `--data`, hidden entries and the folders within are passed over.
 * @param {DataTransferItem} item
 * @returns {Promise<File[]>}
 */
async function filesOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (!entry?.isDirectory) return file ? [file] : [];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Promise<File>[]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return Promise.all(found);
    for (const inner of some.filter(({ isFile, name }) => isFile && !name.startsWith("."))) {
      found.push(new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (inner).file(resolve, reject)));
    }
  }
}

/** @param {string} name */
function fileEntry(name) {
  const onclick = () => {
    files.delete(name);
    if (files.size) read();
    else close();
  };
  const remove = make("button", { onclick, ariaLabel: `Remove ${name}`, hidden: !files.has(name) }, "Remove");
  return make("li", { className: "row" }, make("span", {}, name), remove);
}

function showFindings() {
  const { report, status } = state;
  const item = (/** @type {string} */ className) => (/** @type {string} */ text) => make("li", { className }, text);
  const findings = report
    ? [...report.warnings.map(item("warning")), ...report.notes.map(item(""))]
    : (status?.findings ?? []).map(item(""));
  element("findings").replaceChildren(...findings);
  element("audit").hidden = findings.length === 0;
  element("file-list").replaceChildren(...(report?.files ?? status?.sources ?? []).map(fileEntry));
  element("data-error").textContent = report?.error ?? "";
  button("close-files").hidden = !report;
}

function showSummary() {
  const { status, report } = state;
  const isThere = status?.first != null && !report?.error;
  const place = status?.crs === "local" ? "in local metres" : "on the globe";
  element("loaded").hidden = !isThere;
  element("span").textContent = isThere
    ? `From ${clock(status.first ?? 0)} to ${clock(status.last ?? 0)}, ${place}.`
    : "";
  element("drop").hidden = status?.upload_limit === 0;
  element("read-only").hidden = status?.upload_limit !== 0;
  element("upload-limit").textContent = `${(status?.upload_limit ?? 0) / 2 ** 20} MiB`;
}

export function setUp() {
  const picker = byId("files", HTMLInputElement);
  picker.onchange = () => {
    add([...(picker.files ?? [])]);
    picker.value = "";
  };
  const carriesFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
  addEventListener(
    "drop",
    async (event) => {
      if (!carriesFiles(event)) return;
      // The editor would take the file as its text.
      event.preventDefault();
      event.stopPropagation();
      add((await Promise.all([...(event.dataTransfer?.items ?? [])].map(filesOf))).flat());
    },
    { capture: true },
  );
  button("close-files").onclick = close;
  form.setUp(read);
  watch(["report", "vocabulary"], showFindings);
  watch(["report", "status"], showSummary);
}
