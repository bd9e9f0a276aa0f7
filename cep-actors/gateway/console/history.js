// Looks events and matches up in the archive, a page at a time.

/** @import { ArchivedType, View } from "./shapes.js" */
import { gapWarning, json, latestOnly, lines, nextPage, request, withParameters } from "./api.js";
import { html, set } from "./dom.js";
import { count, counted } from "./format.js";
import { entry, entryList } from "./records.js";
import { button, card, choice, form, labelled, notice } from "./widgets.js";

const PAGE = 50;
/** Each region's parameter, name and numbers. @type {[string, string, string][]} */
const REGIONS = [
  ["geo_circle", "Circle on the globe", "lat, lon, metres"],
  ["geo_box", "Box on the globe", "south, west, north, east"],
  ["geo_polygon", "Polygon on the globe", "lat, lon, lat, lon, …"],
  ["circle", "Circle in the plane", "x, y, radius"],
  ["box", "Box in the plane", "x, y, x, y"],
  ["polygon", "Polygon in the plane", "x, y, x, y, …"],
];

/** @param {Blob} file @param {string} name */
function save(file, name) {
  const address = URL.createObjectURL(file);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}

/** @param {HTMLInputElement} input */
const instant = (input) => input.value && new Date(input.value).toISOString();

/** @returns {View} */
export function history() {
  const type = choice([["", "All"]]);
  const from = html("input", { type: "datetime-local", step: 1 });
  const to = html("input", { type: "datetime-local", step: 1 });
  const where = html("input", {
    placeholder: "celsius > 20",
    spellcheck: "false",
    autocapitalize: "off",
  });
  const order = choice([
    ["newest", "Newest first"],
    ["", "Oldest first"],
  ]);
  const region = choice([["", "Anywhere"]]);
  region.append(...REGIONS.map(([value, name]) => html("option", { value }, name)));
  const numbers = html("input");
  const extent = set(labelled("Its numbers", numbers), { hidden: true });
  region.addEventListener("change", () => {
    extent.hidden = !region.value;
    numbers.placeholder = REGIONS.find(([value]) => value === region.value)?.[2] ?? "";
  });
  const [outcome, list, nextSignal] = [notice(), entryList("Found in the archive"), latestOnly()];
  /** @type {ArchivedType[]} */
  let types = [];
  /** The paths of the pages up to the one shown. @type {string[]} */
  let trail = [];
  /** @type {string | null} */
  let following = null;

  const filter = () => ({
    type: type.value,
    from: instant(from),
    to: instant(to),
    where: where.value.trim(),
    order: order.value,
    ...(region.value && { [region.value]: numbers.value }),
  });

  /** A type may be both, and then only a match has an id and a start. @param {string} line */
  function read(line) {
    const event = entry(line, "event");
    const isMatched = types.some((it) => it.type === event.type && it.kind === "match");
    return isMatched && "id" in event.fields && "start" in event.fields
      ? entry(line, "match")
      : event;
  }

  /** @param {number} rows */
  function summary(rows) {
    if (rows) return `Page ${count(trail.length)}, with ${counted(rows, "row")}.`;
    if (following) return "Nothing fits so far. The next page searches on.";
    if (trail.length > 1) return "There is no more.";
    if (types.length) return "Nothing in the archive fits.";
    return "The archive is empty. Events and matches appear here as they come.";
  }

  /** @param {string[]} paths */
  async function turnTo(paths) {
    const signal = nextSignal();
    try {
      types = await json("archive/types", { signal });
      /** @type {[string, string][]} */
      const names = [...new Set(types.map((it) => it.type))].map((name) => [name, name]);
      type.offer([["", "All"], ...names]);
      const answer = await request(paths.at(-1) ?? "", { signal });
      const found = await lines(answer);
      [trail, following] = [paths, nextPage(answer)];
      list.show(found.map(read));
      outcome.say(summary(found.length) + gapWarning(answer));
    } catch (error) {
      if (signal.aborted) return;
      [trail, following] = [[], null];
      list.show([]);
      outcome.fail(error);
    }
    // A disabled button would drop the focus.
    set(back, { "aria-disabled": String(trail.length < 2) });
    set(on, { "aria-disabled": String(!following) });
  }

  async function download() {
    outcome.say("Exporting…");
    const answer = await request(withParameters("archive", { ...filter(), format: "csv" }));
    save(await answer.blob(), `${type.value || "archive"}.csv`);
    if (!nextPage(answer)) outcome.say(`Exported.${gapWarning(answer)}`);
    else outcome.say("There is more than one file takes. Export the rest by its times.", "warn");
  }

  const search = () => turnTo([withParameters("archive", { ...filter(), limit: PAGE })]);
  const back = button("Previous", () => trail.length > 1 && turnTo(trail.slice(0, -1)));
  const on = button("Next", () => following && turnTo([...trail, following]));
  const controls = form(
    search,
    labelled("Type", type),
    set(labelled("Where", where), { class: "grow" }),
    labelled("From", from),
    labelled("To", to),
    labelled("Place", region),
    extent,
    labelled("Order", order),
    html("button", "primary", "Search"),
  );
  const exporter = button("Export CSV", () => download().catch(outcome.fail));
  const pager = html("div", "pager", outcome.element, back, on);

  return {
    element: card("History", [exporter], controls, pager, list.element),
    show: () => (trail.length > 1 ? turnTo(trail) : search()),
  };
}
