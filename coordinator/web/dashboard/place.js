// Keeps the user's place: Back returns to the same spot and link, a choice within a view leaves the focus on it, and a
// log that is read at its end stays there.

const SLACK_PX = 8;

/** @typedef {{top: number, link: string | null | undefined}} Place */

/** @type {Map<string, Place>} */
const places = new Map();
/** Where the user was before this address, if that had the same path. @type {Place | undefined} */
let within;
/** @type {Element | undefined} */
let focused;

history.scrollRestoration = "manual";
addEventListener("focusin", ({ target }) => {
  focused = /** @type {Element} */ (target);
});
// Safari gives a link no focus when it is clicked.
addEventListener("click", ({ target }) => {
  focused = /** @type {Element} */ (target).closest("a") ?? focused;
});
addEventListener("hashchange", ({ oldURL, newURL }) => {
  const place = { top: scrollY, link: focused?.getAttribute("href") };
  places.set(oldURL, place);
  within = oldURL.split("?")[0] === newURL.split("?")[0] ? place : undefined;
});

/** @param {Element} box */
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < SLACK_PX;

const scrollToEnd = () => scrollTo(scrollX, document.documentElement.scrollHeight);

/** For a view that has just been drawn for the first time. @param {HTMLElement} main */
export function takePlace(main) {
  const earlier = history.state === "seen" ? places.get(location.href) : undefined;
  history.replaceState("seen", "");
  const link = [...main.querySelectorAll("a")].find((one) => one.getAttribute("href") === (earlier ?? within)?.link);
  const field = [.../** @type {NodeListOf<HTMLInputElement>} */ (main.querySelectorAll("input, select"))].find(
    ({ name, type }) => type === "password" || name === focused?.getAttribute("name"),
  );
  // It becomes its group's stop of the Tab key.
  link?.setAttribute("tabindex", "0");
  (link ?? field ?? main).focus({ preventScroll: true });
  const place = earlier ?? (link && within);
  scrollTo(0, place?.top ?? 0);
  if (!place && main.querySelector("[data-follow=growing]")) scrollToEnd();
}

/** Across a change, keeps the end of each log in view, unless the user has left it. @param {Element} main @param {() => void} change */
export function keepFollowing(main, change) {
  const logs = () => [...main.querySelectorAll("[data-follow]")];
  const left = logs().filter((log) => !isAtEnd(log));
  const wasPageAtEnd = main.hasChildNodes() && isAtEnd(document.documentElement);
  change();
  for (const log of logs().filter((one) => !left.includes(one))) {
    log.scrollTop = log.scrollHeight;
    if (wasPageAtEnd) scrollToEnd();
  }
}
