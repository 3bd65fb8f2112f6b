// Ties the editor, the answer, the timeline and the map to one instant.

import * as api from "./api.js";
import { byId, clock, make } from "./dom.js";
import * as editor from "./editor.js";
import { markRow, showAnswer, showEvents, showProof } from "./results.js";
import { busiest, roads, traffic } from "./scene.js";

const FRAME_MS = 100;
const STATUS_MS = 1000;
const EVENT_TICKS = 3600;
const FIRST_QUERY =
  "# Ctrl-Enter runs a query, and Tab completes a name.\nspeeds(vehicle, kmh) :\n    Vehicle(vehicle), speed(vehicle, kmh)[avg, 5s]\n";

const slider = byId("time", HTMLInputElement);
const patterns = byId("patterns", HTMLSelectElement);
const playButton = byId("play", HTMLButtonElement);
const message = byId("message", HTMLElement);

/** @type {api.Status} */
let status;
/** @type {import("./map.js").TrafficMap | undefined} */
let map;
/** @type {api.Answer | undefined} */
let answer;
/** The text that was last run. */
let query = "";
let [now, isPlaying, isDrawing, isStale] = [0, false, false, false];

/** @returns {[number, number]} */
const recording = () => [status.first ?? 0, status.last ?? 0];

/** @param {unknown} news */
function tell(news) {
  message.className = news instanceof Error ? "error" : "";
  message.textContent = news instanceof Error ? news.message : String(news);
  editor.markError(news instanceof api.Refusal && editor.text.value === query ? news.range : undefined);
}

/** @param {api.Reason | undefined} reason */
function explain(reason) {
  showProof(reason);
  map?.drawEvidence(reason);
}

/** @param {number} index */
async function choose(index) {
  const shown = answer;
  if (!shown?.rows[index]) return;
  play(false);
  markRow(index);
  const reason = await api.why(query, shown.at, shown.rows[index]).catch(tell);
  if (reason && shown.at === answer?.at) explain(reason);
}

/** One round of requests is under way at a time, and the newest wish follows it. */
async function refresh() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    isStale = false;
    const asking = api.ask(query, { at: String(now) }).catch((error) => void tell(error));
    const [found, scene] = await Promise.all([asking, traffic(now).catch(tell)]);
    answer = found;
    if (scene) map?.drawTraffic(scene);
    map?.drawAnswer(found?.rows ?? []);
    showAnswer(found, choose);
    explain(undefined);
    const count = found?.rows.length;
    if (found)
      tell(
        [
          ...(count
            ? [`${count} ${count === 1 ? "row" : "rows"} at ${clock(found.at)}. Click one for its proof.`]
            : []),
          ...found.notes,
        ].join(" "),
      );
  }
  isDrawing = false;
}

/** @param {number} time */
function go(time) {
  const [first, last] = recording();
  now = Math.min(Math.max(Math.round(time * 10) / 10, first), last);
  Object.assign(slider, { min: first, max: last, value: now });
  byId("clock", HTMLOutputElement).value = clock(now);
  return refresh();
}

function run() {
  query = editor.text.value;
  showEvents(undefined, recording(), go);
  return refresh();
}

/** @param {boolean} wanted */
function play(wanted) {
  isPlaying = wanted;
  playButton.textContent = wanted ? "Pause" : "Play";
}

/** A run is one of equal names, whatever its numbers do. */
async function findEvents() {
  const [asked, [first, last]] = [query, recording()];
  const every = `${Math.ceil((last - first) / EVENT_TICKS) || 1}s`;
  tell("Looking through the recording…");
  const all = await api.ask(asked, { every, events: "true", limit: "1" }).catch((error) => void tell(error));
  const names = all?.columns.filter(
    (_, index) => typeof all.rows[0]?.[index] === "string" && !/^[A-Z]+\(/.test(String(all.rows[0][index])),
  );
  const key = names?.length ? { key: names.join() } : undefined;
  const events = all && (await api.ask(asked, { every, events: "true", ...key }).catch((error) => void tell(error)));
  if (!events || asked !== query) return;
  showEvents(events, [first, last], go);
  tell(
    `${events.rows.length} ${events.rows.length === 1 ? "event" : "events"} on the timeline, at a tick every ${every}.`,
  );
}

/** While it plays at the end of a live stream, it stays there. */
async function follow() {
  const wasAtEnd = now >= recording()[1] - 2;
  status = await api.status();
  if (status.live && map && !map.features.lanes?.length) map.drawRows(await roads(recording()[1]));
  Object.assign(slider, { min: recording()[0], max: recording()[1] });
  if (status.live && wasAtEnd && isPlaying) await go(recording()[1]);
}

async function start() {
  const vocabulary = await api.vocabulary();
  status = await api.status();
  const words = Object.entries({ ...vocabulary.classes, ...vocabulary.properties }).sort(
    ([, a], [, b]) => Number(b) - Number(a),
  );
  editor.setUp([...new Set([...words.map(([word]) => word), ...vocabulary.built_ins])], run);
  patterns.append(
    ...vocabulary.patterns.map(({ name, summary }) => make("option", { value: name, title: summary }, name)),
  );
  const load = () => {
    editor.text.value = vocabulary.patterns.find(({ name }) => name === patterns.value)?.text ?? FIRST_QUERY;
  };
  patterns.value = api.options.get("pattern") ?? "";
  load();
  patterns.onchange = () => {
    load();
    run();
  };
  byId("run", HTMLButtonElement).onclick = run;
  byId("find", HTMLButtonElement).onclick = findEvents;
  slider.oninput = () => go(slider.valueAsNumber);
  playButton.onclick = () => {
    if (!isPlaying && !status.live && now >= recording()[1]) go(recording()[0]);
    play(!isPlaying);
  };
  try {
    const { TrafficMap } = await import("./map.js");
    const drawn = new TrafficMap(
      () => status.crs === "local",
      (name) => choose(answer?.rows.findIndex((row) => row.includes(name)) ?? -1),
    );
    await drawn.loaded;
    drawn.drawRows(await roads(recording()[1]));
    map = drawn;
  } catch (error) {
    byId("map", HTMLElement).replaceChildren(
      make("p", {}, `There is no map, which needs WebGL and a build with MapLibre: ${error}`),
    );
  }
  query = editor.text.value;
  const [first, last] = recording();
  await go(Number(api.options.get("at") ?? (status.live ? last : await busiest(first, last))));
  play(status.live);
  let before = performance.now();
  setInterval(() => {
    const elapsed = (performance.now() - before) / 1000;
    before = performance.now();
    if (isPlaying && now < recording()[1]) go(now + elapsed);
    else if (!status.live) play(false);
  }, FRAME_MS);
  setInterval(() => follow().catch(tell), STATUS_MS);
}

start().catch(tell);
