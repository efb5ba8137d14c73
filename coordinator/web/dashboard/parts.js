// What several views are built from.

import { isRefusal, Refusal } from "./api.js";
import { el, isNothing } from "./dom.js";
import { changed, jobLink } from "./links.js";
import { shortCommit, spoken, whole } from "./words.js";

/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => el("a", { href }, children);

/** @param {Child[]} children */
export const note = (...children) => el("p", { class: "note" }, children);

/** @param {Child[]} children */
export const aside = (...children) => !isNothing(children) && el("span", { class: "note" }, children);

/** @param {Child[]} children */
export const problem = (...children) => el("p", { class: "problem" }, children);

/** @param {string} text @param {() => unknown} onclick @param {Attributes} attributes */
export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

/** @param {string} id */
export const jobNumber = (id) => link(jobLink(id), `#${id}`);

/** A sentence of the coordinator's, in which each "job 7" is a link. @param {string} text @returns {Child} */
export const withJobLinks = (text) =>
  text
    .split(/(?<!Slurm )\b(job \d+)\b/)
    .map((piece, index) => (index % 2 ? link(jobLink(piece.slice(4)), piece) : piece));

/** Shows a refusal of what the user asked for, so that the rest of the view stays. @param {unknown} error */
export function asProblem(error) {
  if (!isRefusal(error, 400, 404)) throw error;
  return problem(error.message);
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
      .map((name) =>
        el("code", {}, `${name}: ${shortCommit(before[name] || "unset")} → ${shortCommit(after[name] || "unset")}`),
      ),
  );

/** A row is known by its first cell: by where that leads, or else by what it says. @param {Element | undefined} cell */
const rowKey = (cell) => cell?.querySelector("a")?.getAttribute("href") ?? cell?.textContent ?? "";

/**
 * A column in which no row has anything is left out. Each cell carries its heading, for screens too narrow for columns.
 * @param {string[]} headings @param {Child[][]} rows
 */
export function table(headings, rows) {
  const columns = [...headings.keys()].filter((column) => rows.some((row) => !isNothing(row[column])));
  const head = columns.map((column) => el("th", { scope: "col" }, headings[column]));
  const body = rows.map((row) => {
    const cells = columns.map((column) => el("td", { "data-label": headings[column] || undefined }, row[column]));
    return el("tr", { "data-key": rowKey(cells[0]) }, cells);
  });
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

/**
 * The words that the address has under a name. One that is unknown is refused, since ignoring it would mislead.
 * @param {Route} route @param {string} name @param {string[]} known
 */
export function chosenWords({ query }, name, known) {
  const words = query
    .getAll(name)
    .flatMap((text) => text.split(","))
    .filter(Boolean);
  const unknown = words.find((word) => !known.includes(word));
  if (unknown) throw new Refusal(400, `nothing is called ${unknown}; ${name} takes ${known.join(", ")}`);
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
 * @param {string} name In place of `page`, for a view's second list.
 */
export function paged(route, items, size, name = "page") {
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(Math.max(1, Number.parseInt(route.query.get(name) ?? "", 10) || 1), last);
  const start = (page - 1) * size;
  const shown = items.slice(start, start + size);
  const pager =
    last > 1 &&
    el(
      "nav",
      { class: "pager", "aria-label": "Pages" },
      page > 1 && link(changed(route, { [name]: page - 1 }), "← Previous"),
      aside(`${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(items.length)}`),
      page < last && link(changed(route, { [name]: page + 1 }), "Next →"),
    );
  return { shown, pager };
}
