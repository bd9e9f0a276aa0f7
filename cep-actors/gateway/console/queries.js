// The running queries, and how one of them is doing.

/** @import { Graph, Query, View } from "./shapes.js" */
import { json, lines, poll, request } from "./api.js";
import { fill, html, keyed, set } from "./dom.js";
import { count, duration } from "./format.js";
import { objectGraph } from "./graph.js";
import { highlighted } from "./highlight.js";
import { advice, badge, card, figures, notice } from "./widgets.js";

/** Reads one counter of each query from /metrics. @param {string[]} metrics @param {string} counter */
function byQuery(metrics, counter) {
  const pattern = new RegExp(`^${counter}\\{query="(.*)"\\} (\\d+)$`);
  const found = metrics.map((line) => pattern.exec(line)).filter((it) => it !== null);
  return new Map(
    found.map(([, name = "", value]) => [name.replace(/\\(.)/g, "$1"), Number(value)]),
  );
}

/** @param {Graph} graph */
function summary({ matches, missed, deadline, response }) {
  const time = (/** @type {number | null} */ it) => (response.count ? duration(it) : "–");
  return figures([
    ["Matches", count(matches)],
    ["Deadline", duration(deadline)],
    ["Missed deadlines", html("span", missed ? "bad" : "", count(missed))],
    ["Mean response", time(response.mean)],
    ["Worst response", time(response.worst)],
  ]);
}

/** From the first bucket with a response to the last. @param {Graph} graph */
function histogram({ response: { buckets }, deadline, matches }) {
  const most = Math.max(...buckets.map((it) => it.count));
  if (!matches) return html("p", "quiet", "There has been no match since the start.");
  if (!(most > 0)) return html("p", "quiet", "None was measured. That needs the wall clock.");
  const bars = buckets.map(({ up_to, count: number }, index) => {
    const above = buckets[index - 1]?.up_to ?? 0;
    const bar = html("span", deadline !== null && above >= deadline ? "bar late" : "bar");
    bar.style.width = `${(100 * number) / most}%`;
    const range = up_to === null ? `over ${duration(above)}` : `up to ${duration(up_to)}`;
    return html("li", {}, html("span", "quiet", range), html("span", {}, bar), count(number));
  });
  const isUsed = buckets.map((it) => it.count > 0);
  return html("ol", "histogram", ...bars.slice(isUsed.indexOf(true), isUsed.lastIndexOf(true) + 1));
}

/** @typedef {{name: string, matches: number, missed: number, isChosen: boolean}} Listed */

/** @param {Listed} query */
function listRow({ name }) {
  const tally = html("span", "quiet");
  const link = html(
    "a",
    { href: `#queries/${encodeURIComponent(name)}` },
    html("bdi", {}, name),
    tally,
  );
  /** @param {Listed} query */
  const update = ({ matches, missed, isChosen }) => {
    if (isChosen && !link.ariaCurrent)
      queueMicrotask(() => link.scrollIntoView({ block: "nearest" }));
    set(link, { "aria-current": isChosen && "true" });
    fill(tally, missed > 0 && badge(`${count(missed)} missed`, "bad"), ` ${count(matches)}`);
  };
  return { element: html("li", {}, link), update };
}

/** @returns {View} */
export function queries() {
  const [problem, graph] = [notice(), objectGraph()];
  const [list, title, edit] = [html("ul", "choices"), html("bdi"), html("a", "button", "Edit")];
  const [numbers, responses, text] = [html("div"), html("div"), html("pre")];
  const showList = keyed(list, (/** @type {Listed} */ it) => it.name, listRow);
  const none = advice("No query is running. Write one in the editor.");
  const detail = html(
    "div",
    { class: "stack", hidden: true },
    card(title, [edit], numbers, graph.element),
    html("div", "pair", card("Response times", [], responses), card("Text", [], text)),
  );
  const side = card("Queries", [html("span", "quiet", "matches")], none, list);
  const element = html("div", {}, problem.element, html("div", "beside", side, detail));

  return {
    element,
    show(signal, name) {
      poll(signal, 1000, problem, async () => {
        /** @type {[Query[], string[]]} */
        const [all, metrics] = await Promise.all([
          json("queries", { signal }),
          request("metrics", { signal }).then(lines),
        ]);
        const chosen = name ? all.find((it) => it.name === name) : all[0];
        const matches = byQuery(metrics, "cedro_matches_total");
        const missed = byQuery(metrics, "cedro_deadline_misses_total");
        showList(
          all.map((it) => ({
            name: it.name,
            matches: matches.get(it.name) ?? 0,
            missed: missed.get(it.name) ?? 0,
            isChosen: it === chosen,
          })),
        );
        none.hidden = all.length > 0;
        if (!chosen) {
          detail.hidden = true;
          if (name) throw new Error(`There is no query ${name}.`);
          return;
        }
        const path = encodeURIComponent(chosen.name);
        /** @type {Graph} */
        const state = await json(`queries/${path}/graph`, { signal });
        detail.hidden = false;
        edit.href = `#editor/${path}`;
        fill(title, chosen.name);
        fill(numbers, summary(state));
        fill(responses, histogram(state));
        fill(text, ...highlighted(chosen.text, []));
        graph.draw(state);
      });
    },
  };
}
