import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, VIEWS, assertFits, button, card, open, says, tab, tabTo } from "../browser.js";
import { demo } from "../gateway.js";

test("the house is armed, broken into, explained and disarmed from the keyboard", async (t) => {
  const page = await open(t, await demo(t));
  const house = card(page, "House");
  const mode = house.locator(".mode");
  await says(mode, "disarmed");

  await tabTo(page, button(house, "Arm and leave"));
  await page.keyboard.press("Enter");
  await says(mode, "arming");
  await says(card(page, "Open windows"), "Armed UNLESS");
  await says(mode, "away");
  // The house has been redrawn many times since.
  assert.match(await page.locator(":focus").innerText(), /Arm and leave/);

  await tabTo(page, button(house, "Break in"));
  await page.keyboard.press("Space");
  await says(mode, "alarm siren on");

  const why = button(page, /^Why Alarm at/).last();
  await tabTo(page, why);
  await page.keyboard.press("Enter");
  await says(page.getByRole("dialog").locator(".causes"), /Trip.*Zone.*Device.*contact false/);
  await page.keyboard.press("Escape");
  assert.match((await page.locator(":focus").getAttribute("aria-label")) ?? "", /^Why Alarm at/);

  await tabTo(page, button(house, "Disarm"), "Shift+Tab");
  await page.keyboard.press("Enter");
  await says(mode, /^disarmed ?$/);
  await says(card(page, "Latest"), /Siren_off.*cause disarmed/);
});

test("every view of the demo fits a phone, and names its controls", async (t) => {
  const page = await open(t, await demo(t), PHONE);
  await button(page, "Arm and leave").tap();
  const content = [
    ".entries .match",
    ".object",
    ".source",
    ".entries li",
    ".plot ~ div tbody",
    ".advice",
  ];
  for (const [index, view] of VIEWS.entries()) {
    await tab(page, view).tap();
    await page.locator(`${content[index]}:visible`).first().waitFor();
    await assertFits(page);
    const tree = await page.locator("body").ariaSnapshot();
    assert.doesNotMatch(tree, /- (button|combobox|textbox|link|img)(?! ")/);
  }
  await page.evaluate(() => (location.hash = "queries/Prowler"));
  await says(card(page, "Prowler"), "SEQUENCE");
  await assertFits(page);
});
