// Keeps a view fresh, and says so whenever it cannot. Its banners stay in sight.

import { isRefusal, messageOf, Outage } from "./api.js";
import { setTabStops } from "./arrows.js";
import { el, part, update } from "./dom.js";
import { button, link, problem } from "./parts.js";
import { keepFollowing, takePlace } from "./place.js";
import { clock } from "./words.js";

const LEAST_PAUSE_MS = 1500;
const MOST_PAUSE_MS = 30_000;
// A large view costs the coordinator at most a fifth of the time.
const PAUSE_PER_DRAWING_TIME = 4;
const WARN_AFTER_MS = 5000;

const main = part("main");

/** Stands for the address that is shown, so that an answer for an earlier one is dropped. */
let visit = { isRefreshWanted: false, wake() {} };

/** @param {string} message @returns {Page} */
export const refusalPage = (message) => ({
  title: "Nothing to show",
  content: [el("h1", {}, "Nothing to show"), problem(message), link("#/jobs", "All jobs")],
});

/** Tells how something that the user asked for has gone. Without words, it takes that away. @param {Child} words @returns {void} */
export const notify = (words) =>
  update(part("#notice"), words && [el("span", {}, words), button("Dismiss", () => notify(""))]);

/** @param {string} words */
const warn = (words) => update(part("#trouble"), words);

/** @param {Page} page @param {boolean} isNew */
function show({ title, content }, isNew) {
  if (isNew) main.replaceChildren();
  keepFollowing(main, () => update(main, content));
  if (isNew) takePlace(main);
  setTabStops(main);
  document.title = `${title} · Harrow`;
  main.removeAttribute("aria-busy");
}

/** @param {() => Promise<Page>} draw @param {boolean} wasLive @returns {Promise<Page | Outage>} */
async function tryToDraw(draw, wasLive) {
  try {
    return await draw();
  } catch (error) {
    if (error instanceof Outage) return error;
    if (!isRefusal(error, 400, 403, 404)) reportError(error);
    return { ...refusalPage(messageOf(error)), isLive: wasLive };
  }
}

/** Until a refresh, or for so long; and in any case until the tab can be seen. @param {number} [milliseconds] */
async function pause(milliseconds) {
  if (visit.isRefreshWanted) return;
  let timer;
  await new Promise((resume) => {
    visit.wake = () => resume(undefined);
    if (milliseconds) timer = setTimeout(resume, milliseconds);
  });
  clearTimeout(timer);
  if (document.hidden) await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
}

/** What a view has kept from before this last rose may be out of date. */
export let refreshes = 0;

/** Draws the view again now, live or not. */
export function refresh() {
  refreshes++;
  visit.isRefreshWanted = true;
  visit.wake();
}

/** Shows a view until the next call. @param {() => Promise<Page>} draw */
export async function keepShowing(draw) {
  visit.wake();
  const mine = { isRefreshWanted: false, wake() {} };
  visit = mine;
  let shownAt = 0;
  let isLive = false;
  const warnOf = (/** @type {string} */ cause) =>
    mine === visit && warn(`${cause}${shownAt ? `, so this page is as of ${clock(shownAt)}` : ""}. Still trying…`);
  main.setAttribute("aria-busy", "true");
  while (mine === visit) {
    mine.isRefreshWanted = false;
    const started = performance.now();
    const watch = setTimeout(() => warnOf("The coordinator is slow to answer"), WARN_AFTER_MS);
    const page = await tryToDraw(draw, isLive);
    clearTimeout(watch);
    if (mine !== visit) return;
    if (page instanceof Outage) {
      warnOf(page.message);
      await pause(LEAST_PAUSE_MS);
      continue;
    }
    warn("");
    show(page, !shownAt);
    shownAt = Date.now();
    isLive = Boolean(page.isLive);
    const rest = Math.min((performance.now() - started) * PAUSE_PER_DRAWING_TIME, MOST_PAUSE_MS);
    await pause(isLive ? Math.max(LEAST_PAUSE_MS, rest) : undefined);
  }
}
