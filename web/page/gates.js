// The list of gates and zones, with their names and their counts.

import { ask, ofDataset, superseding, wasAborted } from "./api.js";
import { button, byId, element, make, plainTable, save } from "./dom.js";
import { fromGeoJson, ofGates, toGeoJson } from "./gate-file.js";
import { isLocal } from "./geometry.js";
import { state, update, watch } from "./state.js";

/** @import {Gate} from "./gate-file.js" */

/** How often a live feed is counted again. */
const RECOUNT_MS = 5000;

const restart = superseding();

/**
 * Two things with one name would be one thing with two geometries.
 * @param {string} name
 */
const isTaken = (name) =>
  state.gates.some((gate) => gate.name === name) ||
  Boolean(state.roads?.some(({ properties }) => properties.name === name));

/** @param {string} stem */
function freeName(stem) {
  let number = 1;
  while (isTaken(`${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}

export function finishSketch() {
  const { sketch } = state;
  if (!sketch || sketch.points.length < (sketch.isZone ? 3 : 2)) return;
  update({ gates: [...state.gates, sketch], sketch: undefined });
}

/**
 * @param {Gate} gate
 * @param {Partial<Gate>} changes
 */
export const change = (gate, changes) =>
  update({ gates: state.gates.map((own) => (own === gate ? { ...own, ...changes } : own)) });

/**
 * @param {Gate} gate
 * @param {number} index
 */
function entry(gate, index) {
  const own = () => state.gates[index];
  const name = make("input", { value: gate.name, ariaLabel: `Name of ${gate.isZone ? "zone" : "gate"} ${index + 1}` });
  name.onchange = () => {
    const wanted = name.value.trim();
    if (wanted && !isTaken(wanted)) return change(own(), { name: wanted });
    update({ notice: wanted ? `Something else is called "${wanted}".` : "A gate or zone needs a name." });
    name.value = own().name;
  };
  const flip = make(
    "button",
    { onclick: () => change(own(), { points: own().points.toReversed() }), hidden: gate.isZone },
    "Flip",
  );
  const remove = make("button", { onclick: () => update({ gates: state.gates.toSpliced(index, 1) }) }, "Delete");
  return make("li", { className: "row" }, name, flip, remove);
}

/** The fields stay where only their values have changed, so that the focus does. */
function list() {
  const [entries, shape] = [element("gate-list"), state.gates.map(({ isZone }) => isZone).join()];
  if (entries.dataset.shape !== shape) entries.replaceChildren(...state.gates.map(entry));
  entries.dataset.shape = shape;
  for (const [index, input] of entries.querySelectorAll("input").entries()) input.value = state.gates[index].name;
  button("save-gates").disabled = state.gates.length === 0;
}

/**
 * The totals of a pattern's events over the recording, with a column for each class.
 * @param {boolean} ofZones
 * @param {AbortSignal} signal
 */
async function totals(ofZones, signal) {
  const kind = ofZones ? "Zone" : "Gate";
  const stored = (state.roads ?? [])
    .filter(({ properties }) => properties.kind === kind)
    .map(({ properties }) => properties);
  const names = [...stored, ...state.gates.filter(({ isZone }) => isZone === ofZones)].map(({ name }) => name);
  if (names.length === 0) return [];
  const pattern = ofZones ? "zone-counts" : "gate-counts";
  const { columns, rows } = await ask(
    { route: "events", parameters: [["pattern", pattern], ...ofDataset(), ...ofGates()] },
    signal,
  );
  const records = rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]])));
  const classes = [...new Set(records.map((record) => String(record.class)))].sort();
  const sum = (/** @type {typeof records} */ some) =>
    String(some.reduce((total, { count }) => total + Number(count), 0));
  const line = (/** @type {string[]} */ key) => {
    const own = records.filter(({ gate, zone, direction }) => (gate ?? zone) === key[0] && direction === key[1]);
    return [...key, sum(own), ...classes.map((name) => sum(own.filter((record) => record.class === name)))];
  };
  const keys = names.flatMap((name) =>
    ofZones
      ? [[name]]
      : [
          [name, "Forward"],
          [name, "Backward"],
        ],
  );
  const more = make(
    "button",
    { onclick: () => update({ pattern, values: {}, view: "", tab: "events" }) },
    "By period, with proofs",
  );
  return [plainTable([kind, ...(ofZones ? [] : ["Direction"]), "All", ...classes], keys.map(line)), more];
}

let countedAt = 0;

async function count() {
  const [signal, counts] = [restart(), element("counts")];
  if (state.tab !== "gates" || !state.vocabulary) return;
  [counts.ariaBusy, countedAt] = ["true", Number.POSITIVE_INFINITY];
  try {
    counts.replaceChildren(...(await Promise.all([totals(false, signal), totals(true, signal)])).flat());
  } catch (error) {
    if (wasAborted(error)) return;
    counts.replaceChildren(make("p", { className: "error" }, /** @type {Error} */ (error).message));
  }
  [counts.ariaBusy, countedAt] = ["false", performance.now()];
}

/** @param {File} file */
async function load(file) {
  try {
    const { gates, crs = "CRS84" } = fromGeoJson(await file.text());
    if (!(isLocal() ? /^local$/ : /CRS84$|\b4326$/).test(crs))
      throw new Error(`its coordinates are not the data's, which are ${state.status?.crs}`);
    for (const gate of gates)
      update({ gates: [...state.gates, { ...gate, name: isTaken(gate.name) ? freeName(gate.name) : gate.name }] });
  } catch (error) {
    update({ notice: `${file.name} gives no gates: ${/** @type {Error} */ (error).message}.` });
  }
}

export function setUp() {
  button("draw-gate").onclick = () => update({ sketch: { name: freeName("Gate"), isZone: false, points: [] } });
  button("draw-zone").onclick = () => update({ sketch: { name: freeName("Zone"), isZone: true, points: [] } });
  button("finish").onclick = finishSketch;
  button("abandon").onclick = () => update({ sketch: undefined });
  button("save-gates").onclick = () =>
    save(new Blob([toGeoJson(state.gates)], { type: "application/geo+json" }), "gates.geojson");
  const picker = byId("gate-file", HTMLInputElement);
  picker.onchange = async () => {
    for (const file of picker.files ?? []) await load(file);
    picker.value = "";
  };
  watch(["tab"], () => update({ sketch: undefined }));
  /** @type {string | undefined} */
  let crs;
  watch(["vocabulary"], () => {
    if (state.status?.first == null) return;
    if (crs && crs !== state.status.crs && state.gates.length) {
      // They stay in the address before this one.
      history.pushState(null, "", location.hash);
      update({ gates: [], notice: "This data has other coordinates, so the gates that were drawn are left out." });
    }
    crs = state.status.crs;
  });
  watch(["gates"], list);
  watch(["gates", "tab", "roads"], count);
  watch(["status"], () => {
    if (state.status?.live && performance.now() > countedAt + RECOUNT_MS) count();
  });
  watch(["sketch"], () => {
    const { sketch } = state;
    element("sketching").hidden = !sketch;
    element("sketch-hint").textContent = sketch?.isZone
      ? "Click each corner of the zone, and then the first one again."
      : "Click on one side of the road, and then on the other.";
    Object.assign(button("finish"), { hidden: !sketch?.isZone, disabled: (sketch?.points.length ?? 0) < 3 });
  });
}
