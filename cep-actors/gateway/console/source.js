// The text of a query, checked by the gateway as it is typed.

/** @import { Check, Diagnostic } from "./shapes.js" */
import { json, latestOnly, pause } from "./api.js";
import { fill, html, set } from "./dom.js";
import { counted } from "./format.js";
import { highlighted } from "./highlight.js";
import { button, notice } from "./widgets.js";

const TYPING_PAUSE = 250;

/** @param {(text: string, check: Check | null) => void} onChange `check` is null until it is known */
export function source(onChange) {
  const input = html("textarea", {
    "aria-label": "Query text",
    "aria-describedby": "verdict",
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    placeholder: "EVENT LeftOpen\nWHEN UNLESS(Opened, Closed, 5 s)\nPARTITION BY door",
  });
  // The text area is transparent, and lies on a coloured copy that gives it its height.
  const copy = html("pre", { "aria-hidden": "true" });
  const [verdict, findings] = [notice(), html("ul", "findings")];
  verdict.element.id = "verdict";
  const nextSignal = latestOnly();

  /** @param {Diagnostic} diagnostic */
  function finding({ severity, message, help, line, column, from, to }) {
    const jump = () => {
      input.focus();
      input.setSelectionRange(from, to);
    };
    const place = line ? button(`Line ${line}:${column}`, jump, "small") : null;
    const word = html("b", severity === "error" ? "bad" : "warn", `${severity} `);
    return html(
      "li",
      {},
      place,
      html("div", {}, word, message, help && html("div", "quiet", help)),
    );
  }

  /** @param {Check | null} check */
  function show(check) {
    const diagnostics = check?.diagnostics ?? [];
    fill(copy, ...highlighted(input.value, diagnostics));
    findings.replaceChildren(...diagnostics.map(finding));
    set(input, { "aria-invalid": check?.ok === false && "true" });
    const errors = diagnostics.filter((it) => it.severity === "error").length;
    if (!check) verdict.say("Write one query, with any declarations that it needs.");
    else if (check.ok) verdict.say("It compiles.", "good");
    else verdict.say(`${counted(errors, "error")}.`, "bad");
  }

  /** Gives null if there is no text, no answer, or newer text. */
  async function check(delay = 0) {
    const [signal, body] = [nextSignal(), input.value];
    fill(copy, ...highlighted(body, []));
    onChange(body, null);
    await pause(delay, signal);
    try {
      /** @type {Check | null} */
      const answer = body.trim() ? await json("check", { method: "POST", body, signal }) : null;
      signal.throwIfAborted();
      show(answer);
      onChange(body, answer);
      return answer;
    } catch (error) {
      verdict.fail(error);
      return null;
    }
  }
  input.addEventListener("input", () => check(TYPING_PAUSE));

  const element = html("div", {}, html("div", "source", copy, input), verdict.element, findings);
  return { element, input, check };
}
