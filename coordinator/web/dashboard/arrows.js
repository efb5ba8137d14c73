// An element marked `data-arrows` is one stop of the Tab key. Arrow keys move among its links, which stand in
// elements marked `data-row`.

/** @param {Element} parent */
const linksIn = (parent) => [...parent.querySelectorAll("a")];

/** @param {Element} element */
function middleOf(element) {
  const { left, right } = element.getBoundingClientRect();
  return (left + right) / 2;
}

/** @param {HTMLAnchorElement} from @param {Element} group @param {string} key */
function neighbour(from, group, key) {
  const row = from.closest("[data-row]") ?? group;
  const beside = linksIn(row);
  if (key === "Home") return beside[0];
  if (key === "End") return beside.at(-1);
  if (key === "ArrowLeft" || key === "ArrowRight") return beside[beside.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  if (key !== "ArrowUp" && key !== "ArrowDown") return undefined;
  const rows = [...group.querySelectorAll("[data-row]")];
  const next = rows[rows.indexOf(row) + (key === "ArrowUp" ? -1 : 1)];
  const distance = (/** @type {Element} */ link) => Math.abs(middleOf(link) - middleOf(from));
  return next && linksIn(next).reduce((best, link) => (distance(link) < distance(best) ? link : best));
}

/** @param {KeyboardEvent} event */
export function followArrow(event) {
  const from = /** @type {HTMLAnchorElement} */ (event.target);
  const group = from.closest("[data-arrows]");
  const to = group && !event.altKey && !event.metaKey && neighbour(from, group, event.key);
  if (!to) return;
  event.preventDefault();
  from.setAttribute("tabindex", "-1");
  to.setAttribute("tabindex", "0");
  to.focus();
}

/** @param {Element} root */
export function setTabStops(root) {
  for (const group of root.querySelectorAll("[data-arrows]")) {
    const links = linksIn(group);
    const stop = links.find((link) => link.getAttribute("tabindex") === "0") ?? links[0];
    for (const link of links) link.setAttribute("tabindex", link === stop ? "0" : "-1");
  }
}
