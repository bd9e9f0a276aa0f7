// Sensor nodes: their health, and the analysis of the plan that they run.

/** @import { Analysis, SensorNode } from "./shapes.js" */
import { fill, html, keyed } from "./dom.js";
import { count, duration, moment, spaced } from "./format.js";
import { advice, badge, card, fieldList, figures, table } from "./widgets.js";

/** @param {Analysis} analysis */
function verdict({ board, ok, ram, queries }) {
  const rows = queries.map((it) => [
    it.name,
    duration(it.deadline),
    it.bound === null ? "unbounded" : duration(it.bound),
    it.ok ? badge("met", "good") : badge("can miss", "bad"),
  ]);
  const words = ok ? "The plan passes its analysis" : "The plan fails its analysis";
  const memory = ram === null ? "" : `, and takes ${count(ram)} bytes of RAM`;
  return [
    html("p", ok ? "good" : "bad", `${words} for ${board}${memory}.`),
    rows.length > 0 && table(["Query", "Deadline", "Worst case", "Verdict"], rows),
  ];
}

/** @param {[string, number]} counter @returns {[string, string]} */
const counter = ([name, number]) => [
  spaced(name),
  name === "worst_response" ? duration(number) : count(number),
];

function tile() {
  const [state, report] = [html("div"), html("pre")];
  const details = html("details", {}, html("summary", {}, "What the analysis assumes"), report);

  /** @param {SensorNode} node */
  function update({ name, up, why, last_heard, last, health, queries, analysis }) {
    const heard = last_heard ? `Last heard at ${moment(Date.parse(last_heard))}` : "Never heard";
    const counters = Object.entries(health ?? {}).map(counter);
    fill(
      state,
      html("header", {}, html("h3", {}, name), up ? badge("up", "good") : badge("down", "bad")),
      html("p", "quiet", heard, queries.length > 0 && ` · runs ${queries.join(", ")}`),
      !up && why && html("p", "bad", why),
      last && html("p", "reading", fieldList(last)),
      counters.length > 0 && figures(counters),
      ...(analysis
        ? verdict(analysis)
        : [html("p", "quiet", "The gateway has analysed no plan for it.")]),
    );
    details.hidden = !analysis;
    fill(report, analysis?.text);
  }

  return { element: html("li", "tile", state, details), update };
}

export function nodeList() {
  const list = html("ul", "tiles broad");
  const none = advice(
    "There are none. A table ",
    "[node.NAME]",
    " in the gateway's settings connects one.",
  );
  const update = keyed(list, (/** @type {SensorNode} */ it) => it.name, tile);

  /** @param {SensorNode[]} nodes */
  function show(nodes) {
    none.hidden = nodes.length > 0;
    update(nodes);
  }

  return { element: card("Nodes", [], none, list), show };
}
