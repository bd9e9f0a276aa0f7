// All that is plugged into the gateway.

/** @import { Health, View } from "./shapes.js" */
import { json, poll } from "./api.js";
import { fill, html } from "./dom.js";
import { nodeList } from "./nodes.js";
import { sensorList } from "./sensors.js";
import { badge, card, notice, table } from "./widgets.js";

/** @returns {View} */
export function devices() {
  const [sensors, nodes, problem, states] = [sensorList(), nodeList(), notice(), html("div")];
  const connectors = card("Connectors", [], states);
  connectors.hidden = true;

  /** @param {Health} health */
  function showConnectors(health) {
    const rows = Object.entries(health.connectors ?? {}).map(([name, state]) => [
      name,
      state === "ok" ? badge("up", "good") : html("div", "bad", state),
    ]);
    connectors.hidden = rows.length === 0;
    fill(states, table(["Name", "State"], rows));
  }

  return {
    element: html(
      "div",
      {},
      problem.element,
      html("div", "stack", sensors.element, nodes.element, connectors),
    ),
    show(signal) {
      poll(signal, 1000, problem, () =>
        Promise.all([
          json("sensors", { signal }).then(sensors.show),
          json("nodes", { signal }).then(nodes.show),
          json("healthz", { signal }).then(showConnectors),
        ]),
      );
    },
  };
}
