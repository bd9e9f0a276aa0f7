import assert from "node:assert/strict";
import { test } from "node:test";
import { button, card, eventually, open, says, tab } from "../browser.js";
import { serve } from "../gateway.js";
import { DOORS, at, replaying } from "../site.js";

test("an event opens a window, and its match is drawn, explained and counted", async (t) => {
  const gateway = await replaying(t);
  const page = await open(t, gateway);
  await says(card(page, "Latest"), `Nothing has happened yet. Send an event`);
  assert.equal(await card(page, "House").count(), 0);

  await gateway.post({ type: "Opened", door: "front", time: at(0) }, { type: "Tick", time: at(2) });
  await says(card(page, "Open windows"), /LeftOpen UNLESS.* door front .*08:00:00 3 s/);
  assert.equal(await page.locator(".timeline .window").count(), 1);

  await gateway.post({ type: "Tick", time: at(6) });
  await says(card(page, "Latest"), /08:00:05 LeftOpen \(match\) door front/);
  await says(card(page, "Open windows"), "A window opens when");
  const mark = await eventually(async () => {
    const box = await page.locator(".timeline .match").boundingBox();
    assert(box);
    return box;
  });
  await page.mouse.click(mark.x + mark.width / 2, mark.y + mark.height / 2);
  await says(page.getByRole("dialog"), /UNLESS.*08:00:00 to .*08:00:05 Opened door front/);
  await button(page, "Close").click();

  await tab(page, "Queries").click();
  await says(card(page, "LeftOpen"), "Matches 1 Deadline 10 s Missed deadlines 0");
  await says(card(page, "Response times"), "needs the wall clock");
  assert.equal(await page.locator(".graph .negated").count(), 1);
  await gateway.post({ type: "Opened", door: "back", time: at(7) }, { type: "Tick", time: at(8) });
  await says(page.locator(".object.clause"), /2 in ?1 out ?1 held/);
});

test("missed deadlines stand out", async (t) => {
  const gateway = await serve(t, "EVENT Calm WHEN A; EVENT Rushed WHEN A DEADLINE 1 us");
  await gateway.post({ type: "A" });
  const page = await open(t, gateway, { view: "queries/Rushed" });
  await says(card(page, "Queries"), "Calm 1 Rushed 1 missed 1");
  await says(card(page, "Rushed"), "Deadline 1 µs Missed deadlines 1");
  await says(card(page, "Response times"), /up to [\d.]+ [mµ]?s 1/);
});

test("a pause holds the picture, and a flood neither fills the page nor takes the focus", async (t) => {
  const gateway = await serve(t, "EVENT Echo WHEN A AS a OUTPUT a.n");
  const page = await open(t, gateway);
  const list = card(page, "Latest").locator("ol");
  await gateway.post({ type: "A", n: -1 });
  await says(list, /Echo \(match\) n -1 .* A \(event\) n -1/);
  await button(page, "Pause").click();
  await gateway.post({ type: "A", n: -2 });
  await says(card(page, "Timeline"), "Paused, and 2 more have come");
  assert.equal(await list.locator("li").count(), 2);
  await button(page, "Resume").click();
  await says(list, "n -2");

  await button(list, /^Why/).last().focus();
  await gateway.post(...Array.from({ length: 5000 }, (_, n) => ({ type: "A", n })));
  await says(list.locator("li").first(), "Echo (match) n 4999");
  await says(card(page, "Timeline"), "Only the newest 1,000 are drawn");
  await says(list.locator("li:focus-within"), "n -1");
  assert.equal(await list.locator("li").count(), 101);
  assert((await page.locator("*").count()) < 2000);
});

test("a lost connection is shown, and the page resumes with nothing missing or twice", async (t) => {
  const gateway = await replaying(t, DOORS);
  const page = await open(t, gateway, { failing: /net::ERR_/ });
  await gateway.post({ type: "Closed", door: "first", time: at(0) });
  await says(card(page, "Latest"), "first");
  await gateway.stop();
  await says(page.getByRole("alert"), "The connection is lost");
  await gateway.resume();
  await gateway.post({ type: "Closed", door: "second", time: at(1) });
  await says(page.locator(".state"), "Connected");
  await says(
    card(page, "Latest").locator("ol"),
    /^[^a-z]*Closed \(event\) door second [^a-z]*Closed \(event\) door first ?$/,
  );
  assert.equal(await page.locator(".banner").innerText(), "");
});

test("a view that is left asks for nothing more", async (t) => {
  const page = await open(t, await replaying(t));
  await says(card(page, "Latest"), "Nothing has happened");
  const ended = page.waitForEvent("requestfailed", (it) => it.url().endsWith("/matches/stream"));
  await tab(page, "Devices").click();
  await ended;
  await says(card(page, "Nodes"), "There are none");
  const asked = new Set();
  page.on("request", (request) => asked.add(new URL(request.url()).pathname));
  for (let round = 0; round < 2; round++) await page.waitForRequest("**/nodes");
  assert.deepEqual([...asked].sort(), ["/healthz", "/nodes", "/sensors"]);
});
