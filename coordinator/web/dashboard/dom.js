// Makes and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

import { grouped } from "./words.js";

// These are the user's to change.
const KEPT_ATTRIBUTES = new Set(["open", "tabindex"]);

/** @param {Child} child @returns {(Node | string)[]} */
const flattened = (child) => (Array.isArray(child) ? child.flatMap(flattened) : child ? [child] : []);

/** @param {Child} child */
export const isNothing = (child) => flattened(child).length === 0;

/** @param {Element} element @param {Attributes} attributes @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of flattened(children)) element.append(child);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A fixed part of index.html. @param {string} selector */
export const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * What makes a node the same one in the next drawing: its `data-key`, a link's target, a field's name or a button's
 * words. So what has the focus never comes to mean something else. Nodes that are alike in this go by their order.
 * @param {Node} node
 */
function identityOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const key = node.getAttribute("data-key") ?? node.getAttribute("href") ?? node.getAttribute("name");
  return `${node.nodeName} ${key ?? (node instanceof HTMLButtonElement ? node.textContent : node.classList[0])}`;
}

/** @param {Node} shown @param {Node} fresh */
function patch(shown, fresh) {
  if (shown instanceof Element && fresh instanceof Element) {
    copyAttributes(shown, fresh);
    if (shown instanceof HTMLButtonElement) shown.onclick = /** @type {HTMLButtonElement} */ (fresh).onclick;
    patchChildren(shown, fresh);
  } else if (shown.nodeValue !== fresh.nodeValue) {
    shown.nodeValue = fresh.nodeValue;
  }
  return shown;
}

/** @param {Element} shown @param {Element} fresh */
function patchChildren(shown, fresh) {
  const unclaimed = grouped([...shown.childNodes], identityOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const old = unclaimed.get(identityOf(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const surplus of [...unclaimed.values()].flat()) surplus.remove();
  let next = shown.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

/**
 * Gives `shown` this content, in place, so that focus, selection and scrolling survive.
 * @param {HTMLElement} shown @param {Child} content
 */
export function update(shown, content) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const hadFocus = shown.contains(focused);
  patchChildren(shown, el("div", {}, content));
  if (!hadFocus || focused === document.activeElement) return;
  // A node that is moved loses the focus, and a link may have gone to another part of the page.
  const href = focused.getAttribute("href");
  const heir = [...shown.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);
  (focused.isConnected ? focused : (heir ?? shown)).focus({ preventScroll: true });
}

/** @param {Element} shown @param {Element} fresh */
function copyAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT_ATTRIBUTES.has(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}
