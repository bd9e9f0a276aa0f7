// The gateway's token. It stays in this tab, and travels only in a header.

import { html } from "./dom.js";
import { dialog, form, labelled } from "./widgets.js";

const KEY = "cedro-token";

/** A browser may forbid storage. The token then lasts until the page is reloaded. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

let token = storage()?.getItem(KEY) ?? null;
/** @type {Promise<void> | null} */
let asking = null;

export const currentToken = () => token;

export function forgetToken() {
  storage()?.removeItem(KEY);
  location.reload();
}

/** Waits for a better token. All who wait share one dialog. @param {string | null} refused */
export async function replaceToken(refused) {
  if (refused === token) await (asking ??= ask().finally(() => (asking = null)));
}

/** @returns {Promise<void>} */
function ask() {
  const input = html("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A token is one word of printable ASCII.",
  });
  const reason =
    token === null
      ? html("p", {}, "It was started with CEDRO_TOKEN, --token-file or a token in its settings.")
      : html("p", { class: "bad", role: "alert" }, "The gateway did not accept that token.");
  return new Promise((done) => {
    const submit = () => {
      token = input.value.trim();
      storage()?.setItem(KEY, token);
      box.close();
    };
    const fields = form(submit, labelled("Token", input), html("button", "primary", "Connect"));
    const box = dialog("This gateway needs its token", reason, fields);
    // Nothing works without it. If the dialog is closed all the same, the next refusal reopens it.
    box.addEventListener("cancel", (event) => event.preventDefault());
    box.addEventListener("close", () => done());
  });
}
