// The page in headless Chromium, served by the real program.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
after(() => browser.close());

async function open(context, flags, prepare = async () => {}) {
  const server = spawn(process.env.WAYSIDE ?? "../target/debug/wayside", [...flags, "--listen", "127.0.0.1:0"]);
  context.after(() => server.kill());
  let address;
  for await (const line of createInterface(server.stderr)) {
    address = /listening on (\S+)/.exec(line)?.[1];
    if (address) break;
  }
  const page = await browser.newPage();
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(address).origin || trouble.push(request.url()),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  await page.goto((await prepare(address)) ?? address);
  await page.locator("#rows th").first().waitFor();
  return page;
}

const drawn = async (page, source) => Number(await page.locator("#map").getAttribute(`data-${source}`));

test("a pattern is run, time is scrubbed, and an answer shows its proof", async (context) => {
  const page = await open(context, ["serve", "--data", "demo"]);
  assert.ok((await drawn(page, "lanes")) > 8 && (await drawn(page, "users")) > 1);
  assert.ok((await page.locator("#chart rect").count()) > 1);
  await page.selectOption("#patterns", "red-light-violation");
  await page.getByText("No rows at").waitFor();
  await page.fill("#time", "32");
  await page.locator("#rows td", { hasText: "runner" }).click();
  await page.locator("#proof summary", { hasText: "At 32, violation(runner" }).waitFor();
  assert.match(await page.textContent("#proof"), /hasState\(i1_east_signal, Stop\) @ 29/);
  assert.ok((await drawn(page, "evidence")) > 10);
});

test("events lead to their instant, and playing moves on", async (context) => {
  const page = await open(context, ["demo", "--serve"]);
  await page.click("#find");
  await page.click("#events button");
  const start = Number(await page.inputValue("#time"));
  assert.ok(start >= 29 && start <= 31, `${start}`);
  await page.click("#play");
  await page.locator("#clock", { hasText: /00:00:(3[3-9]|4)/ }).waitFor();
});

test("an error is marked at its place, and a name is completed", async (context) => {
  const page = await open(context, ["serve", "--data", "demo"]);
  await page.fill("#text", "# 🚗\nq(x) : Car(x), Vehicel(x)");
  await page.press("#text", "Control+Enter");
  assert.equal(await page.textContent("#marks mark"), "Vehicel(x)");
  assert.match(await page.textContent("#message.error"), /query:2:16.*did you mean `Vehicle`/);
  await page.fill("#text", "q(x) : Truc");
  await page.press("#text", "Tab");
  assert.equal(await page.inputValue("#text"), "q(x) : Truck");
});

test("markup in a name stays text, on the globe and behind a token", async (context) => {
  const name = "<img src=x onerror=alert(1)>";
  const page = await open(context, ["serve", "--token", "sesame", "--idle", "100ms"], async (address) => {
    const facts = [`Car("${name}")`, `speed("${name}", 30) @ 5`, `pos("${name}", POINT(10.5 52.3)) @ 5`];
    const reply = await fetch(`${address}api/facts`, {
      method: "POST",
      body: facts.join("\n"),
      headers: { Authorization: "Bearer sesame" },
    });
    assert.equal(reply.status, 200);
    return `${address}#token=sesame`;
  });
  await page.click("#rows td");
  await page.locator("#proof summary", { hasText: name }).first().waitFor();
  assert.deepEqual([await page.textContent("#rows td"), await page.textContent(".label")], [name, name]);
  assert.equal(await page.locator("img").count(), 0);
});
