import assert from "node:assert/strict";
import { test } from "node:test";
import { button, card, open, says, tab, tabTo } from "../browser.js";
import { DOORS, at, replaying } from "../site.js";

test("a query is corrected, tried, installed and removed from the keyboard", async (t) => {
  const gateway = await replaying(t);
  await gateway.post(
    ...[19, 31, 35].map((celsius, n) => ({ type: "Reading", celsius, time: at(n) })),
  );
  const page = await open(t, gateway);
  const { keyboard } = page;
  await tabTo(page, tab(page, "Editor"));
  await keyboard.press("Enter");
  const [editor, trial] = [card(page, "Editor"), card(page, "Try it on the archive")];
  await says(editor, "Write one query");
  const text = page.getByLabel("Query text");
  await tabTo(page, text);

  // The flame is two UTF-16 units, so a mark after it shows whether offsets are counted alike.
  await keyboard.insertText("-- 🔥 é\nEVENT Hot WHEN Reading(celsius > 30) AS r\nOUTPUT ");
  await keyboard.type("wrong.celsius");
  await says(editor.locator(".findings"), /Line 3:8 error .*wrong/);
  assert.match(await editor.locator(".source .error").innerText(), /^wrong(\.celsius)?$/);
  assert.equal(await text.getAttribute("aria-invalid"), "true");
  await tabTo(page, button(editor, "Install"));
  await keyboard.press("Enter");
  await says(editor, "Only a query that compiles");
  await tabTo(page, button(editor, "Line 3:8"), "Shift+Tab");
  await keyboard.press("Enter");
  await keyboard.press("Shift+End");
  await keyboard.type("r.celsius");
  await says(editor, "It compiles.");
  assert.equal(await editor.locator(".source .error").count(), 0);

  await keyboard.press("Control+Enter");
  await says(trial, /would have had 2 matches.*celsius 31.*celsius 35/);
  assert.equal((await gateway.ask("GET", "/queries/Hot")).status, 404);

  await tabTo(page, button(editor, "Install"));
  await keyboard.press("Enter");
  await says(editor, "Hot is running.");
  assert.match(await (await gateway.ask("GET", "/queries/Hot")).text(), /OUTPUT r\.celsius/);

  await tabTo(page, button(editor, "Remove"));
  await keyboard.press("Enter");
  await says(page.getByRole("dialog"), "Remove Hot?");
  // The focus starts on Cancel.
  await keyboard.press("Enter");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal((await gateway.ask("GET", "/queries/Hot")).status, 200);
  await keyboard.press("Enter");
  await tabTo(page, button(page.getByRole("dialog"), "Remove"));
  await keyboard.press("Enter");
  await says(editor, "Hot is removed.");
  assert.equal((await gateway.ask("GET", "/queries/Hot")).status, 404);
  assert.match(await text.inputValue(), /EVENT Hot/);
});

test("edits outlast a look elsewhere, and no query is replaced unasked", async (t) => {
  const gateway = await replaying(t);
  const page = await open(t, gateway, { view: "queries" });
  await page.getByRole("link", { name: "Edit", exact: true }).click();
  const [editor, text] = [card(page, "Editor"), page.getByLabel("Query text")];
  await says(editor, "It compiles.");
  assert.equal(await text.inputValue(), DOORS);

  await text.fill(DOORS.replace("5 s", "9 s"));
  await page.getByLabel("Query to edit").selectOption("New query");
  await text.fill("EVENT leftopen WHEN Opened");
  await button(editor, "Replace").click();
  await says(page.getByRole("dialog"), "Replace LeftOpen?");
  await button(page, "Cancel").click();
  assert.equal((await (await gateway.ask("GET", "/queries/LeftOpen")).text()).trim(), DOORS);

  await tab(page, "Queries").click();
  await page.getByRole("link", { name: "Edit", exact: true }).click();
  await says(editor.locator(".source pre"), "9 s");
  await button(editor, "Replace").click();
  await says(editor, "LeftOpen is running.");
  assert.match(await (await gateway.ask("GET", "/queries/LeftOpen")).text(), /9 s/);
});
