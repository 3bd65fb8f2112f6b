// The editor, and the page without a pointer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, downloaded, eastbound, eventually, file, open, says, type } from "./harness.js";

const text = async (page) => (await page.locator(".cm-line").allTextContents()).join("\n");

test("it numbers lines, highlights, marks errors in place, undoes a pattern and can be resized", async (context) => {
  const page = await open(context, ["demo"]);
  const typed = "# 🚗\nq(x) : Car(x), Vehicel(x)";
  await type(page, typed);
  await eventually(async () => (await page.locator(".cm-lintRange-error").allTextContents()).join(""), "Vehicel(x)");
  assert.equal(await page.textContent(".code-comment"), "# 🚗");
  assert.equal(await page.textContent(".cm-lineNumbers > :last-child"), "2");
  await page.keyboard.press("ControlOrMeta+Enter");
  await says(page, "#message.error", /query:2:16.*did you mean `Vehicle`/);

  await type(page, `${typed}, not yet run`);
  await page.selectOption("#patterns", "speeding");
  await eventually(() => text(page), /^# Vehicles that have been over/);
  await page.press(".cm-content", "ControlOrMeta+z");
  assert.equal(await text(page), `${typed}, not yet run`);

  const before = await page.locator("#editor").boundingBox();
  await page.mouse.move(before.x + before.width - 4, before.y + before.height - 4);
  await page.mouse.down();
  await page.mouse.move(before.x + before.width - 4, before.y + before.height + 96);
  await page.mouse.up();
  assert.equal((await page.locator("#editor").boundingBox()).height, before.height + 100);
});

test("completion keeps to the case of the first letter, and replaces the whole word", async (context) => {
  const page = await open(context, ["demo"]);
  const completed = async (start, stepsBack, letter) => {
    await type(page, start);
    for (let step = 0; step < stepsBack; step++) await page.keyboard.press("ArrowLeft");
    await page.keyboard.type(letter);
    await page.locator(".cm-tooltip-autocomplete").waitFor();
    await page.keyboard.press("Tab");
    return text(page);
  };
  assert.equal(await completed("q(x) : Veh", 0, "i"), "q(x) : Vehicle");
  assert.equal(await completed("q(x) : Vehcle(x)", 6, "i"), "q(x) : Vehicle(x)");
  await type(page, "q(ca");
  await page.keyboard.type("r");
  await page.waitForTimeout(400);
  await page.keyboard.press("Tab");
  assert.equal(await text(page), "q(car");
});

test("a whole job is done by keyboard alone", async (context) => {
  const page = await open(context, []);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  /** Fails if the focus is trapped on the way. */
  const tabTo = async (selector, key = "Tab") => {
    await page.locator(selector).first().waitFor({ state: "attached" });
    for (let stop = 0; stop < 60; stop++) {
      if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
      await press(key);
    }
    assert.fail(`${key} does not reach ${selector}`);
  };
  await page.locator("#drop").waitFor();
  await tabTo("#files");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press("Space")]);
  await chooser.setFiles(file("keys.csv", ["time,id,type,x,y", ...eastbound(["car", "car", "bus"])]));
  await page.locator("#loaded").waitFor();
  await tabTo("[data-opens=gates]");
  await press("Enter");

  await page.locator("#map[data-roads='3']").waitFor();
  await tabTo("#draw-gate");
  const moved = async (key) => {
    await press(key);
    await page.waitForTimeout(700);
  };
  await press("Enter");
  await moved("ArrowDown");
  await press("Enter");
  await moved("ArrowUp");
  await moved("ArrowUp");
  await press("Enter");
  await eventually(
    () => cells(page, "#counts"),
    [
      ["Gate 1", "Forward", "0", "0", "0"],
      ["Gate 1", "Backward", "3", "1", "2"],
    ],
  );
  await tabTo(".handle");
  const address = page.url();
  await press("ArrowLeft");
  await eventually(() => page.url() !== address && page.evaluate(() => document.activeElement.id), "handle-0-0");

  await tabTo("[role=tab]", "Shift+Tab");
  await press("ArrowLeft");
  await tabTo("#patterns");
  await page.keyboard.type("gate-speeds");
  await says(page, "#message", "3 rows in the whole recording.");
  await tabTo("#rules summary");
  await press("Enter");
  await tabTo("#rows tbody tr");
  await press("ArrowDown", "Enter");
  await says(page, ".claim", /^v1 crossed Gate 1 at 36 km\/h at 00:00:14/);
  await page.evaluate(() => {
    getSelection().selectAllChildren(document.activeElement);
    document.oncopy = () => document.body.setAttribute("data-copied", "yes");
  });
  await press("ControlOrMeta+c");
  assert.equal(await page.getAttribute("body", "data-copied"), "yes");
  await tabTo("#downloads button");
  assert.equal((await downloaded(page, () => press("Enter"))).name, "gate-speeds.csv");
  await tabTo("#time");
  await press("ArrowRight");
  await eventually(() => page.inputValue("#clock"), /^00:00:15/);

  await tabTo("[role=tab]", "Shift+Tab");
  await press("ArrowRight", "ArrowRight");
  await tabTo("#study-html:enabled");
  assert.match(String((await downloaded(page, () => press("Enter"))).bytes), /Gate 1/);
});
