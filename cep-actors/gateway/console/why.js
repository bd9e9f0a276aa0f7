// Why a match happened: the clauses and events behind it.

/** @import { Entry } from "./records.js" */
/** @import { Cause, Why } from "./shapes.js" */
import { json } from "./api.js";
import { html } from "./dom.js";
import { count, moment } from "./format.js";
import { button, dialog, fieldList, notice } from "./widgets.js";

/** @param {Cause} cause @returns {HTMLElement} */
function branch({ label, start, end, fields, children, omitted }) {
  const times = new Set([start, end].map((time) => moment(Date.parse(time))));
  // A declared field that the event lacked is null.
  const given = Object.entries(fields ?? {}).filter(([, value]) => value !== null);
  const what = html(
    "span",
    {},
    html("bdi", "type", label),
    " ",
    fieldList(Object.fromEntries(given)),
  );
  const line = html("div", {}, what, html("time", {}, [...times].join(" to ")));
  const more = omitted > 0 && html("li", "quiet", `${count(omitted)} more, not listed`);
  const causes = children.length > 0 && html("ul", {}, more, ...children.map(branch));
  return html("li", causes ? "match" : "event", line, causes);
}

/** @param {Entry} match */
export async function explain(match) {
  const [progress, body] = [notice(), html("div")];
  const close = button("Close", () => box.close(), "corner");
  const box = dialog(`Why ${match.type} at ${moment(match.time)}`, close, progress.element, body);
  box.classList.add("wide");
  const closed = new AbortController();
  box.addEventListener("close", () => closed.abort());
  progress.say("Replaying the archive…");
  try {
    /** @type {Why} */
    const why = await json(`matches/${match.id}/why`, { signal: closed.signal });
    const text = html("details", {}, html("summary", {}, "As text"), html("pre", {}, why.text));
    body.append(html("ul", "causes", branch(why.tree)), text);
    progress.say(
      why.certain ? "" : "This account is not certain. Its text ends with the reason.",
      "warn",
    );
    text.open = !why.certain;
  } catch (error) {
    progress.fail(error);
  }
}
