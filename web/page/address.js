// Keeps the address and the state in step, so that a view can be reloaded, bookmarked and sent on.

import { addressOptions } from "./api.js";
import { parseTime } from "./clock.js";
import { fromGeoJson, toGeoJson } from "./gate-file.js";
import { busiest } from "./scene.js";
import { state, unlessSame, update, watch } from "./state.js";
import { goTo } from "./timeline.js";

/** Browsers allow only so many changes of the address in a second. */
const PAUSE_MS = 400;
const TABS = ["data", "events", "gates", "study"];
/** The options that are not part of the state. */
const KEPT = ["token", "tiles", "credit"];
const FIRST_QUERY = `# Ctrl-Enter runs a query, and Tab completes a name.
speeds(vehicle, kmh) :
    Vehicle(vehicle), speed(vehicle, kmh)[avg, 5s]
    says "{vehicle} averaged {kmh} km/h in the five seconds up to {now}"
`;

/** The address's time, until there is data to find it in. */
let wantedTime = addressOptions().get("at");

function read() {
  const options = addressOptions();
  const assignments = options.getAll("set").map((text) => [text.split("=")[0], text.slice(text.indexOf("=") + 1)]);
  update({
    notice: "",
    tab: TABS.find((tab) => tab === options.get("tab")) ?? "events",
    dataset: options.get("dataset") ?? "",
    pattern: options.get("pattern") ?? "",
    text: options.get("query") ?? FIRST_QUERY,
    values: unlessSame("values", Object.fromEntries(assignments)),
    view: options.get("view") ?? "",
  });
  try {
    update({ gates: unlessSame("gates", fromGeoJson(options.get("gates") ?? '{"features": []}').gates) });
  } catch {
    update({ notice: "The gates in the address cannot be read." });
  }
  wantedTime = options.get("at");
}

/** Goes to the address's time, or else to where there is most to see. */
async function settleTime() {
  const { status, vocabulary } = state;
  if (!vocabulary || status?.first == null || (state.time !== undefined && wantedTime === null)) return;
  const typed = wantedTime === "live" ? null : wantedTime;
  const time = typed === null ? undefined : parseTime(typed, status.first);
  wantedTime = null;
  if (typed !== null && time === undefined) {
    update({ notice: `"${typed}" in the address is not a time. Write seconds, 08:30:15 or 2026-05-01T08:30:15.` });
  }
  if (time !== undefined) goTo(time);
  else if (status.live) update({ isFollowing: true });
  else {
    const found = await busiest().catch(() => undefined);
    if (state.time === undefined && state.vocabulary === vocabulary) goTo(found ?? status.first);
  }
}

function write() {
  const old = addressOptions();
  const options = new URLSearchParams(state.pattern ? { pattern: state.pattern } : {});
  if (!state.pattern && state.text !== FIRST_QUERY) options.set("query", state.text);
  for (const [name, value] of Object.entries(state.values)) options.append("set", `${name}=${value}`);
  const others = {
    at: wantedTime ?? (state.isFollowing ? "live" : state.time?.toString()),
    view: state.view,
    tab: state.tab === "events" ? "" : state.tab,
    dataset: state.dataset,
    gates: state.gates.length ? toGeoJson(state.gates) : "",
    ...Object.fromEntries(KEPT.map((name) => [name, old.get(name)])),
  };
  for (const [name, value] of Object.entries(others)) if (value) options.set(name, value);
  // Back leads to the query before, and not through each instant.
  const isNewQuery = ["pattern", "query"].some((name) => options.get(name) !== old.get(name));
  history[isNewQuery ? "pushState" : "replaceState"](null, "", `#${options}`);
}

export function setUp() {
  read();
  addEventListener("hashchange", () => {
    const before = state.dataset;
    read();
    if (state.dataset === before) settleTime();
  });
  watch(["vocabulary"], settleTime);
  watch(["pattern", "text", "values", "view", "tab", "dataset", "gates", "isPlaying", "isFollowing"], write);
  /** @type {number | undefined} */
  let timer;
  watch(["time"], () => {
    if (timer) return;
    timer = setTimeout(() => {
      timer = undefined;
      write();
    }, PAUSE_MS);
  });
}
