// Events and matches, and a list of them.

/** @import { Fields } from "./shapes.js" */
import { parse } from "./api.js";
import { html, keyed } from "./dom.js";
import { moment } from "./format.js";
import { explain } from "./why.js";
import { badge, button, fieldList } from "./widgets.js";

/**
 * @typedef {object} Entry
 * @property {"event" | "match"} kind
 * @property {string} type
 * @property {number} time
 * @property {number} start
 * @property {number | null} id of a stored match
 * @property {boolean} isLate
 * @property {Fields} fields
 */

/** @param {string} line @param {Entry["kind"]} kind @returns {Entry} */
export function entry(line, kind) {
  const { type, time: date, ...fields } = parse(line);
  const time = Date.parse(date);
  if (kind === "event") return { kind, type, time, start: time, id: null, isLate: false, fields };
  const { id = null, start = date, late = false, ...own } = fields;
  return { kind, type, time, start: Date.parse(start), id, isLate: late === true, fields: own };
}

/** @param {Entry} it */
function row(it) {
  const why = it.id !== null && button("Why", () => explain(it), "small");
  if (why) why.ariaLabel = `Why ${it.type} at ${moment(it.time)}`;
  const type = html("bdi", "type", it.type, html("span", "unseen", ` (${it.kind})`));
  const what = html("div", {}, type, " ", it.isLate && badge("late", "warn"), fieldList(it.fields));
  return { element: html("li", it.kind, html("time", {}, moment(it.time)), what, why) };
}

/** @param {string} label */
export function entryList(label) {
  const element = html("ol", { class: "entries", "aria-label": label });
  const update = keyed(element, (/** @type {Entry} */ it) => it, row);
  /** @type {Entry[]} */
  let shown = [];

  /** @param {Entry[]} entries */
  function show(entries) {
    // A row that has the focus stays when newer ones push it out.
    const held = shown[[...element.children].findIndex((it) => it.matches(":focus-within"))];

    shown = held && !entries.includes(held) ? [...entries, held] : entries;
    update(shown);
  }

  return { element, show };
}
