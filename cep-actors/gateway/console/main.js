// The frame of the page: it shows the view that the address names, and stops all others.

/** @import { View } from "./shapes.js" */
import { latestOnly } from "./api.js";
import { charts } from "./charts.js";
import { connection } from "./connection.js";
import { devices } from "./devices.js";
import { html, set } from "./dom.js";
import { editor } from "./editor.js";
import { history } from "./history.js";
import { live } from "./live.js";
import { queries } from "./queries.js";

/** @param {string} title @param {View} view */
function tab(title, view) {
  const id = title.toLowerCase();
  return { id, title, view, link: html("a", { href: `#${id}` }, title) };
}

const home = tab("Live", live());
const tabs = [
  home,
  tab("Queries", queries()),
  tab("Editor", editor()),
  tab("History", history()),
  tab("Charts", charts()),
  tab("Devices", devices()),
];
const gateway = connection(route);
const heading = html("h1", "unseen");
const nextSignal = latestOnly();

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function route() {
  const signal = nextSignal();
  // A browser has six connections to a server for all its tabs, so a hidden one gives up its own.
  if (document.hidden) return;
  const [id, name = ""] = location.hash.slice(1).split("/");
  const current = tabs.find((it) => it.id === id) ?? home;
  for (const it of tabs) {
    set(it.link, { "aria-current": it === current && "page" });
    it.view.element.hidden = it !== current;
  }
  heading.textContent = current.title;
  document.title = `${current.title} · Cedro`;
  gateway.watch(signal);
  current.view.show(signal, decoded(name));
}

const brand = html("span", "brand", html("img", { src: "console/icon.svg", alt: "" }), "Cedro");
const links = html("nav", { "aria-label": "Views" }, ...tabs.map((it) => it.link));
document.body.append(
  html("header", "top", brand, links, gateway.element),
  gateway.banner,
  html("main", {}, heading, ...tabs.map((it) => it.view.element)),
);
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", route);
route();
