// The simulated house of `cedro demo`. Any other gateway has none.

/** @import { House } from "./shapes.js" */
import { ifAbsent, json, latestOnly, poll, request } from "./api.js";
import { fill, html, keyed } from "./dom.js";
import { spaced } from "./format.js";
import { badge, button, card, notice } from "./widgets.js";

/** @type {Record<string, "good" | "warn" | "bad">} */
const MODE_TONES = { stay: "good", away: "good", arming: "warn", entry: "warn", alarm: "bad" };

/** @param {House["rooms"][number]} room */
function roomBox({ name, devices }) {
  const each = devices.map((it) => {
    const own = it.name.replace(`${name}_`, "");
    return html("li", it.active ? "active" : "", spaced(own), " ", html("span", {}, it.state));
  });
  return html("div", "room", html("h3", {}, name), html("ul", {}, ...each));
}

export function house() {
  const mode = html("span", { class: "mode", role: "status" });
  const [actions, rooms] = [html("div", "controls"), html("div", "rooms")];
  const [problem, outcome] = [notice(), notice()];
  const element = card(
    "House",
    [mode, html("span", "quiet", "Simulated. Arm it, wait for the exit delay, and break in.")],
    actions,
    rooms,
    problem.element,
    outcome.element,
  );
  element.classList.add("house");
  element.hidden = true;
  const nextSignal = latestOnly();

  /** @param {string} id */
  function act(id) {
    outcome.say();
    request(`demo/${encodeURIComponent(id)}`, { method: "POST" }).catch(outcome.fail);
  }
  const showActions = keyed(
    actions,
    (/** @type {House["actions"][number]} */ action) => action.id,
    ({ id, label }) => ({ element: button(label, () => act(id)) }),
  );

  /** @param {AbortSignal} within */
  function watch(within) {
    const signal = nextSignal(within);
    poll(signal, 400, problem, async () => {
      /** @type {House | null} */
      const state = await json("demo", { signal }).catch(ifAbsent);
      element.hidden = !state;
      if (!state) return nextSignal();
      const tone = MODE_TONES[state.mode] ?? "plain";
      fill(mode, badge(state.mode, tone), " ", state.siren && badge("siren on", "bad"));
      fill(rooms, ...state.rooms.map(roomBox));
      return showActions(state.actions);
    });
  }

  return { element, watch };
}
