import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertFits, button, card, open, says, tab } from "../browser.js";
import { serve } from "../gateway.js";
import { DOORS, at, replaying } from "../site.js";

test("the token is asked for, kept for the tab, and never put in an address", async (t) => {
  const gateway = await serve(t, DOORS, { token: "sesame" });
  await gateway.post({ type: "Closed", door: "stored" });
  const page = await open(t, gateway, { failing: /401/ });
  /** @type {string[]} */
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  /** @param {string} token */
  const give = async (token) => {
    await page.keyboard.type(token);
    await page.keyboard.press("Enter");
  };

  await says(page.getByRole("dialog"), "needs its token");
  await give("wrong");
  await says(page.getByRole("dialog"), "did not accept");
  assert.doesNotMatch(await page.content(), /stored/);
  await give("sesame");
  await says(card(page, "Latest"), "door stored");

  await page.reload();
  await says(card(page, "Latest"), "door stored");
  await gateway.post({ type: "Closed", door: "streamed" });
  await says(card(page, "Latest"), "door streamed");
  assert.doesNotMatch([page.url(), ...asked].join(), /sesame/);
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

  await button(page, "Forget token").click();
  await says(page.getByRole("dialog"), "It was started with");
});

test("markup and long words stay text, and fit a phone, in every view", async (t) => {
  const [name, type, field] = ["<i>Q/#%?</i>", "<u>T</u>", "<s>n</s>"];
  const value = `<img src=x onerror=alert(1)>${"W".repeat(150)}`;
  const query = `EVENT \`${name}\` WHEN UNLESS(\`${type}\`(key != '<hr>'), Closed, 5 s) PARTITION BY key`;
  const gateway = await replaying(t, query);
  await gateway.post(...[0, 6].map((n) => ({ type, key: value, [field]: n, time: at(n) })));
  await gateway.ask("POST", "/events", `{"type":"Big","time":"${at(7)}","n":9007199254740993}`);
  const page = await open(t, gateway, { ...PHONE, failing: /TrustedHTML/ });

  /** @param {import("playwright-core").Locator} part @param {string[]} texts */
  async function shows(part, ...texts) {
    for (const text of texts) await says(part, text);
    assert.equal(await page.locator("i, u, s, hr, img[src=x]").count(), 0);
    await assertFits(page);
  }

  await shows(card(page, "Latest"), name, type, field, value, "9007199254740993");
  await shows(card(page, "Open windows"), name, value);
  await button(page, /^Why/).tap();
  await shows(page.getByRole("dialog").locator(".causes"), type, value);
  await button(page, "Close").tap();
  await tab(page, "Queries").tap();
  await shows(card(page, name), type, "<hr>");
  await page.getByRole("link", { name: "Edit", exact: true }).tap();
  await shows(card(page, "Editor"), query, "It compiles");
  await button(page, "Try").tap();
  await shows(card(page, "Try it on the archive"), name, value);
  await tab(page, "History").tap();
  await shows(card(page, "History").locator("ol"), name, type, field, value);
  await tab(page, "Charts").tap();
  await card(page, "Charts").getByLabel("Type").selectOption(type);
  await shows(card(page, "Charts"), field, value);

  // The browser itself would stop a slip.
  const slip = page.evaluate(() => new DOMParser().parseFromString("<i>", "text/html"));
  await assert.rejects(slip, /TrustedHTML/);
});
