// Whether the gateway is there, in the page's header.

/** @import { Health } from "./shapes.js" */
import { json, pause } from "./api.js";
import { fill, html, set } from "./dom.js";
import { counted } from "./format.js";
import { currentToken, forgetToken } from "./token.js";
import { button } from "./widgets.js";

const PATIENCE = 8000;

/** @param {() => void} onReturn called when a lost connection is back */
export function connection(onReturn) {
  const state = html("span", { class: "state", role: "status" }, "Connecting");
  const forget = set(button("Forget token", forgetToken, "small"), { hidden: true });
  const banner = html("p", { class: "banner", role: "alert" });
  let isLost = false;

  /** @param {Health | null} health */
  function report(health) {
    const down = Object.values(health?.connectors ?? {}).filter((it) => it !== "ok").length;
    let [tone, text] = ["good", "Connected"];
    if (!health) [tone, text] = ["bad", "Disconnected"];
    else if (!health.connectors) [tone, text] = ["warn", "Needs a token"];
    else if (down) [tone, text] = ["warn", `${counted(down, "connector")} down`];
    fill(set(state, { class: `state ${tone}` }), text);
    fill(banner, !health && "The connection is lost, so what you see may be old. Trying again…");
    forget.hidden = currentToken() === null;
    if (isLost && health) onReturn();
    isLost = !health;
  }

  /** @param {AbortSignal} signal */
  async function watch(signal) {
    while (!signal.aborted) {
      const limited = AbortSignal.timeout(PATIENCE);
      report(await json("healthz", { signal: limited }).catch(() => null));
      await pause(1500, signal);
    }
  }

  return { element: html("div", "connection", forget, state), banner, watch };
}
