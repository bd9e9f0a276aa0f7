// A query's objects, with their counts, and the edges between them.

/** @import { Graph, GraphNode } from "./shapes.js" */
import { fill, html, svg } from "./dom.js";
import { count } from "./format.js";

/** The width that a column needs. With less, the graph runs downwards. */
const COLUMN = 175;
const ROLES = { plain: "", negated: "not", on: "on", off: "off" };

/** @param {GraphNode} node @param {Graph} graph */
function box(node, graph) {
  const sources = graph.edges
    .filter((edge) => edge.to === node.id)
    .map((edge) => {
      return `${ROLES[edge.role]} ${graph.nodes.find((it) => it.id === edge.from)?.label}`;
    });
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
  return html(
    "div",
    { class: `object ${node.kind}`, "data-id": node.id },
    html("bdi", "type", node.label),
    ...node.facts.map(([name, value]) =>
      html("div", "fact", html("span", "quiet", `${name} `), value),
    ),
    counts,
    sources.length > 0 && html("span", "unseen", `Reads ${sources.join(", ")}.`),
  );
}

/**
 * A curve from one box to another. `share` spreads the edges that end at one box along its side.
 * @param {HTMLElement} from @param {HTMLElement} to @param {number} share @param {boolean} isDown
 */
function curve(from, to, share, isDown) {
  if (isDown) {
    const [x0, y0] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight];
    const [x, y] = [to.offsetLeft + to.offsetWidth * share, to.offsetTop];
    const line = `M${x0} ${y0}C${x0} ${y - 12} ${x} ${y - 32} ${x} ${y - 6}`;
    return { line, head: `M${x} ${y}l-4-7h8z`, label: { x: x + 7, y: y - 5 } };
  }
  const [x0, y0] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2];
  const [x, y] = [to.offsetLeft, to.offsetTop + to.offsetHeight * share];
  const line = `M${x0} ${y0}H${x - 44}C${x - 20} ${y0} ${x - 30} ${y} ${x - 6} ${y}`;
  return { line, head: `M${x} ${y}l-7-4v8z`, label: { x: x - 22, y: y - 6 } };
}

export function objectGraph() {
  const [wires, boxes] = [svg("svg", { "aria-hidden": "true" }), html("div", "objects")];
  const element = html("div", "graph", wires, boxes);

  /** @param {Graph} graph */
  function draw(graph) {
    const nodes = graph.nodes.toSorted((a, b) => a.column - b.column || a.row - b.row);
    /** @param {"column" | "row"} axis */
    const places = (axis) => [...new Set(nodes.map((it) => it[axis]))].sort((a, b) => a - b);
    const [columns, rows] = [places("column"), places("row")];
    const isDown = columns.length * COLUMN > element.clientWidth;
    element.classList.toggle("down", isDown);
    const each = nodes.map((node) => {
      const place = [rows.indexOf(node.row) + 1, columns.indexOf(node.column) + 1];
      const made = box(node, graph);
      made.style.gridArea = (isDown ? place.reverse() : place).join(" / ");
      return made;
    });
    fill(boxes, ...each);

    const placed = new Map(
      nodes.map((node, index) => [node.id, { node, box: boxes.children[index] }]),
    );
    const rowOf = (/** @type {GraphNode["id"]} */ id) => placed.get(id)?.node.row ?? 0;
    const edges = graph.edges.toSorted((a, b) => rowOf(a.from) - rowOf(b.from));
    const lines = edges.map((edge) => {
      const [from, to] = [placed.get(edge.from)?.box, placed.get(edge.to)?.box];
      if (!(from instanceof HTMLElement && to instanceof HTMLElement)) return null;
      const rivals = edges.filter((it) => it.to === edge.to);
      const { line, head, label } = curve(
        from,
        to,
        (rivals.indexOf(edge) + 1) / (rivals.length + 1),
        isDown,
      );
      const parts = [svg("path", { d: line }), svg("path", { class: "head", d: head })];
      return svg("g", { class: edge.role }, ...parts, svg("text", label, ROLES[edge.role]));
    });
    fill(wires, ...lines);
  }

  return { element, draw };
}
