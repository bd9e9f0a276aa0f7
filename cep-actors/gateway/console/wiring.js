// Two ways to place a graph's boxes and to route its edges: across the page, or down it as a list.

/** @import { Graph, GraphNode } from "./shapes.js" */

/** @typedef {Graph["edges"][number]} Edge */
/** @typedef {(id: GraphNode["id"]) => {left: number, right: number, top: number, height: number}} Measure */
/**
 * @typedef {object} Wiring
 * @property {{node: GraphNode, area: string}[]} boxes each with its place in the grid
 * @property {number} margin the room that edges need on the left
 * @property {(edge: Edge, measure: Measure) => {path: string, x: number, y: number}} route ends at the point x, y
 */

/** The least width of a column with its gap, and that gap. */
const [COLUMN, GAP] = [150, 40];
/** Between the upright lines beside a list. */
const RAIL = 9;

/**
 * The gateway's own layout. Null if it is too wide, or an edge would run behind a box or backwards.
 * @param {Graph} graph @param {number} width @returns {Wiring | null}
 */
export function across({ nodes, edges }, width) {
  /** @param {"column" | "row"} axis */
  const places = (axis) => [...new Set(nodes.map((it) => it[axis]))].sort((a, b) => a - b);
  const [columns, rows] = [places("column"), places("row")];
  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** The end whose row is free all the way. @param {Edge} edge */
  function freeEnd(edge) {
    const [from, to] = [byId.get(edge.from), byId.get(edge.to)];
    if (!from || !to || from.column >= to.column) return undefined;
    const between = nodes.filter((it) => from.column < it.column && it.column < to.column);
    return [from, to].find((end) => between.every((it) => it.row !== end.row));
  }
  if (columns.length * COLUMN > width || !edges.every(freeEnd)) return null;

  const ordered = nodes.toSorted((a, b) => a.column - b.column || a.row - b.row);
  return {
    boxes: ordered.map((node) => ({
      node,
      area: `${rows.indexOf(node.row) + 1} / ${columns.indexOf(node.column) + 1}`,
    })),
    margin: 0,
    route(edge, measure) {
      const [from, to] = [measure(edge.from), measure(edge.to)];
      const rivals = edges.filter((it) => it.to === edge.to);
      rivals.sort((a, b) => measure(a.from).top - measure(b.from).top);
      const y = to.top + (to.height * (rivals.indexOf(edge) + 1)) / (rivals.length + 1);
      const [start, x] = [from.top + from.height / 2, to.left];
      const bend = freeEnd(edge)?.id === edge.from ? x - GAP : from.right;
      const curve = `C${bend + 22} ${start} ${bend + 10} ${y} ${bend + GAP - 7} ${y}`;
      return { path: `M${from.right} ${start}H${bend}${curve}H${x}`, x, y };
    },
  };
}

/** Each node follows what it reads, so that edges are short. @param {Graph} graph */
function readingOrder({ nodes, edges }) {
  const seen = new Set();
  /** @type {GraphNode[]} */
  const order = [];
  /** @param {GraphNode | undefined} node */
  function visit(node) {
    if (!node || seen.has(node)) return;
    seen.add(node);
    for (const { from, to } of edges) if (to === node.id) visit(nodes.find((it) => it.id === from));
    order.push(node);
  }
  const last = nodes.toSorted((a, b) => b.column - a.column);
  [...last.filter((it) => it.kind === "query"), ...last].forEach(visit);
  return order;
}

/** One box to a line, which fits any width. @param {Graph} graph @returns {Wiring} */
export function down(graph) {
  const order = readingOrder(graph);
  const lineOf = (/** @type {GraphNode["id"]} */ id) => order.findIndex((it) => it.id === id);
  // Edges with one end and one role share a rail. It leaves a box low down and enters one high up.
  const keyOf = (/** @type {Edge} */ edge) => `${edge.to} ${edge.role}`;
  const bundles = [...new Set(graph.edges.map(keyOf))].map((key) => {
    const own = graph.edges.filter((it) => keyOf(it) === key);
    const lines = own.flatMap((it) => [lineOf(it.from) + 0.5, lineOf(it.to)]);
    return { key, to: own[0]?.to, first: Math.min(...lines), last: Math.max(...lines), rail: 0 };
  });
  bundles.sort((a, b) => a.last - a.first - (b.last - b.first));
  for (const bundle of bundles) {
    const crossed = bundles.filter((it) => it.first <= bundle.last && bundle.first <= it.last);
    const taken = crossed.map((it) => it.rail);
    while (taken.includes(bundle.rail)) bundle.rail++;
  }
  return {
    boxes: order.map((node) => ({ node, area: "auto" })),
    margin: RAIL * (1 + Math.max(0, ...bundles.map((it) => it.rail))),
    route(edge, measure) {
      const [from, to] = [measure(edge.from), measure(edge.to)];
      const rivals = bundles.filter((it) => it.to === edge.to);
      const place = rivals.findIndex((it) => it.key === keyOf(edge));
      const [x, y] = [to.left, to.top + 8 + 9 * place];
      const rail = x - RAIL * (rivals[place]?.rail ?? 0) - 6;
      return { path: `M${x} ${from.top + from.height - 7}H${rail}V${y}H${x}`, x, y };
    },
  };
}
