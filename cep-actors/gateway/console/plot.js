// Lines of values over time.

import { fill, html, set, svg } from "./dom.js";
import { moment, timeTicks } from "./format.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [320, 58, 10, 26];

/** @typedef {{time: number, value: number}} Point */
/** Its points are oldest first, and there is at least one. @typedef {{name: string, points: Point[]}} Series */

/** @param {number} value */
export function figure(value) {
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return value.toLocaleString("en", { maximumSignificantDigits: size < 1e6 ? 6 : 9 });
}

/** Round values from below `low` to above `high`. @param {number} low @param {number} high */
function valueTicks(low, high) {
  const rough = high / 4 - low / 4 || Math.abs(high) / 10 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const steps = Math.min(6, Math.max(1, Math.ceil(high / step) - first) || 1);
  return Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
}

export function plot() {
  const drawing = svg("svg", {
    role: "img",
    height: HEIGHT,
    "aria-label": "Chart. The table sums it up.",
  });
  const [lines, cursor, reading] = [svg("g"), svg("path", { class: "now" }), html("p", "legend")];
  drawing.append(lines, cursor);
  const element = html("div", "plot", drawing, reading);
  /** @type {(Point & {name: string, x: number, y: number})[]} */
  let placed = [];

  drawing.addEventListener("pointermove", (event) => {
    const { left, top } = drawing.getBoundingClientRect();
    /** @param {{x: number, y: number}} it */
    const distance = (it) =>
      Math.hypot(it.x + left - event.clientX, (it.y + top - event.clientY) / 4);
    const near = placed.reduce(
      (best, it) => (best && distance(best) < distance(it) ? best : it),
      placed[0],
    );
    if (!near) return;
    set(cursor, { d: `M${near.x} ${TOP}V${HEIGHT - BOTTOM}` });
    fill(reading, `${near.name}: ${figure(near.value)} at ${moment(near.time)}`);
  });
  drawing.addEventListener("pointerleave", () => {
    set(cursor, { d: false });
    fill(reading);
  });

  /** @param {Series[]} series */
  function draw(series) {
    const [all, width] = [series.flatMap((it) => it.points), element.clientWidth];
    const [times, values] = [all.map((it) => it.time), all.map((it) => it.value)];
    const to = Math.max(...times);
    const from = Math.min(...times, to - 1000);
    const ticks = valueTicks(Math.min(...values), Math.max(...values));
    const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
    const xOf = (/** @type {number} */ time) =>
      LEFT + ((width - LEFT - 6) * (time - from)) / (to - from);
    const yOf = (/** @type {number} */ value) =>
      TOP + (HEIGHT - TOP - BOTTOM) * ((high - value) / (high - low) || 0);

    /** @type {SVGElement[]} */
    const parts = ticks.flatMap((value) => [
      svg("path", { class: "grid", d: `M${LEFT} ${yOf(value)}H${width}` }),
      svg("text", { class: "value", x: LEFT - 6, y: yOf(value) + 4 }, figure(value)),
    ]);
    for (const { time, label } of timeTicks(from, to, (width - LEFT) / 85)) {
      const x = xOf(time);
      parts.push(svg("path", { class: "grid", d: `M${x} ${TOP}V${HEIGHT - BOTTOM + 4}` }));
      if (x < width - 32) parts.push(svg("text", { class: "tick", x, y: HEIGHT - 6 }, label));
    }
    placed = [];
    series.forEach(({ name, points }, index) => {
      const own = points.map((it) => ({ ...it, name, x: xOf(it.time), y: yOf(it.value) }));
      placed.push(...own);
      const places = own.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`);
      const line = svg("path", { d: `M${places.join("L")}` });
      const dotted = places.length > 60 ? places.slice(-1) : places;
      const dots = svg("path", { class: "dots", d: dotted.map((it) => `M${it}h0`).join("") });
      parts.push(svg("g", { class: `series colour-${index}` }, line, dots));
    });
    fill(lines, ...parts);
  }

  return { element, draw };
}
