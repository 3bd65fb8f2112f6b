// Starts the real program, and opens its page in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const program = process.env.WAYSIDE ?? "../target/debug/wayside";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
const folder = mkdtempSync(join(tmpdir(), "wayside-page-"));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Writes a file for this run, and gives its path. */
export function file(name, content) {
  writeFileSync(join(folder, name), Array.isArray(content) ? `${content.join("\n")}\n` : content);
  return join(folder, name);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function serve(context, flags, port = 0) {
  const server = spawn(program, [...flags, "--listen", `127.0.0.1:${port}`]);
  context.after(() => server.kill("SIGKILL"));
  const said = [];
  for await (const line of createInterface(server.stderr)) {
    const address = /listening on (http\S+)/.exec(line)?.[1];
    if (address) return { address, process: server, _: server.stderr.resume() };
    said.push(line);
  }
  assert.fail(said.join("\n"));
}

/** The test fails if the page throws, or asks another server for anything. */
export async function visit(context, address, width = 1280) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, reducedMotion: "reduce" });
  page.setDefaultTimeout(40_000);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(address).origin || trouble.push(request.url()),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  await page.goto(address);
  return page;
}

/** Waits for the map too, where there is data. */
export async function open(context, data, hash = "", flags = []) {
  const { address } = await serve(context, ["serve", ...data.flatMap((path) => ["--data", path]), ...flags]);
  const page = await visit(context, `${address}${hash}`);
  if (data.length) await page.locator("#map[data-names]:not([data-roads='0'])").waitFor();
  return page;
}

/** Waits until `read` gives what is expected, which may be a pattern. */
export async function eventually(read, expected) {
  const check = (value) =>
    expected instanceof RegExp ? assert.match(value, expected) : assert.deepEqual(value, expected);
  for (const deadline = Date.now() + 40_000; ; await sleep(50)) {
    try {
      return check(await read());
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const says = (page, selector, expected) => eventually(() => page.textContent(selector), expected);

export const cells = (page, table = "#rows") =>
  page.$$eval(`${table} tbody tr`, (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const onMap = async (page) => JSON.parse((await page.getAttribute("#map", "data-names")) ?? "[]");

export const option = (page, name) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);

export async function setTime(page, text) {
  await page.fill("#clock", text);
  await page.press("#clock", "Enter");
}

/** Replaces the editor's text. */
export async function type(page, text) {
  if (!(await page.isVisible("#editor"))) await page.click("#rules summary");
  await page.click(".cm-content");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

export async function run(page, text) {
  await type(page, text);
  await page.keyboard.press("ControlOrMeta+Enter");
}

export async function downloaded(page, start) {
  const [download] = await Promise.all([page.waitForEvent("download"), start()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

/** The middle of the map, shifted by some pixels. */
export async function spotOnMap(page, x = 0, y = 0) {
  const box = await page.locator("#map").boundingBox();
  return [box.x + box.width / 2 + x, box.y + box.height / 2 + y];
}

/** Waits for the card of what is at that spot. */
export const cardAt = (page, x, y, expected) =>
  eventually(async () => {
    await page.mouse.move(...(await spotOnMap(page, x + 1, y)));
    await page.mouse.move(...(await spotOnMap(page, x, y)));
    return (await page.isVisible("#card")) ? (await page.locator("#card > *").allTextContents()).join("; ") : "";
  }, expected);

/** Rows of `time,id,type,x,y`: road users that go east from x = -50 to 50 at 10 m/s, one every ten seconds. */
export function eastbound(kinds) {
  const steps = Array.from({ length: 21 }, (_, step) => step);
  return kinds.flatMap((kind, index) =>
    steps.map((step) => [10 * index + step / 2, `v${index}`, kind, 5 * step - 50, 0]),
  );
}
