// Sensors with their last values, and actuators to command.

/** @import { Sensor } from "./shapes.js" */
import { request } from "./api.js";
import { fill, html, keyed } from "./dom.js";
import { moment, valueText } from "./format.js";
import { advice, badge, button, card, fieldList, form, notice } from "./widgets.js";

/** JSON is sent as typed, and anything else as a text. @param {string} typed */
function asJson(typed) {
  try {
    JSON.parse(typed);
    return typed;
  } catch {
    return JSON.stringify(typed);
  }
}

/** @param {Sensor} sensor */
function reading({ value, unit, time }) {
  if (!time) return html("span", "quiet", "No value yet");
  if (value?.constructor === Object) return fieldList({ ...value });
  return html("span", {}, html("bdi", "value", valueText(value)), unit && ` ${unit}`);
}

/** @param {Sensor} sensor */
function tile({ name, readable, writable }) {
  const path = `sensors/${encodeURIComponent(name)}`;
  const [state, outcome] = [html("div"), notice()];
  /** @param {RequestInit} options @param {string} done */
  const send = (options, done) => {
    outcome.say("Waiting for the device…");
    request(path, options).then(() => outcome.say(done, "good"), outcome.fail);
  };
  const input = html("input", {
    "aria-label": `New value of ${name}`,
    placeholder: "true, 21.5, on",
    required: true,
  });
  const controls = form(
    () => send({ method: "PUT", body: asJson(input.value) }, `Sent ${asJson(input.value)}.`),
    writable && input,
    writable && html("button", { "aria-label": `Set ${name}` }, "Set"),
    readable &&
      Object.assign(
        button("Read", () => send({}, "")),
        { ariaLabel: `Read ${name}` },
      ),
  );

  /** @param {Sensor} sensor */
  function update(sensor) {
    const { driver, up, why, time, fresh } = sensor;
    const about = [driver, time && moment(Date.parse(time)), time && !fresh && "stale"];
    fill(
      state,
      html("header", {}, html("h3", {}, name), up ? badge("up", "good") : badge("down", "bad")),
      html("p", "reading", reading(sensor)),
      html("p", "quiet", about.filter(Boolean).join(" · ")),
      !up && why && html("p", "bad", why),
    );
  }

  return { element: html("li", "tile", state, controls, outcome.element), update };
}

export function sensorList() {
  const list = html("ul", "tiles");
  const none = advice(
    "There are none. A table ",
    "[sensor.NAME]",
    " in the gateway's settings adds one.",
  );
  const update = keyed(
    list,
    (/** @type {Sensor} */ it) => [it.name, it.readable, it.writable].join(),
    tile,
  );

  /** @param {Sensor[]} sensors */
  function show(sensors) {
    none.hidden = sensors.length > 0;
    update(sensors);
  }

  return { element: card("Sensors and actuators", [], none, list), show };
}
