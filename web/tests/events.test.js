// Patterns, their events and their proofs.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cells,
  downloaded,
  eventually,
  file,
  onMap,
  open,
  option,
  run,
  says,
  serve,
  setTime,
  type,
  visit,
} from "./harness.js";

const RUNNER = "runner crossed the stop line of i1_east_in at 00:00:29.3, at 59 km/h, 1.3 s into red";
/** It takes minutes, in little memory. */
const SLOW =
  "q(count(*)) : pos(v, p)[line, all], pos(w, _)[all] @ t, distance(buffer(p, 1 + (t - now()) / 1000), p) > 9";

test("a pattern lists its events, and a click goes to one and proves it in words", async (context) => {
  const page = await open(context, ["demo"]);
  await page.selectOption("#patterns", "red-light-violation");
  await eventually(() => cells(page), [["00:00:29.3", "runner", "i1_east_in", "59.4", "1.255"]]);
  await page.click("#play");
  await page.click("#rows tbody tr");
  await says(page, ".claim", RUNNER);
  assert.deepEqual([await page.textContent("#play"), await page.inputValue("#clock")], ["Play", "00:00:29.3"]);
  await page.locator("#spot").waitFor();
  assert.ok(Number(await page.getAttribute("#map", "data-evidence")) > 1);
  assert.equal(await page.isVisible(".tree"), false);
  await page.click("text=Rules and facts");
  await says(page, ".tree", /ranRed\(runner, i1_east_in, 59.4, 1.255\) @ 00:00:29.254545/);

  await page.click("#close-proof");
  await setTime(page, "100");
  await page.click("#marks");
  await says(page, ".claim", RUNNER);
});

test("parameters are fields, and the address brings a view back", async (context) => {
  const page = await open(context, ["demo"], "#pattern=speeding&at=00:00:31");
  await says(page, "#rows", /runner/);
  assert.equal(await page.inputValue("#clock"), "00:00:31.0");
  await page.fill("[name=tolerance]", "20km/h");
  await page.press("[name=tolerance]", "Enter");
  await says(page, "#message", /^No items/);
  assert.deepEqual(
    ["pattern", "set", "at"].map((name) => option(page, name)),
    ["speeding", "tolerance=20km/h", "31"],
  );
  await page.reload();
  await says(page, "#message", /^No items/);
  assert.equal(await page.inputValue("[name=tolerance]"), "20km/h");

  await run(page, "q(v) : Bus(v)");
  await eventually(() => option(page, "query"), "q(v) : Bus(v)");
  await page.goBack();
  await eventually(() => page.inputValue("#patterns"), "speeding");
  await page.evaluate(() => location.assign("#pattern=red-light-violation&view=instant&at=32"));
  await says(page, "#message", "1 row at 00:00:32.0.");
  await page.evaluate(() => location.assign("#pattern=speding&at=noon"));
  await says(page, "#message", /did you mean `speeding`/);
  await says(page, "#notice-text", /"noon" in the address is not a time/);
});

test("every row of every pattern has a proof, and each event one in words", async (context) => {
  const line = {
    type: "LineString",
    coordinates: [
      [-50, -20],
      [-50, 20],
    ],
  };
  const area = {
    type: "Polygon",
    coordinates: [
      [
        [-20, -20],
        [20, -20],
        [20, 20],
        [-20, 20],
        [-20, -20],
      ],
    ],
  };
  const features = [line, area].map((geometry) => ({ type: "Feature", geometry }));
  const gates = file("demo.geojson", JSON.stringify({ type: "FeatureCollection", features }));
  const { address } = await serve(context, ["serve", "--data", "demo", "--gates", gates, "--crs", "local"]);
  const post = async (route, parameters) => {
    const reply = await fetch(`${address}api/${route}?${new URLSearchParams(parameters)}`, { method: "POST" });
    assert.equal(reply.status, 200, `${JSON.stringify(parameters)}: ${await reply.clone().text()}`);
    return reply.json();
  };
  let proved = 0;
  const prove = async ({ name: pattern }) => {
    for (const row of (await post("query", { pattern, at: 72 })).rows) {
      await post("why", { pattern, at: 72, row: JSON.stringify(row) });
      proved++;
    }
    for (const row of pattern.startsWith("papers/") ? [] : (await post("events", { pattern })).rows) {
      const { sentences } = await post("why", {
        pattern,
        events: true,
        from: row[0],
        to: row[0],
        row: JSON.stringify(row),
      });
      assert.doesNotMatch(sentences[0], /something|None|[{}]/, pattern);
      proved++;
    }
  };
  const { patterns } = await (await fetch(`${address}api/vocabulary`)).json();
  await Promise.all(patterns.map(prove));
  context.diagnostic(`${proved} rows`);
  assert.ok(proved > 500, `${proved}`);
});

test("a click during play pauses and proves, and a late proof is dropped", async (context) => {
  const page = await open(context, ["demo"], "#pattern=junction-delay&view=instant&at=72");
  await page.click("#rows td >> text=I1");
  await says(page, ".claim", /went through I1/);

  await run(page, "q(v, s) : speed(v, s)[avg, 5s]");
  await says(page, "#rows th", "v");
  await page.click("#play");
  await eventually(async () => (await page.inputValue("#clock")) > "00:01:13", true);
  const box = await page.locator("#rows").boundingBox();
  await page.mouse.click(box.x + 20, box.y + 40, { delay: 400 });
  await says(page, ".tree", /^At 00:01:/);
  assert.equal(await page.textContent("#play"), "Play");

  const held = new Promise((resolve) => page.route("**/api/why?*", resolve));
  await page.waitForTimeout(200);
  await page.click("#rows tbody tr:nth-child(2)");
  const late = await held;
  await page.selectOption("#patterns", "speeding");
  await says(page, "#rows", /runner/);
  await late.continue().catch(() => {});
  await page.waitForTimeout(500);
  assert.equal(await page.isVisible("#proof"), false);
});

test("a dated day has all its violations, in the clock times of its zone", async (context) => {
  // From 2026-03-28 12:00 in Berlin, across the change to summer time.
  const start = 1774695600;
  const runs = Array.from({ length: 12 }, (_, run) => start + 7207 * run + 60);
  const facts = [
    "crs local",
    "LaneIn(west)",
    "hasGeo(west, POLYGON((-100 -2, 0 -2, 0 2, -100 2, -100 -2)))",
    "centreLine(west, LINESTRING(-100 0, 0 0))",
    "stopLine(west, LINESTRING(0 -2, 0 2))",
    "isManaged(west, signal)",
    `hasState(signal, Go) @ ${start}`,
    `hasState(signal, Go) @ ${start + 86_400}`,
    ...runs.flatMap((time, run) => [
      `Car(car${run})`,
      `hasState(signal, Stop) @ ${time - 2}`,
      `hasState(signal, Go) @ ${time + 20}`,
      ...[-4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((step) => [
        `pos(car${run}, POINT(${10 * step - 5} 0)) @ ${time + step}`,
        `speed(car${run}, 36) @ ${time + step}`,
      ]),
    ]),
  ];
  const page = await open(context, [file("day.facts", facts)], "#pattern=red-light-violation", [
    "--tz",
    "Europe/Berlin",
  ]);
  await says(page, "#message", "12 rows in the whole recording.");
  await page.click("#rows tbody tr:last-child");
  await says(
    page,
    ".claim",
    "car11 crossed the stop line of west at 2026-03-29 11:02:17.5, at 36 km/h, 2.5 s into red",
  );
  assert.equal(await page.inputValue("#clock"), "2026-03-29 11:02:17.5");
  await page.click("text=Rules and facts");
  await says(page, ".tree", /speed\(car11, 36\) @ 2026-03-29 11:02:17/);
  assert.doesNotMatch(await page.textContent(".tree"), /17747\d{5}/);
  await setTime(page, "2026-03-28 12:00");
  await setTime(page, "12:01");
  await eventually(() => option(page, "at"), String(start + 60));
  await eventually(() => onMap(page), ["car0"]);
  await setTime(page, "2026-03-29 03:30");
  await eventually(() => option(page, "at"), String(start + 14.5 * 3600));
});

test("the whole recording is searched with the query as it has been edited", async (context) => {
  const page = await open(context, ["demo"]);
  await type(page, "q(v, s) : speed(v, s)[last, 1s], s > 55");
  await page.check("[value=events]");
  await says(page, "#message", "1 row in the whole recording, from a look at each second.");
  await page.click("#rows td >> text=runner");
  await says(page, ".tree", /q\(runner, 59.4\)/);
});

test("a slow query shows that it is busy, can be cancelled, and holds up no other", async (context) => {
  const page = await open(context, ["demo"], "#at=120");
  await says(page, "#rows th", "vehicle");
  await run(page, SLOW);
  await page.locator("#cancel").waitFor();
  assert.equal(await page.isVisible("#rows"), false);
  await page.click("#cancel");
  await says(page, "#message", "Cancelled.");
  await page.click("#run");
  await page.locator("#cancel").waitFor();
  await run(page, "q(v) : Bus(v)");
  await says(page, "#rows td", "bus1");
});

test("a long answer has pages, an order, labelled bars and downloads", async (context) => {
  const facts = Array.from({ length: 3340 }, (_, index) => [
    `speed(v${index}, ${index}) @ 1`,
    `pos(v${index}, POINT(${index} 0)) @ 1`,
  ]);
  const page = await open(context, [file("many.facts", ["crs local", ...facts.flat()])]);
  await run(page, "q(v, kmh) : speed(v, kmh)[1s]");
  await says(page, "#page", "1–100 of 3,340");
  await page.click("#rows th >> text=kmh");
  await page.click("#rows th >> text=kmh");
  await page.click("#next");
  assert.deepEqual([await page.textContent("#page"), (await cells(page))[0]], ["101–200 of 3,340", ["v3239", "3239"]]);
  assert.deepEqual(await page.locator("#chart button:first-of-type span").allTextContents(), ["v3339", "", "3339"]);

  const get = (format) => downloaded(page, () => page.click(`#downloads [value=${format}]`));
  const lines = String((await get("csv")).bytes)
    .trim()
    .split(/\r?\n/);
  assert.deepEqual([lines.length, ...lines.slice(0, 2)], [3341, "v,kmh", "v3339,3339"]);
  const [first] = JSON.parse((await get("geojson")).bytes).features;
  assert.deepEqual([first.properties, first.geometry.coordinates], [{ v: "v3339", kmh: 3339 }, [3339, 0]]);
  const { name, bytes } = await get("xlsx");
  assert.deepEqual([name, bytes.includes("xl/worksheets/sheet1.xml")], ["q.xlsx", true]);
});

test("markup in a name stays text, on the globe and behind a token", async (context) => {
  const name = "<img src=x onerror=alert(1)>";
  const { address } = await serve(context, ["serve", "--token", "sesame", "--idle", "100ms", "--lateness", "0s"]);
  const body = [`Car("${name}")`, `speed("${name}", 30) @ 5`, `pos("${name}", POINT(10.5 52.3)) @ 5`].join("\n");
  const reply = await fetch(`${address}api/facts`, {
    method: "POST",
    body,
    headers: { Authorization: "Bearer sesame" },
  });
  assert.equal(reply.status, 200);
  const page = await visit(context, address);
  await says(page, "#feed", /needs its token/);
  await page.evaluate(() => location.assign("#token=sesame"));
  await page.click("#rows td");
  await says(page, ".claim", `${name} averaged 30 km/h in the five seconds up to 00:00:05`);
  assert.deepEqual([await page.textContent("#rows td"), await page.textContent(".label")], [name, name]);
  assert.equal(await page.locator("img").count(), 0);
});
