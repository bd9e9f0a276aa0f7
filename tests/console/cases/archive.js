import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { button, card, open, says } from "../browser.js";
import { at, replaying } from "../site.js";

/** @param {number} n */
const reading = (n) => ({
  type: "Reading",
  room: n % 2 ? "attic" : "cellar",
  celsius: n,
  time: at(n),
});
const READINGS = Array.from({ length: 120 }, (_, n) => reading(n));

test("history is paged, filtered and exported", async (t) => {
  const gateway = await replaying(t);
  const page = await open(t, gateway, { view: "history", failing: /^\/archive\?.*400/ });
  const history = card(page, "History");
  const rows = history.locator(".entries li");
  await says(history, "The archive is empty");

  await gateway.post(...READINGS);
  await button(page, "Search").click();
  await says(rows.first(), "celsius 119");
  await button(page, "Next").click();
  await says(rows.first(), "celsius 69");
  await button(page, "Next").click();
  await says(history, "Page 3, with 20");
  await button(page, "Previous").click();
  await says(rows.first(), "celsius 69");

  await history.getByLabel("Type").selectOption("Reading");
  await history.getByLabel("Where", { exact: true }).fill("room = ");
  await button(page, "Search").click();
  await says(history.locator(".notice.bad"), "where");
  assert.equal(await rows.count(), 0);

  await history.getByLabel("Where", { exact: true }).fill("room = 'attic'");
  await history.getByLabel("From").fill("2025-03-01T08:00:10");
  await history.getByLabel("Order").selectOption("Oldest first");
  await button(page, "Search").click();
  await says(rows.first(), "celsius 11");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Export CSV").click(),
  ]);
  assert.equal(download.suggestedFilename(), "Reading.csv");
  const [head, ...lines] = (await readFile(await download.path(), "utf8")).trim().split("\n");
  assert.match(head ?? "", /celsius/);
  assert.deepEqual(
    lines.map((line) => line.includes("attic")),
    Array(55).fill(true),
  );

  await gateway.post(...[52, 53].map((lat) => ({ ...reading(121), lat, lon: 4 })));
  await history.getByLabel("Place").selectOption("Circle on the globe");
  await history.getByLabel("Its numbers").fill("53, 4, 500");
  await button(page, "Search").click();
  await says(history, /with 1 row\..*lat 53/);
});

test("a chart has a line for each room, and follows new values", async (t) => {
  const gateway = await replaying(t);
  const page = await open(t, gateway, { view: "charts" });
  const charts = card(page, "Charts");
  await says(charts, "No event has had a number yet");
  await gateway.post(...READINGS);
  await says(charts.locator("tbody"), "attic 119 1 60 119 cellar 118 0 59 118");
  const lines = await charts.locator(".series path:not(.dots)").all();
  const corners = await Promise.all(
    lines.map(async (it) => (await it.getAttribute("d"))?.split("L").length),
  );
  assert.deepEqual(corners, [60, 60]);

  await gateway.post({ ...reading(121), celsius: -4.5 });
  await says(charts.locator("tbody"), "attic -4.5 -4.5");
  await charts.getByLabel("A line for each").selectOption("");
  await says(charts.locator("tbody"), /^celsius -4.5 -4.5 [\d.]+ 119 ?$/);
});
