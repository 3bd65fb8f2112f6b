// What the map shows, and the controls of time.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cardAt, eventually, file, onMap, open, option, run, setTime, spotOnMap } from "./harness.js";

/** The map of these is centred on 0,0, at about 6.7 px a metre. */
const STREET = [
  "crs local",
  "Lane(main)",
  "hasGeo(main, POLYGON((-50 -3, 50 -3, 50 3, -50 3, -50 -3)))",
  "BikeLane(path)",
  "hasGeo(path, LINESTRING(-50 10, 50 10))",
  "Crossing(zebra)",
  "hasGeo(zebra, POLYGON((-3 -10, 3 -10, 3 -5, -3 -5, -3 -10)))",
];

test("pointing tells of road users, lanes, crossings and bike lanes, and a dark signal shows nothing", async (context) => {
  const facts = [
    ...STREET,
    "isManaged(main, ahead)",
    "isManaged(main, arrow)",
    "hasState(ahead, Stop) @ 0",
    "hasState(arrow, Caution) @ 0",
    "hasState(arrow, Dark) @ 3",
    "Bus(bus)",
    ...[0, 10].flatMap((time) => [`pos(bus, POINT(${time} 0)) @ ${time}`, `speed(bus, 4) @ ${time}`]),
  ];
  const page = await open(context, [file("street.facts", facts)], "#at=1");
  await cardAt(page, 200, 0, "main; Lane; signal: amber");
  await setTime(page, "5");
  await cardAt(page, 200, 0, "main; Lane; signal: red");
  // The bus's front is at 5 m, and its body reaches 12 m back.
  await cardAt(page, -35, 0, "bus; Bus; 4 km/h; heading 90°");
  await cardAt(page, 0, 50, "zebra; Crossing");
  await cardAt(page, 100, -67, "path; Bike lane");

  await page.mouse.move(...(await spotOnMap(page, 0, 200)));
  await page.mouse.down();
  await page.mouse.move(...(await spotOnMap(page, 0, -100)), { steps: 3 });
  await page.mouse.up();
  await cardAt(page, 0, 50, "");
  await page.click("#fit");
  await cardAt(page, 0, 50, "zebra; Crossing");
});

test("a track's dot goes with its last report, and a sparse one stays between its reports", async (context) => {
  const facts = [
    ...STREET,
    ...[0, 10, 20, 30].map((time) => `pos(bus, POINT(${time} 1)) @ ${time}`),
    ...Array.from({ length: 51 }, (_, step) => `pos(car, POINT(${step} -1)) @ ${step / 10}`),
  ];
  const page = await open(context, [file("sparse.facts", facts)], "#at=4.95");
  await eventually(() => onMap(page), ["bus", "car"]);
  for (const time of ["5.2", "4", "17", "4", "29.9"]) {
    await setTime(page, time);
    await eventually(() => onMap(page), time === "4" ? ["bus", "car"] : ["bus"]);
  }
});

test("a number in the answer does not mark the vehicle with that id", async (context) => {
  const facts = [...STREET, 'pos("7", POINT(0 0)) @ 1', "pos(other, POINT(20 0)) @ 1", "speed(other, 7) @ 1"];
  const page = await open(context, [file("seven.facts", facts)]);
  await run(page, "q(v, kmh) : speed(v, kmh)[1s]");
  await eventually(() => page.locator(".label").allTextContents(), ["other"]);
  await page.mouse.click(...(await spotOnMap(page, 134, 0)));
  await page.locator("#proof summary", { hasText: "q(other, 7)" }).waitFor();
});

test("time plays at the chosen speed, and the layout fits narrow screens", async (context) => {
  const page = await open(context, ["demo"], "#pattern=speeding&at=0");
  await page.selectOption("#speed", "60");
  await page.click("#play");
  await eventually(() => option(page, "at"), "120");
  assert.equal(await page.textContent("#play"), "Play");
  await setTime(page, "25:61");
  assert.match(await page.textContent("#notice-text"), /"25:61" is not a time/);
  for (const width of [400, 683, 761]) {
    await page.setViewportSize({ width, height: 800 });
    assert.ok((await page.locator("#time").boundingBox()).width > 350, `${width}`);
    for (const tab of ["data", "gates", "study", "events"]) {
      await page.click(`[aria-controls=${tab}]`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, tab);
    }
  }
});
