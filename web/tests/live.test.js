// The page on a feed from a real broker.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { eventually, file, freePort, onMap, option, program, run, says, serve, visit } from "./harness.js";

test("it waits for a feed, follows it, tells when it is dead, and outlives a restart", async (context) => {
  const [brokerPort, port] = [await freePort(), await freePort()];
  const settings = file("mosquitto.conf", [`listener ${brokerPort} 127.0.0.1`, "allow_anonymous true"]);
  const broker = spawn("mosquitto", ["-c", settings], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: "ignore",
  });
  context.after(() => broker.kill());
  const topic = `mqtt://127.0.0.1:${brokerPort}/feed`;
  const flags = ["serve", "--data", topic, "--crs", "local"];
  const server = await serve(context, flags, port);
  const page = await visit(context, server.address);
  await says(page, "#feed", "Waiting for the feed");

  /** Five cars for five minutes. */
  const feed = (name, start) => {
    const steps = Array.from({ length: 600 }, (_, step) => step);
    const facts = steps.flatMap((step) =>
      [0, 1, 2, 3, 4].flatMap((car) => [
        `pos(${name}${car}, POINT(${step} ${4 * car})) @ ${start + step / 2}`,
        `speed(${name}${car}, ${car === 0 && step === 6 ? 99 : 7}) @ ${start + step / 2}`,
      ]),
    );
    const sender = spawn(program, ["replay", file(`${name}.facts`, ["crs local", ...facts]), "--to", topic]);
    context.after(() => sender.kill());
    return sender;
  };
  const post = (body) => fetch(`${server.address}api/facts`, { method: "POST", body });
  const cars = (name) => [0, 1, 2, 3, 4].map((car) => `${name}${car}`);
  const time = async () => Number(await page.inputValue("#time"));
  const sender = feed("car", 1000);
  await eventually(() => onMap(page), cars("car"));
  await says(page, "#feed", "Live");

  await post("Lane(late)\nhasGeo(late, LINESTRING(0 0, 90 0))");
  await eventually(() => page.getAttribute("#map", "data-roads"), "1");

  const before = await time();
  await post(`pos(hasty, POINT(0 30)) @ ${before + 25}`);
  await eventually(async () => (await time()) > before + 2, true);
  assert.ok((await time()) < before + 20);
  assert.deepEqual(await onMap(page), cars("car"));

  await run(page, "fast(v) @ t : speed(v, kmh) @ t, kmh > 90");
  await says(page, "#rows td", "00:16:43");
  const offset = () =>
    page.evaluate(() => {
      const [mark, line] = ["#marks path", "#marks"].map((part) =>
        document.querySelector(part).getBoundingClientRect(),
      );
      const { min, max } = document.querySelector("#time");
      return Math.abs(mark.x + mark.width / 2 - line.x - (line.width * (1003 - min)) / (max - min));
    });
  assert.ok((await offset()) < 2);
  const longer = Math.round(await time()) + 60;
  await post(`pos(hasty, POINT(0 30)) @ ${longer}`);
  await eventually(() => page.getAttribute("#time", "max"), String(longer));
  assert.ok((await offset()) < 2);

  await page.click("#rows td");
  await eventually(time, 1003);
  await page.click("text=Back to live");
  await eventually(async () => (await time()) > before && option(page, "at"), "live");

  sender.kill();
  await says(page, "#feed", /^No data for \d+ seconds$/);
  server.process.kill("SIGKILL");
  await once(server.process, "exit");
  await says(page, "#feed", "The server does not answer. Trying again…");
  await serve(context, flags, port);
  feed("van", 2000);
  await eventually(() => onMap(page), cars("van"));
  await says(page, "#feed", "Live");
  await says(page, "#rows td:nth-child(2)", "van0");
  broker.kill();
  await says(page, "#feed", `${topic} is down, so time is held`);
});
