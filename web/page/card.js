// The card that tells what the pointer is on, and the click that chooses a road user's row.

import { element, make } from "./dom.js";
import { choose } from "./proof.js";
import { hasEvents } from "./query.js";
import { state, watch } from "./state.js";

/** @import {Map as TrafficMap, Point} from "./maplibre/maplibre-gl.mjs" */

/** Pixels around the pointer, within which a road user is hit. */
const REACH = 5;
/** @type {Record<string, string>} */
const WORDS = { BikeLane: "Bike lane", TramTrack: "Tram track", Stop: "red", Caution: "amber", Go: "green" };

/**
 * @param {TrafficMap} map
 * @param {Point} pointer
 */
function featureAt(map, { x, y }) {
  const near = map.queryRenderedFeatures([
    [x - REACH, y - REACH],
    [x + REACH, y + REACH],
  ]);
  const named = [...near.filter(({ source }) => source === "users"), ...map.queryRenderedFeatures([x, y]), ...near];
  return named.find(({ source, properties }) => properties.name && source !== "found");
}

/** @param {{source: string, properties: Record<string, string>}} feature */
function linesAbout({ source, properties: { name, kind } }) {
  const user = source === "users" ? state.scene?.users.find((user) => user.name === name) : undefined;
  const signal = state.scene?.signals.get(name);
  return [
    user?.kind ?? WORDS[kind] ?? kind,
    user?.kmh === undefined ? "" : `${user.kmh.toFixed(0)} km/h`,
    user?.heading === undefined ? "" : `heading ${user.heading.toFixed(0)}°`,
    user?.length === undefined ? "" : `${user.length.toFixed(1)} m long`,
    signal ? `signal: ${WORDS[signal]}` : "",
  ].filter(Boolean);
}

/**
 * Of the rows that name it, the nearest in time.
 * @param {string} name
 */
function chooseRowOf(name) {
  const { answer, time = 0 } = state;
  const rows = answer?.rows.filter((row) => row.includes(name)) ?? [];
  if (answer && hasEvents(answer)) rows.sort((a, b) => Math.abs(Number(a[0]) - time) - Math.abs(Number(b[0]) - time));
  if (rows.length && state.tab === "events") choose(rows[0]);
}

/** @param {TrafficMap} map */
export function setUp(map) {
  const card = element("card");
  /** @type {Point | undefined} */
  let pointer;
  const show = () => {
    const found = pointer && !state.sketch ? featureAt(map, pointer) : undefined;
    card.hidden = !found;
    if (!found || !pointer) return;
    card.replaceChildren(
      make("b", {}, found.properties.name),
      ...linesAbout(found).map((line) => make("span", {}, line)),
    );
    const { clientWidth, clientHeight } = map.getContainer();
    card.style.left = `${Math.min(pointer.x + 14, clientWidth - card.offsetWidth)}px`;
    card.style.top = `${Math.min(pointer.y + 14, clientHeight - card.offsetHeight)}px`;
  };
  for (const type of /** @type {const} */ (["mousemove", "click", "mouseout"])) {
    map.on(type, (event) => {
      pointer = type === "mouseout" ? undefined : event.point;
      show();
    });
  }
  map.on("click", (event) => {
    const found = featureAt(map, event.point);
    if (found?.source === "users") chooseRowOf(found.properties.name);
  });
  map.on("idle", show);
  watch(["scene"], show);
}
