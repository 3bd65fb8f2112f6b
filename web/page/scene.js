// The roads, and what is on them at an instant, asked for with ordinary queries.

import { ask, extended, ofDataset } from "./api.js";
import { bearing, between, feature, parse, vertices } from "./geometry.js";
import { state, update, watch } from "./state.js";
import { newest } from "./timeline.js";

/** @import {Cell} from "./api.js" */
/** @import {Feature, Point} from "./geometry.js" */
/** @typedef {Feature[]} Roads */
/** @typedef {{name: string, kind: string, at: Point, heading?: number, kmh?: number, length?: number, width?: number, trail?: GeoJSON.Geometry}} RoadUser */
/** @typedef {{time: number, users: RoadUser[], signals: Map<string, string>}} Scene */

/** Seconds between two reports, across which a road user is still drawn. */
const LONGEST_STEP = 30;
/** How often a live map is looked at for changes. */
const ROADS_MS = 2000;
/** Where there is no map, this many tracks show where the roads are. */
const TRACKS = 400;
/** The more specific comes first. */
const CLASSES = ["Bus", "Tram", "Van", "Truck", "Motorcycle", "Car", "Bicycle", "Pedestrian"];
/** A lane shows the first of these that one of its signals has. A dark signal counts for nothing. */
const STATES = ["Go", "Caution", "Stop"];
const AREAS = [
  "Building",
  "Intersection",
  "Connector",
  "Sidewalk",
  "BikeLane",
  "TramTrack",
  "Crossing",
  "Gate",
  "Zone",
];

/** Each gives `x` and its geometry `a`. */
const ROAD_RULES = [
  ...AREAS.map((kind) => [kind, `${kind}(x), hasGeo(x, a)`]),
  ["Lane", "Lane(x), hasGeo(x, a), not Connector(x)"],
  ["Lane", "centreLine(x, a), not hasGeo(x, _)"],
  ["Stop line", "stopLine(x, a)"],
];
/** Each gives `x` and a value `a`, and some a time `b`. */
const SCENE_RULES = [
  ["before", `pos(x, a)[last, ${LONGEST_STEP}s] @ i, b = end(i)`],
  ["after", `pos(x, a)[first, -${LONGEST_STEP}s] @ i, b = start(i)`],
  ["step", `pos(x, n)[count, ${LONGEST_STEP}s] @ i, a = duration(i) / (n - 1)`],
  ["trail", "pos(x, a)[line, 4s]"],
  ["heading", `heading(x, a)[last, ${LONGEST_STEP}s]`],
  ["kmh", `speed(x, a)[last, ${LONGEST_STEP}s]`],
  ["length", `pos(x, _)[${LONGEST_STEP}s], vehicleLength(x, a)`],
  ["width", `pos(x, _)[${LONGEST_STEP}s], vehicleWidth(x, a)`],
  ["signal", "isManaged(x, g), hasState(g, a)[0s, hold 10min]"],
  ...CLASSES.map((kind) => [kind, `pos(x, _)[${LONGEST_STEP}s], ${kind}(x), a = true`]),
];

/**
 * Whether the ontology has all the names in a body.
 * @param {string} body
 */
function isKnown(body) {
  const { classes = {}, properties = {}, built_ins = [] } = state.vocabulary ?? {};
  return (body.match(/\w+(?=\()/g) ?? []).every(
    (word) => word in classes || word in properties || built_ins.includes(word),
  );
}

/**
 * @param {string} body
 * @param {Record<string, string | number>} parameters
 */
const rowsOf = async (body, parameters) =>
  (await ask(extended({ route: "query", parameters: ofDataset(), body }, parameters))).rows;

/**
 * One query with the rows of all those rules that can be asked. Each row begins with the number of its rule.
 * @param {string[][]} rules
 */
function union(rules) {
  const rule = (/** @type {string[]} */ [, body], /** @type {number} */ index) =>
    isKnown(body) ? `part(${index}, x, a, ${body.includes("b =") ? "b" : 0}) : ${body}\n` : "";
  return rules.map(rule).join("");
}

/**
 * @param {string[][]} rules
 * @param {number} at
 * @returns {Promise<{part: string, name: string, value: Cell, time: number}[]>}
 */
async function askAll(rules, at) {
  const rows = union(rules) ? await rowsOf(union(rules), { at }) : [];
  return rows.map(([rule, name, value, time]) => ({
    part: rules[Number(rule)][0],
    name: String(name),
    value,
    time: Number(time),
  }));
}

/**
 * Where a road user is, between its reports. One whose track has ended is nowhere, and neither is one in a gap of it.
 * @param {Record<string, {value: Cell, time: number} | undefined>} parts
 * @param {number} now
 * @returns {{at: Point, toward?: Point} | undefined}
 */
function locate({ before, after, step }, now) {
  const [[at], [toward]] = [vertices(parse(before?.value)), vertices(parse(after?.value))];
  if (!before || !at) return undefined;
  const usual = step && Number(step.value);
  if (after && toward && after.time > before.time) {
    const gap = after.time - before.time;
    return gap <= Math.max(2, 2.5 * (usual ?? gap))
      ? { at: between(at, toward, (now - before.time) / gap), toward }
      : undefined;
  }
  // At the end of the data, the next report may just not be due yet.
  const patience = usual === undefined ? 12 : 1.5 * usual + (state.status?.live ? 1 : 0);
  return now - before.time < (usual ? 0.001 : 1) || newest() - before.time <= patience ? { at } : undefined;
}

/**
 * @param {number} time
 * @returns {Promise<Scene>}
 */
async function sceneAt(time) {
  /** @type {Scene} */
  const scene = { time, users: [], signals: new Map() };
  for (const [name, rows] of Map.groupBy(await askAll(SCENE_RULES, time), (row) => row.name)) {
    const shown = STATES.find((wanted) => rows.some(({ part, value }) => part === "signal" && value === wanted));
    if (shown) scene.signals.set(name, shown);
    const parts = Object.fromEntries(rows.map((row) => [row.part, row]));
    const { at, toward } = locate(parts, time) ?? {};
    if (!at) continue;
    const [heading, kmh, length, width] = ["heading", "kmh", "length", "width"].map((part) =>
      typeof parts[part]?.value === "number" ? parts[part].value : undefined,
    );
    const trail = parse(parts.trail?.value);
    const way = toward && String(toward) !== String(at) ? [at, toward] : vertices(trail).slice(-2);
    const course = way.length === 2 ? bearing(way[0], way[1]) : undefined;
    const kind = CLASSES.find((kind) => kind in parts) ?? "Road user";
    scene.users.push({ name, kind, at, heading: heading ?? course, kmh, length, width, trail });
  }
  return scene;
}

/** Of some instants across the recording, the one with the most road users. */
export async function busiest() {
  const { first, last } = state.status ?? {};
  if (!isKnown("pos(")) return undefined;
  const every = `${Math.ceil(((last ?? 0) - (first ?? 0)) / 20) || 1}s`;
  const [row] = await rowsOf("q(count(v)) : pos(v, _)[2s]", { every, sort: "-count(v)", limit: 1 });
  return row && Number(row[0]);
}

/** What tells one live map from the next. */
let signature = "";

async function loadRoads() {
  const { vocabulary, status, time } = state;
  if (!vocabulary || !status) return;
  const summary = `${union(ROAD_RULES)}size(count(*), sum(metres)) : part(kind, x, a, _), metres = length(a)`;
  const size = status.live && union(ROAD_RULES) ? String(await rowsOf(summary, { at: newest() })) : "";
  const isMapped = state.roads?.some(({ properties }) => properties.kind === "Lane");
  if (state.roads && size === signature && (isMapped || !status.live)) return;
  const roads = (await askAll(ROAD_RULES, newest())).flatMap(({ part, name, value }) =>
    feature(parse(value), name, part),
  );
  if (!roads.some(({ properties }) => properties.kind === "Lane") && isKnown("pos(")) {
    const at = status.live ? newest() : Math.min(newest(), (time ?? status.first ?? 0) + 300);
    const tracks = await rowsOf("q(v, path) : pos(v, path)[line, 10min, every 500ms]", { at, limit: TRACKS });
    roads.push(...tracks.flatMap(([, path]) => feature(parse(path), "", "Track")));
  }
  signature = size;
  if (vocabulary === state.vocabulary) update({ roads });
}

let isAsking = false;

/** One request is under way at a time, and the newest wish follows it. */
async function loadScene() {
  const { time, vocabulary, status } = state;
  if (isAsking || time === undefined || !vocabulary) return;
  isAsking = true;
  const scene = await sceneAt(time).catch(tell);
  isAsking = false;
  if (scene && vocabulary === state.vocabulary) update({ scene });
  if (time !== state.time || vocabulary !== state.vocabulary || status?.last !== state.status?.last) loadScene();
}

/** @param {Error} error */
function tell(error) {
  // An outage has its own sign.
  if ("status" in error && error.status === 400) update({ notice: `The map cannot be drawn: ${error.message}` });
}

export function setUp() {
  watch(["vocabulary"], () => {
    update({ roads: undefined, scene: undefined });
    loadRoads().catch(tell);
  });
  watch(["time", "vocabulary"], loadScene);
  const again = () => setTimeout(() => (state.status?.live ? loadRoads().catch(tell).then(again) : again()), ROADS_MS);
  again();
}
