// What several views are built from.

import { Refusal } from "./api.js";
import { el } from "./dom.js";
import { changed } from "./links.js";
import { spoken, whole } from "./words.js";

/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => el("a", { href }, children);

/** @param {Child[]} children */
export const note = (...children) => el("p", { class: "note" }, children);

/** @param {Child[]} children */
export const aside = (...children) => el("span", { class: "note" }, children);

/** Shows a refusal of what the user asked for, so that the rest of the view stays. @param {unknown} error */
export function asProblem(error) {
  if (!(error instanceof Refusal) || ![400, 404].includes(error.status)) throw error;
  return el("p", { class: "problem" }, error.message);
}

/** Short facts in a row. @param {Child[]} items */
export const facts = (...items) =>
  el(
    "ul",
    { class: "facts" },
    items.map((item) => item && el("li", {}, item)),
  );

/** @param {Values} before @param {Values} after */
export const paramChanges = (before, after) =>
  facts(
    ...Object.keys({ ...before, ...after })
      .filter((name) => before[name] !== after[name])
      .map((name) => el("code", {}, `${name}: ${before[name] || "unset"} → ${after[name] || "unset"}`)),
  );

/** A column in which no row has anything is left out. @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const columns = [...headings.keys()].filter((column) => rows.some((row) => row[column]));
  const head = columns.map((column) => el("th", { scope: "col" }, headings[column]));
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      columns.map((column) => el("td", {}, row[column])),
    ),
  );
  return el("div", { class: "table" }, el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)));
}

/** Its fields become the query of the address. @param {string} action @param {Child[]} fields */
export const form = (action, ...fields) => el("form", { action }, fields, el("button", { type: "submit" }, "Show"));

/** @param {Route} route @param {string} name @param {string} label @param {Attributes} attributes */
export const textField = ({ query }, name, label, attributes = {}) =>
  el("label", {}, label, el("input", { name, value: query.get(name) ?? "", spellcheck: "false", ...attributes }));

/**
 * @param {Route} route @param {string} name @param {string} label
 * @param {string[]} words The first says what holds when the address does not choose.
 */
export function choiceField({ query }, name, label, [usual, ...words]) {
  const options = words.map((value) => el("option", { value, selected: value === query.get(name) }, spoken(value)));
  return el("label", {}, label, el("select", { name }, el("option", { value: "" }, usual), options));
}

/** The words under `show`. One that is unknown is refused, since it would look like good news. @param {Route} route @param {string[]} known */
export function shownWords({ query }, known) {
  const words = query
    .getAll("show")
    .flatMap((text) => text.split(","))
    .filter(Boolean);
  const unknown = words.find((word) => !known.includes(word));
  if (unknown) throw new Refusal(400, `nothing is called ${unknown}; show takes ${known.join(", ")}`);
  return words;
}

/** Whether a text has what the user typed under `find`. @param {Route} route */
export function finder({ query }) {
  const wanted = (query.get("find") ?? "").trim().toLowerCase();
  return (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
}

/**
 * The items of the address's `page`, and links to the pages beside it.
 * @template Item
 * @param {Route} route @param {Item[]} items @param {number} size
 */
export function paged(route, items, size) {
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(Math.max(1, Number.parseInt(route.query.get("page") ?? "", 10) || 1), last);
  const start = (page - 1) * size;
  const shown = items.slice(start, start + size);
  const pager =
    last > 1 &&
    el(
      "nav",
      { class: "pager", "aria-label": "Pages" },
      page > 1 && link(changed(route, { page: page - 1 }), "← Previous"),
      aside(`${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(items.length)}`),
      page < last && link(changed(route, { page: page + 1 }), "Next →"),
    );
  return { shown, pager };
}

/** In the order in which the keys first occur. @template Item @param {Item[]} items @param {(item: Item) => string} keyOf */
export function grouped(items, keyOf) {
  /** @type {Map<string, [Item, ...Item[]]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
