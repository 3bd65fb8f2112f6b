// Dropped files, drawn gates, and the study.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  cells,
  downloaded,
  eastbound,
  eventually,
  file,
  open,
  option,
  program,
  run,
  says,
  serve,
  spotOnMap,
} from "./harness.js";

const ROWS = eastbound(["car", "bus", "bicycle"]);
const TRACKS = ["time,id,type,x,y", ...ROWS];

async function drop(page, name, lines) {
  const dataTransfer = await page.evaluateHandle(
    ([name, text]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], name));
      return transfer;
    },
    [name, lines.join("\n")],
  );
  await page.dispatchEvent("h1", "drop", { dataTransfer });
}

test("it asks for files, and for the columns, units and coordinates that they leave open", async (context) => {
  const page = await open(context, []);
  await page.getByText("Drop your files here").waitFor();
  const rows = ROWS.map(([time, id, kind, x, y]) => [1000 * time, id, kind, 605_000 + x, 5_792_000 + y, 10].join(";"));
  await drop(page, "<b>zähler.csv", ["Zeit;Nr;Art;Ost;Nord;Tempo", ...rows]);
  await says(page, "#data-error", /^<b>zähler.csv: line 1: the table has no `time` and no `id`/);
  assert.deepEqual((await cells(page, "#columns"))[1], ["500", "v0", "car", "604955", "5792000", "10"]);
  for (const [meaning, title] of Object.entries({
    time: "Zeit",
    id: "Nr",
    type: "Art",
    x: "Ost",
    y: "Nord",
    speed: "Tempo",
  })) {
    await page.getByLabel(`Column of ${meaning}`, { exact: true }).selectOption(title);
  }
  await page.getByLabel("Unit of time").selectOption("ms");
  await page.fill("[name=crs]", "EPSG:32632");
  await page.click("text=Read again");
  await says(page, "#span", "From 00:00:00.0 to 00:00:30.0, on the globe.");
  await says(page, "#findings .warning", /Tempo.*m\/s/);
  await page.getByLabel("Unit of speed").selectOption("m/s");
  await page.click("text=Read again");
  await eventually(() => page.locator("#findings .warning").count(), 0);

  await drop(page, "makers.facts", ["vehicleMaker(v1, Setra)"]);
  await eventually(() => page.locator("#file-list span").allTextContents(), ["<b>zähler.csv", "makers.facts"]);
  await page.click("text=Find events");
  await run(page, "q(v, maker, kmh) : Bus(v), vehicleMaker(v, maker), speed(v, kmh)[max, all]");
  await page.fill("#time", "30");
  await eventually(() => cells(page), [["v1", "Setra", "36"]]);
  await eventually(() => option(page, "at"), "30");
  await page.reload();
  await eventually(() => cells(page), [["v1", "Setra", "36"]]);
});

test("dropped files stay apart from the server's data, and within its limits", async (context) => {
  const page = await open(context, ["demo"]);
  const post = (route, body) => fetch(new URL(`/api/${route}`, page.url()), { method: "POST", body });
  await drop(page, "tracks.csv", TRACKS);
  await says(page, "#span", /to 00:00:30.0/);
  assert.deepEqual((await (await post("query", "q(v) : Bicycle(v), pos(v, POINT(-50 0))")).json()).rows, []);
  const id = option(page, "dataset");
  assert.deepEqual((await (await post(`query?dataset=${id}`, "q(v) : Bicycle(v)")).json()).rows, [["v2"]]);
  await page.click("#close-files");
  await says(page, "#span", /to 00:02:00.0/);
  await eventually(async () => (await post(`query?dataset=${id}`, "q(v) : Bicycle(v)")).status, 410);

  const form = (name, ...parts) => {
    const body = new FormData();
    body.append("file", new File(parts, name));
    return body;
  };
  const swollen = await post("datasets", form("zeros.csv.gz", ...Array(513).fill(gzipSync(Buffer.alloc(1 << 20)))));
  assert.deepEqual([swollen.status, /512 MiB/.test(await swollen.text())], [413, true]);
  const secret = file("secret.ttl", "<urn:secret> a <http://www.w3.org/2002/07/owl#Ontology> .");
  const importing = await post(
    "datasets",
    form(secret.replace("secret.ttl", "a.ttl"), "<urn:a> <http://www.w3.org/2002/07/owl#imports> <urn:secret> ."),
  );
  assert.match((await importing.json()).warnings[0], /^a.ttl: the import <urn:secret> was not found/);

  const { address } = await serve(context, ["serve", "--read-only"]);
  assert.equal(
    (await fetch(`${address}api/datasets`, { method: "POST", body: form("tracks.csv", TRACKS.join("\n")) })).status,
    403,
  );
});

test("a read-only server's page takes no files", async (context) => {
  const page = await open(context, [], "", ["--read-only"]);
  await page.locator("#read-only").waitFor();
  await drop(page, "tracks.csv", TRACKS);
  await says(page, "#notice-text", "This server is read-only, so it takes no files.");
});

test("gates and zones are drawn, named, moved, counted, saved and studied", async (context) => {
  const tracks = file("gates.csv", TRACKS);
  const page = await open(context, [tracks], "#tab=gates", ["--read-only"]);
  const click = async (x, y) => page.mouse.click(...(await spotOnMap(page, x, y)));
  const totals = async () => (await cells(page, "#counts")).map((row) => row.slice(0, -3).join(" "));
  await page.click("#draw-gate");
  await click(-100, -40);
  await click(-100, 40);
  await eventually(totals, ["Gate 1 Forward 3", "Gate 1 Backward 0"]);
  await page.getByLabel("Name of gate 1").fill("=<i>West");
  await page.click("text=Flip");
  await eventually(totals, ["=<i>West Forward 0", "=<i>West Backward 3"]);

  await page.click("#draw-zone");
  for (const [x, y] of [
    [0, -50],
    [100, -50],
    [100, 50],
    [0, 50],
    [0, -50],
  ])
    await click(x, y);
  await eventually(totals, ["=<i>West Forward 0", "=<i>West Backward 3", "Zone 1 3"]);
  await page.getByLabel("Name of zone 2").fill("=<i>West");
  await page.keyboard.press("Enter");
  await says(page, "#notice-text", 'Something else is called "=<i>West".');
  await page.click("#dismiss");

  const { bytes } = await downloaded(page, () => page.click("#save-gates"));
  const saved = file("gates.geojson", bytes);
  const counted = execFileSync(program, [
    "events",
    "zone-counts",
    "--data",
    tracks,
    "--gates",
    saved,
    "--format",
    "csv",
  ]);
  assert.match(String(counted), /Zone 1,Bus,1,/);

  await page.click("[aria-controls=study]");
  const study = page.frameLocator("#study-page");
  await study.getByText("Stays in zones").waitFor();
  await study.getByRole("cell", { name: "=<i>West" }).first().waitFor();
  assert.ok((await downloaded(page, () => page.click("#study-xlsx"))).bytes.includes("xl/workbook.xml"));

  await page.click("[aria-controls=gates]");
  await page.locator("#handle-0-0").hover();
  await page.mouse.down();
  await page.mouse.move(...(await spotOnMap(page, -150, -30)), { steps: 4 });
  await page.mouse.up();
  // The gate no longer reaches the road.
  await eventually(async () => (await cells(page, "#counts"))[1], ["=<i>West", "Backward", "0"]);
  await page.click("text=Delete");
  await page.click("text=Delete");
  await page.setInputFiles("#gate-file", saved);
  await eventually(totals, ["=<i>West Forward 0", "=<i>West Backward 3", "Zone 1 3"]);
  await page.reload();
  await eventually(totals, ["=<i>West Forward 0", "=<i>West Backward 3", "Zone 1 3"]);
  assert.equal(await page.locator("#gates i, .gate-name i").count(), 0);
});
