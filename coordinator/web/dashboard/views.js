// Which view an address names. Each is fetched when it is first needed, so that no page pays for the others.

import { call, LEAST_PATIENCE_MS, Outage, Refusal } from "./api.js";

/** @type {Map<string, () => Promise<View>>} */
const VIEWS = new Map([
  ["", async () => (await import("./nights.js")).nightsView],
  ["jobs", async () => (await import("./jobs.js")).jobsView],
  ["jobs/", async () => (await import("./job.js")).jobView],
  ["logs/", async () => (await import("./log.js")).logView],
  ["history", async () => (await import("./history.js")).historyView],
  ["compare", async () => (await import("./compare.js")).compareView],
  ["fleet", async () => (await import("./fleet.js")).fleetView],
  ["usage", async () => (await import("./usage.js")).usageView],
  ["search", async () => (await import("./search.js")).searchView],
]);

/**
 * A browser remembers that a module has failed, whether by an outage or because an upgrade came in between. So the
 * page then starts afresh, as soon as the coordinator answers.
 * @template Module @param {Promise<Module>} importing @returns {Promise<Module>}
 */
export async function loaded(importing) {
  let timer;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(reject, LEAST_PATIENCE_MS);
      importing.then(resolve, reject);
    });
  } catch (error) {
    await call("GetCaller", {});
    // A fault that a fresh start has not cured is shown.
    if (history.state === "restarted") throw error ?? new Outage("The page's scripts do not arrive");
    history.replaceState("restarted", "");
    location.reload();
    return new Promise(() => {});
  } finally {
    clearTimeout(timer);
  }
}

/** What draws the view of an address. @param {Route} route */
export function drawerOf(route) {
  const [first = "", second] = route.path;
  const load = VIEWS.get(second ? `${first}/` : first);
  /** @type {ReturnType<View> | undefined} */
  let draw;
  return async () => {
    if (!load) throw new Refusal(404, "the dashboard has no such view");
    draw ??= (await loaded(load()))(route);
    return draw();
  };
}
