// A query's objects, with their counts, and the edges between them.

/** @import { Graph, GraphNode } from "./shapes.js" */
import { fill, html, svg } from "./dom.js";
import { count } from "./format.js";
import { across, down } from "./wiring.js";

const ROLES = { plain: "feeds", negated: "must not occur", on: "turns on", off: "turns off" };
/** Facts that most objects repeat, and that say nothing of what one does. */
const ROUTINE = new Set(["latency", "deadline", "capacity", "limit", "query", "queries"]);

/** @param {GraphNode} node @param {Graph} graph @param {boolean} isFull */
function box(node, graph, isFull) {
  const sources = graph.edges
    .filter((edge) => edge.to === node.id)
    .map((edge) => `${graph.nodes.find((it) => it.id === edge.from)?.label} ${ROLES[edge.role]}`);
  /** @param {string} name @param {number} number */
  const tally = (name, number, tone = "") =>
    html("span", tone, html("b", {}, count(number)), ` ${name} `);
  const counts = html(
    "div",
    "counts",
    node.kind !== "input" && tally("in", node.received),
    tally("out", node.emitted),
    node.holding > 0 && tally("held", node.holding, "warn"),
    node.refused > 0 && tally("refused", node.refused, "bad"),
  );
  const facts = node.facts
    .filter(([name]) => isFull || !ROUTINE.has(name))
    .map(([name, value]) => html("div", {}, html("span", "quiet", `${name} `), value));
  return html(
    "div",
    `object ${node.kind}`,
    html("bdi", "type", node.label),
    counts,
    facts.length > 0 && html("div", "facts", ...facts),
    sources.length > 0 && html("span", "unseen", `From: ${sources.join(", ")}.`),
  );
}

export function objectGraph() {
  const [wires, boxes] = [svg("svg", { "aria-hidden": "true" }), html("div", "objects")];
  const [area, keys] = [html("div", "graph", wires, boxes), html("span", "legend")];
  const everything = html("input", { type: "checkbox" });
  const foot = html("div", "foot", keys, html("label", {}, everything, "All facts"));
  /** @type {Graph | undefined} */
  let shown;
  everything.addEventListener("change", () => shown && draw(shown));

  /** @param {Graph} graph */
  function draw(graph) {
    shown = graph;
    const wiring = across(graph, area.clientWidth) ?? down(graph);
    area.classList.toggle("down", wiring.margin > 0);
    boxes.style.paddingLeft = `${wiring.margin}px`;
    const each = wiring.boxes.map(({ node, area }) => {
      const made = box(node, graph, everything.checked);
      made.style.gridArea = area;
      return made;
    });
    fill(boxes, ...each);

    /** @param {GraphNode["id"]} id */
    function measure(id) {
      const index = wiring.boxes.findIndex(({ node }) => node.id === id);
      const {
        offsetLeft: left,
        offsetTop: top,
        offsetWidth,
        offsetHeight: height,
      } = /** @type {HTMLElement} */ (boxes.children[index]);
      return { left, top, right: left + offsetWidth, height };
    }
    const lines = graph.edges.map((edge) => {
      const { path, x, y } = wiring.route(edge, measure);
      const head = svg("path", { class: "head", d: `M${x} ${y}l-7-4v8z` });
      return svg("g", { class: edge.role }, svg("path", { d: path }), head);
    });
    fill(wires, ...lines);
    const roles = [...new Set(graph.edges.map((edge) => edge.role))];
    fill(keys, ...roles.map((role) => html("span", `key wire ${role}`, ROLES[role])));
  }

  return { element: html("div", {}, area, foot), draw };
}
