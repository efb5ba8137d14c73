// Keeps the user's place: Back returns to the same spot and link, and a filter's field keeps the focus.

/** @type {Map<string, {top: number, link: string | null | undefined}>} */
const places = new Map();
/** @type {Element | undefined} */
let focused;

history.scrollRestoration = "manual";
addEventListener("focusin", (event) => {
  focused = /** @type {Element} */ (event.target);
});
addEventListener("hashchange", (event) => {
  places.set(event.oldURL, { top: scrollY, link: focused?.getAttribute("href") });
});

/** For a view that has just been drawn for the first time. @param {HTMLElement} main */
export function takePlace(main) {
  const place = history.state === "seen" ? places.get(location.href) : undefined;
  history.replaceState("seen", "");
  const isOurs = (/** @type {HTMLElement} */ one) =>
    place?.link
      ? one.getAttribute("href") === place.link
      : one.matches(`[name="${focused?.getAttribute("name")}"], [type=password]`);
  const target = [.../** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll("a, input, select"))].find(isOurs);
  // It becomes its group's stop of the Tab key.
  target?.setAttribute("tabindex", "0");
  (target ?? main).focus({ preventScroll: true });
  scrollTo(0, place?.top ?? 0);
}
