import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertFits, button, card, open, says } from "../browser.js";
import { site } from "../site.js";

test("a sensor is read, an actuator is set, and a node shows its analysis", async (t) => {
  const { gateway, devices } = await site(t);
  const page = await open(t, gateway, { view: "devices", ...PHONE });
  const sensors = card(page, "Sensors and actuators");
  await says(sensors, "attic up No value yet");

  const command = await devices.listen("lamp/set");
  await page.getByLabel("New value of lamp").fill("ON");
  await devices.publish("attic/state", "21.5");
  await devices.publish("lamp/state", "<img src=x>");
  await says(sensors, /attic up 21\.5 °C.*lamp up <img src=x>/);
  // The update has left the field as it was.
  assert.equal(await page.locator(":focus").inputValue(), "ON");
  await button(page, "Set lamp").click();
  assert.equal(await command(), "ON");
  await says(sensors, 'Sent "ON".');

  const nodes = card(page, "Nodes");
  await says(
    nodes,
    /hall down Never heard.*passes its analysis for microbit.*Unanswered 20 ms [\d.]+ [mµ]s met/,
  );
  await says(page.locator(".state"), "1 connector down");
  await nodes.getByText("What the analysis assumes").click();
  await says(nodes.locator("pre"), "Every deadline is met");
  await assertFits(page);
});
