// Events, matches and open windows on a time axis, with a lane for each name.

/** @import { Entry } from "./records.js" */
/** @import { OpenWindow } from "./shapes.js" */
import { html, set, svg } from "./dom.js";
import { counted, moment, timeTicks } from "./format.js";
import { explain } from "./why.js";

const MOST_LANES = 20;
const LANE = 19;
const AXIS = 22;
/** Marks closer than this many pixels are drawn as one. */
const GRAIN = 3;
/** The part of the axis that lies ahead, where windows end. */
const FUTURE = 0.2;

/** @typedef {{name: string, latest: number, entries: Entry[], windows: OpenWindow[]}} Lane */

/** The lanes that were active last, in a steady order. @param {Entry[]} entries @param {OpenWindow[]} windows */
function lanesOf(entries, windows) {
  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  /** @param {string} name @param {number} time */
  const lane = (name, time) => {
    const found = lanes.get(name) ?? { name, latest: time, entries: [], windows: [] };
    found.latest = Math.max(found.latest, time);
    lanes.set(name, found);
    return found;
  };
  for (const it of entries) lane(it.type, it.time).entries.push(it);
  for (const it of windows) lane(it.query, Date.parse(it.start)).windows.push(it);
  const rank = (/** @type {Lane} */ it) => (it.entries[0]?.kind === "event" ? 0 : 1);
  const shown = [...lanes.values()].sort((a, b) => b.latest - a.latest).slice(0, MOST_LANES);
  shown.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return { shown, leftOut: lanes.size - shown.length };
}

/** @param {Entry} it @param {number} x @param {number} y */
const mark = (it, x, y) =>
  it.kind === "event"
    ? svg("circle", { class: "event", cx: x, cy: y, r: 3 })
    : svg("path", { class: "match", d: `M${x} ${y - 5.5}l5.5 5.5-5.5 5.5-5.5-5.5z` });

export function timeline() {
  const drawing = svg("svg", { role: "img", "aria-label": "Timeline. The lists say the same." });
  const element = html("div", "timeline", drawing);
  /** @type {{x: number, y: number, entry: Entry}[]} */
  let marks = [];

  // Marks are redrawn under the pointer, so they are found by place and have no listeners.
  /** @param {MouseEvent} event */
  function pointedAt(event) {
    const { left, top } = drawing.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    const near = marks.filter((it) => Math.abs(it.y - y) <= LANE / 2 && Math.abs(it.x - x) <= 12);
    return near.sort((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x))[0]?.entry;
  }
  element.addEventListener("click", (event) => {
    const found = pointedAt(event);
    if (found?.kind === "match") explain(found);
  });
  element.addEventListener("pointermove", (event) => {
    const found = pointedAt(event);
    element.title = found ? `${found.type} at ${moment(found.time)}` : "";
    element.classList.toggle("pointing", found?.kind === "match");
  });

  /**
   * Gives a remark on what did not fit.
   * @param {Entry[]} entries @param {OpenWindow[]} windows @param {number} now @param {number} span
   */
  function draw(entries, windows, now, span) {
    const width = element.clientWidth;
    const [from, to, left] = [now - span, now + span * FUTURE, width < 480 ? 96 : 128];
    /** @param {number} time */
    const xOf = (time) =>
      left + (width - left) * Math.min(1, Math.max(0, (time - from) / (to - from)));
    const recent = entries.filter((it) => it.time >= from);
    const { shown, leftOut } = lanesOf(recent, windows);
    const height = AXIS + Math.max(shown.length, 4) * LANE;

    const ahead = { x: xOf(now), y: AXIS, width: width - xOf(now), height: height - AXIS };
    /** @type {SVGElement[]} */
    const parts = [svg("rect", { class: "future", ...ahead })];
    for (const { time, label } of timeTicks(from, to, (width - left) / 75)) {
      const x = xOf(time);
      parts.push(svg("path", { class: "grid", d: `M${x} ${AXIS}V${height}` }));
      if (x < width - 28) parts.push(svg("text", { class: "tick", x, y: 13 }, label));
    }
    marks = [];
    shown.forEach((lane, index) => {
      const [y, room] = [AXIS + (index + 0.5) * LANE, Math.floor(left / 7.4)];
      const name = lane.name.length > room ? `${lane.name.slice(0, room - 1)}…` : lane.name;
      parts.push(svg("text", { class: "lane", x: 0, y: y + 4 }, name));
      parts.push(svg("path", { class: "grid", d: `M${left} ${y}H${width}` }));
      const bars = lane.windows.map(({ start, end }) => {
        const [first, last] = [xOf(Date.parse(start)), xOf(end ? Date.parse(end) : to)];
        return `M${first} ${y - 5}H${Math.max(last, first + 2)}v10H${first}z`;
      });
      if (bars.length) parts.push(svg("path", { class: "window", d: bars.join("") }));
      const apart = new Map(
        lane.entries.map((it) => [Math.round(it.time / ((span / width) * GRAIN)), it]),
      );
      const spans = [...apart.values()].map((it) => `M${xOf(it.start)} ${y}H${xOf(it.time)}`);
      parts.push(svg("path", { class: "span", d: spans.join("") }));
      for (const entry of apart.values()) {
        marks.push({ x: xOf(entry.time), y, entry });
        parts.push(mark(entry, xOf(entry.time), y));
      }
    });
    parts.push(svg("path", { class: "now", d: `M${xOf(now)} ${AXIS - 4}V${height}` }));
    set(drawing, { height }).replaceChildren(...parts);
    return leftOut ? `${counted(leftOut, "quieter lane")} left out.` : "";
  }

  return { element, draw };
}
