// Writes, tries, installs and removes a query.

/** @import { Query, View } from "./shapes.js" */
import { gapWarning, json, latestOnly, lines, request, withParameters } from "./api.js";
import { html } from "./dom.js";
import { count, counted } from "./format.js";
import { entry, entryList } from "./records.js";
import { source } from "./source.js";
import { button, card, choice, confirmed, form, labelled, notice } from "./widgets.js";

const MOST_TRIED = 200;

/** @param {string} name */
const pathOf = (name) => `queries/${encodeURIComponent(name)}`;

/** Runs text on the archive. @param {() => string} text */
function trial(text) {
  const stretch = choice([
    ["3600", "The last hour"],
    ["86400", "The last day"],
    ["604800", "The last week"],
    ["", "All of the archive"],
  ]);
  const [outcome, found, nextSignal] = [notice(), entryList("Matches of the trial"), latestOnly()];

  let triedText = "";

  function reset() {
    nextSignal();
    found.show([]);
    outcome.say("See what the query would have matched. Nothing is installed or delivered.");
  }

  async function run() {
    reset();
    triedText = text();
    outcome.say("Running…");
    const signal = nextSignal();
    try {
      const { now } = await json("windows?limit=1", { signal });
      const start = Math.floor(Date.parse(now) / 1000) - Number(stretch.value);
      const from = now && stretch.value ? start : "";
      const path = withParameters("archive/query", { from, limit: MOST_TRIED + 1 });
      const answer = await request(path, { method: "POST", body: triedText, signal });
      const all = await lines(answer);
      found.show(all.slice(0, MOST_TRIED).map((line) => ({ ...entry(line, "match"), id: null })));
      const result =
        all.length > MOST_TRIED
          ? `These are its first ${count(MOST_TRIED)} matches.`
          : `It would have had ${counted(all.length, "match", "matches")}.`;
      outcome.say(result + gapWarning(answer));
    } catch (error) {
      outcome.fail(error);
    }
  }

  const controls = form(run, labelled("Stretch", stretch), html("button", {}, "Try"));
  const element = card("Try it on the archive", [], controls, outcome.element, found.element);
  return { element, run, reset, text: () => triedText };
}

/** @returns {View} */
export function editor() {
  /** @type {Query[]} */
  let running = [];
  /** The name of the query that was opened, which is empty for a new one. @type {string | null} */
  let opened = null;
  /** Edits that are not installed, by that name. @type {Map<string, string>} */
  const drafts = new Map();
  /** @param {string | null} name */
  const find = (name) => running.find((it) => it.name.toLowerCase() === name?.toLowerCase());

  const [picker, outcome] = [choice(), notice()];
  picker.ariaLabel = "Query to edit";
  const install = button("Install", () => put().catch(outcome.fail), "primary");
  const remove = button("Remove", () => withdraw().catch(outcome.fail), "danger");
  const revert = button("Discard edits", () => {
    drafts.delete(opened ?? "");
    open(opened ?? "");
    text.input.focus();
  });
  const text = source((value, check) => {
    if (value === (find(opened)?.text ?? "")) drafts.delete(opened ?? "");
    else drafts.set(opened ?? "", value);
    revert.hidden = !drafts.has(opened ?? "");
    if (check) install.textContent = find(check.name) ? "Replace" : "Install";
  });
  const tried = trial(() => text.input.value);

  /** @param {string} name */
  function open(name) {
    if (name !== opened) tried.reset();
    opened = picker.value = name;
    const address = name ? `#editor/${encodeURIComponent(name)}` : "#editor";
    if (!element.hidden) history.replaceState(null, "", address);
    text.input.value = drafts.get(name) ?? find(name)?.text ?? "";
    install.textContent = name ? "Replace" : "Install";
    remove.hidden = !name;
    text.check();
  }

  /** @param {AbortSignal} [signal] */
  async function load(signal) {
    running = await json("queries", { signal });
    /** @type {[string, string][]} */
    const names = running.map(({ name }) => [name, name]);
    picker.offer([["", "New query"], ...names]);
  }

  async function put() {
    outcome.say();
    const body = text.input.value;
    const [check] = await Promise.all([text.check(), load()]);
    if (!check?.ok || !check.name) throw new Error("Only a query that compiles can be installed.");
    const { name } = check;
    const other = find(name) !== find(opened) && find(name);
    const warning = "A query of that name is running. Its text and its open windows will be lost.";
    if (other && !(await confirmed(`Replace ${other.name}?`, warning, "Replace"))) return;
    await request(pathOf(name), { method: "PUT", body });
    await load();
    const typed = text.input.value;
    for (const key of [opened ?? "", name]) drafts.delete(key);
    if (typed !== body) drafts.set(name, typed);
    // A trial of this text stays.
    if (tried.text() !== body) tried.reset();
    opened = name;
    open(name);
    outcome.say(`${name} is running.`, "good");
  }

  async function withdraw() {
    const name = opened ?? "";
    const warning = "It stops at once, and its open windows are lost. Its matches are kept.";
    if (!(await confirmed(`Remove ${name}?`, warning, "Remove"))) return;
    await request(pathOf(name), { method: "DELETE" });
    await load();
    drafts.delete(name);
    if (!drafts.has("")) drafts.set("", text.input.value);
    open("");
    text.input.focus();
    outcome.say(`${name} is removed.`, "good");
  }

  picker.addEventListener("change", () => {
    outcome.say();
    open(picker.value);
  });
  text.input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) tried.run();
  });
  addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

  const actions = html("div", "controls", install, revert, remove);
  const writing = card("Editor", [picker], text.element, actions, outcome.element);
  const element = html("div", "pair editor", writing, tried.element);

  return {
    element,
    async show(signal, name) {
      try {
        // Without edits the text follows the gateway, where someone else may have changed it.
        await load(signal);
        const wanted = name || opened;
        const known = find(wanted)?.name ?? "";
        if (wanted && !known && drafts.has(wanted) && !drafts.has("")) {
          drafts.set("", drafts.get(wanted) ?? "");
          drafts.delete(wanted);
        }
        outcome.say(wanted && !known ? `There is no query ${wanted}.` : "", "bad");
        open(known);
      } catch (error) {
        outcome.fail(error);
      }
    },
  };
}
