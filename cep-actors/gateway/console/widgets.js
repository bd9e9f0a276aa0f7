// The parts that several views are made of.

/** @import { Child } from "./dom.js" */
/** @import { Fields } from "./shapes.js" */
import { fill, html, keyed, set } from "./dom.js";
import { count, valueText } from "./format.js";

const MOST_FIELDS = 24;
const LONGEST_VALUE = 200;

/** @param {string} label @param {() => unknown} action */
export function button(label, action, style = "") {
  const element = html("button", { type: "button", class: style }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {() => unknown} submit @param {Child[]} children */
export function form(submit, ...children) {
  const element = html("form", "controls", ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/** @param {string} label @param {HTMLElement} control */
export const labelled = (label, control) => html("label", {}, html("span", {}, label), control);

/** @param {string | HTMLElement} title @param {Child[]} tools @param {Child[]} body */
export function card(title, tools, ...body) {
  return html("section", "card", html("header", {}, html("h2", {}, title), ...tools), ...body);
}

/** @param {string} text @param {"good" | "warn" | "bad" | "plain"} tone */
export const badge = (text, tone) => html("span", `badge ${tone}`, text);

/** What to do about a list with nothing in it. Odd parts are code. @param {string[]} parts */
export function advice(...parts) {
  const children = parts.map((part, index) => (index % 2 ? html("code", {}, part) : part));
  return html("p", { class: "advice", hidden: true }, ...children);
}

/** A `<select>` whose options can change while it is open. @param {[string, string][]} options */
export function choice(options = []) {
  const element = html("select");
  const offer = keyed(
    element,
    (/** @type {[string, string]} */ [value]) => value,
    ([value, label]) => ({ element: html("option", { value }, label) }),
  );
  offer(options);
  return Object.assign(element, { offer });
}

/** A line that tells how something went, also to a screen reader. */
export function notice() {
  const element = html("p", { class: "notice", role: "status" });
  const say = (text = "", tone = "") => fill(set(element, { class: `notice ${tone}` }), text);
  /** @param {unknown} error */
  const fail = (error) => {
    if (error instanceof DOMException && error.name === "AbortError") return;
    say(error instanceof Error ? error.message : String(error), "bad");
  };
  return { element, say, fail };
}

/** @typedef {ReturnType<typeof notice>} Notice */

/** @param {Fields} fields */
export function fieldList(fields) {
  const all = Object.entries(fields);
  const shown = all.slice(0, MOST_FIELDS).map(([name, value]) => {
    const [key, text] = [name, valueText(value)].map((it) =>
      it.length > LONGEST_VALUE ? `${it.slice(0, LONGEST_VALUE)}…` : it,
    );
    return html("span", {}, html("span", "quiet", `${key} `), html("bdi", {}, text), " ");
  });
  const more = all.length - shown.length;
  return html("span", "fields", ...shown, more > 0 && html("span", "quiet", `${count(more)} more`));
}

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const body = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...body));
}

/** Figures under their names. @param {[string, Child][]} pairs */
export function figures(pairs) {
  const each = pairs.map(([name, it]) => html("div", {}, html("dt", {}, name), html("dd", {}, it)));
  return html("dl", "figures", ...each);
}

/** Opens a modal dialog, which is removed when it closes. @param {string} title @param {Child[]} body */
export function dialog(title, ...body) {
  const element = html("dialog", { "aria-label": title }, html("h2", {}, title), ...body);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** @param {string} title @param {string} text @param {string} verb @returns {Promise<boolean>} */
export function confirmed(title, text, verb) {
  const cancel = button("Cancel", () => box.close());
  const agree = button(verb, () => box.close(verb), "danger");
  const box = dialog(title, html("p", {}, text), html("footer", {}, cancel, agree));
  return new Promise((answer) =>
    box.addEventListener("close", () => answer(box.returnValue === verb)),
  );
}
