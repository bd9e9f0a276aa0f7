// A gateway with something in every view.

/** @import { Owner } from "./gateway.js" */
import { broker } from "./broker.js";
import { serve } from "./gateway.js";

export const DOORS =
  "EVENT LeftOpen WHEN UNLESS(Opened, Closed, 5 s) PARTITION BY door DEADLINE 10 s";

const HALL = `INPUT Button_A() AT MOST 1 PER 1 s
INPUT Button_B() AT MOST 1 PER 1 s
EVENT Unanswered WHEN UNLESS(Button_A, Button_B, 5 s) DEADLINE 20 ms`;

/** The node is not plugged in. @param {string} url */
const settings = (url) => `clock = "events"
[mqtt.home]
url = "${url}"
[sensor.attic]
unit = "°C"
mqtt = { state = "attic/state" }
[sensor.lamp]
mqtt = { state = "lamp/state", command = "lamp/set" }
[node.hall]
port = "unix:hall.socket"
queries = "hall.cedr"
board = "microbit"`;

/** A time on one fixed morning. @param {number} seconds */
export const at = (seconds) => new Date(Date.UTC(2025, 2, 1, 8, 0, seconds)).toISOString();

/** Its clock follows the events. @param {Owner} owner */
export const replaying = (owner, queries = DOORS) =>
  serve(owner, queries, { settings: 'clock = "events"' });

/** @param {Owner} owner */
export async function site(owner, queries = DOORS) {
  const devices = await broker(owner);
  const options = { settings: settings(devices.url), files: { "hall.cedr": HALL } };
  return { devices, gateway: await serve(owner, queries, options) };
}
