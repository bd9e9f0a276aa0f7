// A numeric field over time, from the archive, kept up to date.

/** @import { Series } from "./plot.js" */
/** @import { Entry } from "./records.js" */
/** @import { ArchivedType, View } from "./shapes.js" */
import { json, latestOnly, lines, poll, request, withParameters } from "./api.js";
import { fill, html } from "./dom.js";
import { count, counted, duration, valueText } from "./format.js";
import { figure, plot } from "./plot.js";
import { entry } from "./records.js";
import { advice, card, choice, labelled, notice, table } from "./widgets.js";

const MOST_EVENTS = 5000;
const MOST_SERIES = 8;
const SPANS = [300, 3600, 86400, 604800];

/** The numbers in `fields`, and all else, by dotted names. @param {unknown} fields @returns {[string, unknown][]} */
function flattened(fields, prefix = "") {
  return Object.entries(fields ?? {}).flatMap(([name, value]) =>
    value?.constructor === Object
      ? flattened(value, `${prefix}${name}.`)
      : [[prefix + name, value]],
  );
}

/** @typedef {{time: number, fields: Map<string, unknown>}} Reading */

/** @param {Reading[]} readings @param {string} field @param {string} key @returns {Series[]} */
function seriesOf(readings, field, key) {
  /** @type {Map<string, Series>} */
  const series = new Map();
  for (const { time, fields } of readings) {
    const name = key ? valueText(fields.get(key)) : field;
    const found = series.get(name) ?? { name, points: [] };
    found.points.push({ time, value: Number(fields.get(field)) });
    series.set(name, found);
  }
  return [...series.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** @param {Series[]} series */
function summary(series) {
  const rows = series.map(({ name, points }, index) => {
    const values = points.map((it) => it.value);
    const mean = values.reduce((sum, it) => sum + it / values.length, 0);
    const numbers = [
      values.at(-1) ?? 0,
      Math.min(...values),
      Number(mean.toPrecision(4)),
      Math.max(...values),
    ];
    return [html("bdi", `key colour-${index}`, name), ...numbers.map(figure)];
  });
  return table(["Line", "Last", "Least", "Mean", "Most"], rows);
}

/** @param {Iterable<string>} names @returns {[string, string][]} */
const options = (names) => [...names].map((name) => [name, name]);

/** @returns {View} */
export function charts() {
  const [type, field, key] = [choice(), choice(), choice()];
  const span = choice(SPANS.map((seconds) => [String(seconds), `Last ${duration(seconds)}`]));
  span.value = "3600";
  const [problem, drawing, numbers, remark] = [
    notice(),
    plot(),
    html("div"),
    html("span", "quiet"),
  ];
  const none = advice(
    "No event has had a number yet. Send some like ",
    '{"type": "Reading", "celsius": 21.5}',
    " and they are drawn here.",
  );
  const controls = html(
    "div",
    "controls",
    labelled("Type", type),
    labelled("Field", field),
    labelled("A line for each", key),
    labelled("Span, up to the newest", span),
  );
  const body = html("div", { hidden: true }, controls, drawing.element, numbers);
  const element = card("Charts", [remark], problem.element, none, body);
  const nextSignal = latestOnly();
  /** @type {{path: string, entries: Entry[]}} */
  let loaded = { path: "", entries: [] };
  let isKeyChosen = false;

  function draw() {
    const readings = loaded.entries
      .map(({ time, fields }) => ({ time, fields: new Map(flattened(fields)) }))
      .filter(({ fields }) => Number.isFinite(fields.get(field.value)));
    const names = new Set(readings.slice(-50).flatMap((it) => [...it.fields.keys()]));
    names.delete(field.value);
    key.offer([["", "(one line)"], ...options([...names].sort())]);
    // A text that every reading has most likely names its sensor.
    const isName = (/** @type {string} */ name) =>
      readings.every((it) => typeof it.fields.get(name) === "string");
    if (!isKeyChosen) key.value = [...names].find(isName) ?? "";

    const series = seriesOf(readings, field.value, key.value);
    const shown = series.slice(0, MOST_SERIES);
    const remarks = [
      counted(readings.length, "value"),
      loaded.entries.length >= MOST_EVENTS && `of the newest ${count(MOST_EVENTS)} events`,
      series.length > MOST_SERIES && `(${MOST_SERIES} of ${count(series.length)} lines)`,
    ];
    fill(remark, remarks.filter(Boolean).join(" "));
    drawing.element.hidden = !shown.length;
    if (shown.length) drawing.draw(shown);
    fill(
      numbers,
      shown.length ? summary(shown) : html("p", "advice", "This span has no such value."),
    );
  }

  /** @param {AbortSignal} signal */
  async function refresh(signal) {
    /** @type {ArchivedType[]} */
    const all = await json("archive/types", { signal });
    const types = all.filter((it) => it.numeric.length > 0);
    const isFirstChoice = !type.value;
    type.offer(options(new Set(types.map((it) => it.type))));
    const byActivity = types.toSorted((a, b) => Date.parse(b.last) - Date.parse(a.last));
    if (isFirstChoice) type.value = byActivity[0]?.type ?? "";
    const chosen = types.find((it) => it.type === type.value);
    [body.hidden, none.hidden] = [!chosen, Boolean(chosen)];
    if (!chosen) return;
    field.offer(options(chosen.numeric));
    const from = (Date.parse(chosen.last) - Number(span.value) * 1000) / 1000;
    const path = withParameters("archive", {
      type: chosen.type,
      from,
      order: "newest",
      limit: MOST_EVENTS,
    });
    // The path has the time of the newest event, so a quiet stream is not read again.
    if (path !== loaded.path) {
      const found = await lines(await request(path, { signal }));
      loaded = { path, entries: found.reverse().map((line) => entry(line, chosen.kind)) };
    }
    draw();
  }

  /** @type {AbortSignal | undefined} */
  let shown;
  function restart() {
    const signal = nextSignal(shown);
    poll(signal, 2000, problem, () => refresh(signal));
  }
  controls.addEventListener("change", ({ target }) => {
    if (target === key || target === type) isKeyChosen = target === key;
    restart();
  });

  return {
    element,
    show(signal) {
      shown = signal;
      loaded.path = "";
      restart();
    },
  };
}
