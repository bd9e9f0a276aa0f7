// Builds and updates elements. A string always becomes text, never markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {Child[]} children */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes `false` and `undefined` remove one
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is the class
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...present(children));
  return set(element, typeof attributes === "string" ? { class: attributes } : attributes);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.append(...present(children));
  return set(element, attributes);
}

/**
 * Replaces the children that differ, so that a selection in the others survives and a live region
 * does not repeat itself. Not for children with listeners: see `keyed`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const nodes = present(children).map((it) => (typeof it === "string" ? new Text(it) : it));
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}

/**
 * Gives a function that makes `parent` show a list. An item keeps its element for as long as its key
 * is listed, and with it the focus and whatever was typed.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => unknown} keyOf
 * @param {(item: Item) => {element: Element, update?: (item: Item) => void}} create
 * @returns {(items: Item[]) => void}
 */
export function keyed(parent, keyOf, create) {
  /** @type {Map<unknown, ReturnType<typeof create>>} */
  let rows = new Map();
  return (items) => {
    const before = rows;
    rows = new Map();
    for (const item of items) {
      const row = before.get(keyOf(item)) ?? create(item);
      row.update?.(item);
      rows.set(keyOf(item), row);
    }
    for (const [key, row] of before) if (!rows.has(key)) row.element.remove();
    let next = parent.firstElementChild;
    for (const { element } of rows.values()) {
      // Moving an element would take its focus, so the others move around that one.
      if (element === next || element.contains(document.activeElement)) {
        next = element.nextElementSibling;
      } else parent.insertBefore(element, next);
    }
  };
}
