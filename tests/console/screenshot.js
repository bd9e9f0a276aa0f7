// Retakes docs/images/console.png. Run `cargo build --workspace` first.

import { join } from "node:path";
import { button, card, closeBrowser, open, says } from "./browser.js";
import { ROOT, demo } from "./gateway.js";

/** @type {(() => unknown)[]} */
const ends = [];
const owner = { after: (/** @type {() => unknown} */ end) => ends.push(end) };
try {
  const page = await open(owner, await demo(owner), { viewport: { width: 1280, height: 860 } });
  const house = card(page, "House");
  await page.getByLabel("Span of the timeline").selectOption("30");
  await button(house, "Arm and leave").click();
  await says(house.locator(".mode"), "away");
  await page.waitForTimeout(6000);
  await button(house, "Break in").click();
  await says(house.locator(".mode"), "siren on");
  await page.mouse.move(0, 0);
  await page.waitForTimeout(2500);
  await page.screenshot({ path: join(ROOT, "docs/images/console.png") });
} finally {
  for (const end of ends) await end();
  await closeBrowser();
}
