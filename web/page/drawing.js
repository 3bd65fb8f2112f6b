// Gates and zones on the map: drawing them, and moving their points, by pointer or by keys.

import { make } from "./dom.js";
import { change, finishSketch } from "./gates.js";
import { bearing, between, feature, fromMap, toMap } from "./geometry.js";
import * as maplibre from "./maplibre/maplibre-gl.mjs";
import { state, update, watch } from "./state.js";

/** @import {Gate} from "./gate-file.js" */
/** @import {Feature, Point} from "./geometry.js" */

/** Pixels: within this a click is on a point that is there already, and an arrow key moves a point this far. */
const STEP = 8;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

/**
 * @param {Gate} gate
 * @returns {Feature[]}
 */
function shapeOf({ name, isZone, points }) {
  const line = points.map(toMap);
  if (line.length < 2) return line.flatMap((coordinates) => feature({ type: "Point", coordinates }));
  if (isZone && line.length > 2) return feature({ type: "Polygon", coordinates: [[...line, line[0]]] }, name, "Zone");
  return feature({ type: "LineString", coordinates: line }, name, "Gate");
}

/**
 * Its name, and for a gate an arrow that points forward: from its right to its left.
 * @param {Gate} gate
 */
function signsOf({ name, isZone, points }) {
  const [first, second] = points.map(toMap);
  const label = new maplibre.Marker({
    element: make("span", { className: "gate-name" }, name),
    anchor: "bottom",
    offset: [0, -10],
  });
  const arrow = new maplibre.Marker({
    element: make("span", { className: "arrow" }),
    rotation: bearing(first, second) - 90,
    rotationAlignment: "map",
  });
  return [label.setLngLat(first), ...(isZone ? [] : [arrow.setLngLat(between(first, second, 0.5))])];
}

/**
 * @param {maplibre.Map} map
 * @param {Gate} gate
 * @param {number} index
 * @param {(gate: Gate) => void} preview
 */
function handle(map, gate, index, preview) {
  const element = make("button", { className: "handle", id: `handle-${state.gates.indexOf(gate)}-${index}` });
  const marker = new maplibre.Marker({ element, draggable: true }).setLngLat(toMap(gate.points[index]));
  const moved = (/** @type {maplibre.LngLat} */ to) => ({ points: gate.points.with(index, fromMap(to)) });
  element.ariaLabel = `Point ${index + 1} of ${gate.name}; the arrow keys move it`;
  element.addEventListener(
    "keydown",
    (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      const { x, y } = map.project(marker.getLngLat());
      change(gate, moved(map.unproject([x + step[0], y + step[1]])));
    },
    { capture: true },
  );
  marker.on("drag", () => preview({ ...gate, ...moved(marker.getLngLat()) }));
  marker.on("dragend", () => change(gate, moved(marker.getLngLat())));
  return marker;
}

/**
 * @param {maplibre.Map} map
 * @param {maplibre.LngLat} place
 */
function addPoint(map, place) {
  const { sketch } = state;
  if (!sketch) return;
  if (sketch.points.some((point) => map.project(toMap(point)).dist(map.project(place)) < STEP)) return finishSketch();
  update({ sketch: { ...sketch, points: [...sketch.points, fromMap(place)] } });
  if (!sketch.isZone) finishSketch();
}

/**
 * @param {maplibre.Map} map
 * @param {(features: Feature[]) => void} draw
 */
export function setUp(map, draw) {
  const drawAll = (/** @type {Gate[]} */ gates) =>
    draw([
      ...(state.roads ?? []).filter(({ properties }) => ["Gate", "Zone"].includes(properties.kind)),
      ...gates.flatMap(shapeOf),
    ]);
  // Until the roads are there, it is not known what the coordinates mean.
  const placed = () => (state.roads ? state.gates : []);
  /** @type {maplibre.Marker[]} */
  let markers = [];
  watch(["gates", "roads", "sketch"], () => drawAll([...placed(), ...(state.sketch ? [state.sketch] : [])]));
  watch(["gates", "roads", "tab"], () => {
    const focused = document.activeElement?.id;
    const handles = (/** @type {Gate} */ gate) =>
      gate.points.map((_, index) =>
        handle(map, gate, index, (moved) => drawAll(placed().map((own) => (own === gate ? moved : own)))),
      );
    for (const marker of markers) marker.remove();
    markers = placed().flatMap((gate) => [...signsOf(gate), ...(state.tab === "gates" ? handles(gate) : [])]);
    for (const marker of markers) marker.addTo(map);
    if (focused?.startsWith("handle-")) document.getElementById(focused)?.focus();
  });
  watch(["sketch"], () => {
    map.getContainer().classList.toggle("sketching", Boolean(state.sketch));
    if (state.sketch?.points.length === 0) map.getCanvas().focus();
    if (state.sketch) map.doubleClickZoom.disable();
    // The second half of a double click that ends a zone must not zoom.
    else setTimeout(() => state.sketch || map.doubleClickZoom.enable(), 500);
  });
  map.on("click", ({ lngLat }) => addPoint(map, lngLat));
  map.on("mousemove", ({ lngLat }) => {
    const { sketch } = state;
    if (sketch?.points.length) drawAll([...placed(), { ...sketch, points: [...sketch.points, fromMap(lngLat)] }]);
  });
  map.getCanvas().addEventListener("keydown", ({ key }) => {
    if (key === "Enter") addPoint(map, map.getCenter());
    if (key === "Escape") update({ sketch: undefined });
  });
}
