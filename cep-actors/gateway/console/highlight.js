// Colours a query, and marks its errors. Only the compiler decides what the text means.

/** @import { Diagnostic } from "./shapes.js" */
import { html } from "./dom.js";

const TOKEN =
  /(?<comment>(?:--|\/\/).*)|(?<literal>'.*?'|".*?"|\b\d[\d.:]*)|`.*?`|(?<keyword>\b[A-Z][A-Z_]+\b)/g;

/**
 * The part of `text` to mark. A place with nothing to see, such as the end, marks the character
 * before it.
 * @param {string} text @param {Diagnostic} diagnostic
 */
function visibleRange(text, { from, to }) {
  if (from === null || to === null) return [0, 0];
  if (text.slice(from, to).trim()) return [from, to];
  const end = text.slice(0, from).trimEnd().length;
  return [Math.max(0, end - 1), end];
}

/** One element for each line. @param {string} text @param {Diagnostic[]} diagnostics */
export function highlighted(text, diagnostics) {
  /** The classes of each UTF-16 unit. @type {string[]} */
  const styles = new Array(text.length).fill("");
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKEN)) {
    styles.fill(
      Object.keys(groups).find((name) => groups[name]) ?? "",
      index,
      index + token.length,
    );
  }
  for (const diagnostic of diagnostics) {
    const [from = 0, to = 0] = visibleRange(text, diagnostic);
    for (let at = from; at < Math.min(to, text.length); at++)
      styles[at] += ` ${diagnostic.severity}`;
  }
  let start = 0;
  return text.split("\n").map((line) => {
    const [element, end] = [html("span", "line"), start + line.length];
    for (let from = start, to = start + 1; to <= end; to++) {
      if (to < end && styles[to] === styles[from]) continue;
      const [style, part] = [styles[from], text.slice(from, to)];
      element.append(style ? html("span", style, part) : part);
      from = to;
    }
    start = end + 1;
    element.append("\n");
    return element;
  });
}
