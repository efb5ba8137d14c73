// Shows the view that the address names, and keeps it fresh.

import { isSignedIn, Refusal, signIn, signOut } from "./api.js";
import { followArrow, setTabStops } from "./arrows.js";
import { compareView } from "./compare.js";
import { el, update } from "./dom.js";
import { fleetView } from "./fleet.js";
import { historyView } from "./history.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { changed, currentRoute, linkTo } from "./links.js";
import { logView } from "./log.js";
import { link } from "./parts.js";
import { takePlace } from "./place.js";
import { signInPage } from "./sign-in.js";

const LEAST_PAUSE_MS = 1500;
// A large view costs the coordinator at most a fifth of the time.
const PAUSE_PER_DRAWING_TIME = 4;

const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = part("main");
const trouble = part("#trouble");

// Goes up with each address, so that an answer for an earlier one is dropped.
let visit = 0;

/** @param {Route} route @returns {View | undefined} */
function viewOf({ path: [first = "jobs", second] }) {
  if (first === "jobs") return second ? jobView : jobsView;
  if (first === "logs" && second) return logView;
  return new Map(Object.entries({ history: historyView, compare: compareView, fleet: fleetView })).get(first);
}

/** @param {string} message @returns {Page} */
const refusalPage = (message) => ({
  title: "Nothing to show",
  content: [el("h1", {}, "Nothing to show"), el("p", { class: "problem" }, message), link("#/jobs", "All jobs")],
});

/** @param {Page} page @param {boolean} isNew */
function show({ title, content }, isNew) {
  const following = [...main.querySelectorAll("[data-follow]")].filter(
    (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8,
  );
  if (isNew) main.replaceChildren();
  update(main, el("main", {}, content));
  for (const log of isNew ? main.querySelectorAll("[data-follow]") : following) log.scrollTop = log.scrollHeight;
  if (isNew) takePlace(main);
  setTabStops(main);
  document.title = `${title} · Harrow`;
  main.removeAttribute("aria-busy");
  part("#sign-out").hidden = !isSignedIn();
}

/** @param {unknown} error */
const isPassing = (error) =>
  error instanceof Refusal ? error.status === 429 || error.status >= 502 : error instanceof TypeError;

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Nothing, if the coordinator is away for now. @param {() => Promise<Page>} draw */
async function tryToDraw(draw) {
  try {
    return await draw();
  } catch (error) {
    if (isPassing(error)) return undefined;
    if (!(error instanceof Refusal) || error.status !== 401) return refusalPage(messageOf(error));
    signOut();
    return signInPage(error.message);
  }
}

/** @param {number} milliseconds */
async function pause(milliseconds) {
  await new Promise((resume) => setTimeout(resume, milliseconds));
  if (document.hidden) await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
}

/** @param {() => Promise<Page>} draw */
async function keepShowing(draw) {
  const mine = ++visit;
  let isNew = true;
  main.setAttribute("aria-busy", "true");
  while (mine === visit) {
    const started = performance.now();
    const page = await tryToDraw(draw);
    if (mine !== visit) return;
    trouble.hidden = Boolean(page);
    trouble.textContent = page ? "" : "The coordinator does not answer, so this page is out of date. Trying again…";
    if (page) show(page, isNew);
    if (page && !page.isLive) return;
    isNew &&= !page;
    await pause(Math.max(LEAST_PAUSE_MS, (performance.now() - started) * PAUSE_PER_DRAWING_TIME));
  }
}

/** @param {string} [token] To sign in with first. */
async function navigate(token) {
  const route = currentRoute();
  const offered = token ?? route.query.get("token");
  // Out of the address at once, so that it is not shared with it.
  if (route.query.has("token")) history.replaceState(null, "", changed(route, { token: "" }));
  route.query.delete("token");
  try {
    if (offered !== null) await signIn(offered);
  } catch (error) {
    if (!isSignedIn()) return keepShowing(async () => signInPage(messageOf(error)));
  }
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === linkTo([route.path[0] ?? "jobs"]) ? "page" : null;
  }
  if (!isSignedIn()) return keepShowing(async () => signInPage());
  return keepShowing(viewOf(route)?.(route) ?? (async () => refusalPage("the dashboard has no such view")));
}

main.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const fields = new FormData(form);
  if (fields.has("token")) {
    navigate(String(fields.get("token")));
    return;
  }
  const [path, kept] = (form.getAttribute("action") ?? "").split("?");
  const query = new URLSearchParams(kept);
  for (const [name, value] of fields) if (value) query.append(name, String(value));
  location.hash = [path, query.toString()].filter(Boolean).join("?");
});
main.addEventListener("keydown", followArrow);
part("#sign-out").addEventListener("click", () => {
  signOut();
  navigate();
});
addEventListener("hashchange", () => navigate());
navigate();
