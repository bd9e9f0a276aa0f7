// Opens the console in Chromium, and fails if the page does anything that it should not.

/** @import { Browser, BrowserContextOptions, Locator, Page } from "playwright-core" */
/** @import { Gateway, Owner } from "./gateway.js" */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE = 30000;
export const VIEWS = ["Live", "Queries", "Editor", "History", "Charts", "Devices"];
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

/** @type {Promise<Browser> | undefined} */
let browser;

function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((it) => join(it, "chromium")).find(existsSync);
  assert(executablePath, "chromium is not on PATH; .ci/setup installs it");
  // Playwright itself turns off the browser's background traffic.
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export const closeBrowser = async () => (await browser)?.close();

/**
 * The browser logs every failed request as an error. `failing` matches those that a test expects,
 * as "PATH message"; any other error, and any request to another origin, fails the test.
 * @param {Owner} owner
 * @param {Gateway} gateway
 * @param {BrowserContextOptions & {view?: string, failing?: RegExp}} options
 */
export async function open(owner, gateway, { view = "", failing, ...options } = {}) {
  const defaults = { viewport: { width: 1280, height: 800 }, timezoneId: "UTC" };
  const context = await (await (browser ??= launch())).newContext({ ...defaults, ...options });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => {
    const text = `${message.location().url.replace(gateway.origin, "")} ${message.text()}`;
    const isExpected = /^\/demo .*404/.test(text) || failing?.test(text);
    if (message.type() === "error" && !isExpected) faults.push(text);
  });
  context.on("request", (request) => {
    if (new URL(request.url()).origin !== gateway.origin) faults.push(`asked ${request.url()}`);
  });
  gateway.beforeEnd(() => context.close());
  owner.after(() => assert.deepEqual(faults, []));
  await page.goto(`${gateway.origin}/#${view}`);
  return page;
}

/**
 * Repeats `check` until it does not throw.
 * @template T
 * @param {() => Promise<T>} check
 */
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** Waits until the visible text, with its spaces folded, fits. @param {Locator} part @param {RegExp | string} wanted */
export const says = (part, wanted) =>
  eventually(async () => {
    const text = (await part.innerText()).replace(/\s+/g, " ");
    if (typeof wanted !== "string") assert.match(text, wanted);
    else assert(text.includes(wanted), `no "${wanted}" in: ${text}`);
  });

/** @param {Page} page @param {string} title */
export const card = (page, title) =>
  page.locator(".card:visible", { has: page.getByRole("heading", { name: title, exact: true }) });

/** @param {Page | Locator} within @param {string | RegExp} name */
export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** @param {Page} page @param {string} name */
export const tab = (page, name) => page.getByRole("navigation").getByRole("link", { name });

/** Presses Tab until `target` has the focus, which must show. @param {Page} page @param {Locator} target */
export async function tabTo(page, target, key = "Tab") {
  await target.waitFor();
  for (let presses = 0; presses < 80; presses++) {
    const outline = await target.evaluate(
      (it) => it === document.activeElement && getComputedStyle(it).outlineStyle,
    );
    if (outline) return assert.equal(outline, "solid");
    await page.keyboard.press(key);
  }
  assert.fail(`the keyboard does not reach ${target}`);
}

/** Nothing may scroll sideways, neither the page nor a part of it. @param {Page} page */
export async function assertFits(page) {
  const wide = await page.evaluate((width) => {
    const scrolls = (/** @type {Element} */ it) =>
      getComputedStyle(it).overflowX === "auto" && it.scrollWidth > it.clientWidth;
    const parts = [...document.querySelectorAll("body *")].filter(scrolls);
    if (document.documentElement.scrollWidth > width) parts.push(document.documentElement);
    return parts.map((it) => `${it.tagName}.${it.className}`);
  }, PHONE.viewport.width);
  assert.deepEqual(wide, []);
}
