// What is happening now.

/** @import { Entry } from "./records.js" */
/** @import { OpenWindow, View, Windows } from "./shapes.js" */
import { json, poll } from "./api.js";
import { fill, html } from "./dom.js";
import { Feed, KEPT } from "./feed.js";
import { count, duration, moment } from "./format.js";
import { house } from "./house.js";
import { entryList } from "./records.js";
import { timeline } from "./timeline.js";
import { advice, button, card, choice, fieldList, notice, table } from "./widgets.js";

const LISTED = 100;
const LISTED_WINDOWS = 8;
const SPANS = [30, 60, 300, 1800, 7200, 86400];

/** Those that close first. @param {OpenWindow[]} windows @param {number} now */
function windowTable(windows, now) {
  const left = (/** @type {OpenWindow} */ it) => (it.end ? Date.parse(it.end) - now : Infinity);
  const soonest = windows.toSorted((a, b) => left(a) - left(b) || 0).slice(0, LISTED_WINDOWS);
  const rows = soonest.map((it) => [
    html(
      "div",
      {},
      html("bdi", "type", it.query),
      " ",
      html("span", "quiet", it.clause),
      " ",
      fieldList(it.key ?? {}),
    ),
    moment(Date.parse(it.start)),
    it.end ? duration(Math.max(0, Math.ceil(left(it) / 1000))) : "no limit",
  ]);
  return table(["Query", "Opened", "Closes in"], rows);
}

/** @returns {View} */
export function live() {
  const [events, matches] = [new Feed("event"), new Feed("match")];
  const [demo, drawing, list] = [house(), timeline(), entryList("Latest events and matches")];
  const problems = { events: notice(), matches: notice(), windows: notice() };
  /** @type {Windows | null} */
  let open = null;
  const capture = () => ({
    events: events.entries,
    matches: matches.entries,
    arrived: events.arrived + matches.arrived,
    open,
  });
  /** @type {ReturnType<typeof capture> | null} */
  let paused = null;

  const span = choice(SPANS.map((seconds) => [String(seconds), `Last ${duration(seconds)}`]));
  Object.assign(span, { value: "60", ariaLabel: "Span of the timeline" });
  const kinds = choice([
    ["", "Events and matches"],
    ["match", "Matches"],
    ["event", "Events"],
  ]);
  kinds.ariaLabel = "What to list";
  const hold = button("Pause", () => {
    paused = paused ? null : capture();
    hold.textContent = paused ? "Resume" : "Pause";
    draw();
  });
  const [remark, total, windows] = [html("span"), html("span", "quiet"), html("div")];
  const keys = ["event", "match", "window"].map((kind) => html("span", `key ${kind}`, kind));
  const noWindows = advice("A window opens when a clause such as ", "UNLESS", " starts to wait.");
  const nothing = advice(
    "Nothing has happened yet. Send an event, and it appears here: ",
    `curl ${new URL("events", location.href)} -d '{"type": "Opened", "door": "front"}'`,
  );

  function draw() {
    const state = paused ?? capture();
    // Behind a dialog nothing moves, so the button that opened it is there to take the focus back.
    if (!state.open || document.querySelector("dialog[open]")) return;
    const [now, length] = [
      state.open.now ? Date.parse(state.open.now) : Date.now(),
      Number(span.value) * 1000,
    ];
    const all = [...state.events, ...state.matches];
    const isCut = (/** @type {Entry[]} */ it) =>
      it.length >= KEPT && (it[0]?.time ?? 0) > now - length;
    const remarks = [
      paused && `Paused, and ${count(capture().arrived - paused.arrived)} more have come.`,
      [state.events, state.matches].some(isCut) && `Only the newest ${count(KEPT)} are drawn.`,
      drawing.draw(all, state.open.windows, now, length),
    ];
    fill(remark, remarks.filter(Boolean).join(" "));

    const listed = all.filter((it) => !kinds.value || it.kind === kinds.value);
    list.show(
      listed
        .sort((a, b) => a.time - b.time)
        .slice(-LISTED)
        .reverse(),
    );
    nothing.hidden = all.length > 0;

    const { total: number } = state.open;
    fill(total, number > LISTED_WINDOWS ? `${LISTED_WINDOWS} of ${count(number)}` : count(number));
    fill(windows, number > 0 && windowTable(state.open.windows, now));
    noWindows.hidden = number > 0;
  }
  for (const control of [span, kinds]) control.addEventListener("change", draw);

  const element = html(
    "div",
    "live",
    html("div", "across", ...Object.values(problems).map((it) => it.element), demo.element),
    card("Timeline", [span, hold], drawing.element, html("p", "legend", ...keys, remark)),
    card("Latest", [kinds], nothing, list.element),
    card("Open windows", [total], noWindows, windows),
  );

  return {
    element,
    show(signal) {
      demo.watch(signal);
      events.follow(signal, problems.events);
      matches.follow(signal, problems.matches);
      // The gateway's clock comes with the windows. Drawing at their pace bounds the work in a flood.
      poll(signal, 400, problems.windows, async () => {
        open = await json("windows", { signal });
        draw();
      });
    },
  };
}
