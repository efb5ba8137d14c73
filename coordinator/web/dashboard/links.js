// Addresses. All that a view shows is in its address, so any of them can be shared.

import { assignments, attemptName, wordOf } from "./words.js";

/** @returns {Route} */
export function currentRoute() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  // The link that signs in has no path.
  if (!path.startsWith("/")) return { path: [], query: new URLSearchParams(path) };
  return { path: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query.join("?")) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Leaves out what is empty. @param {string[]} path @param {Query} changes */
export function linkTo(path, changes = {}, kept = new URLSearchParams()) {
  const query = new URLSearchParams(kept);
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const one of [value].flat()) if (one) query.append(name, String(one));
  }
  const search = query.toString();
  return `#/${path.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/** The same view, with other choices. @param {Route} route @param {Query} changes */
export const changed = (route, changes) => linkTo(route.path, changes, route.query);

/** @param {string} job */
export const jobLink = (job) => linkTo(["jobs", job]);

/** For one of many cases, it leads to that case. @param {string} job @param {TaskName & Partial<Result>} task @param {string} [attempt] */
export function taskLink(job, { run, suite, variant, model, case: find, verdict }, attempt) {
  const show = find && verdict && wordOf(verdict);
  return linkTo(["jobs", job, "task"], { run, suite, model, variant: assignments(variant), attempt, find, show });
}

/** @param {string} job @param {Attempt} attempt */
export const attemptLink = (job, attempt) =>
  attempt.kind === "ATTEMPT_KIND_TASK"
    ? taskLink(job, attempt, attempt.id)
    : linkTo(["logs", attempt.id], { job, of: `${attemptName(attempt)} on ${attempt.agent}` });

/** @param {{suite: string, model: string, variant?: Values, case?: string}} what */
export const historyLink = ({ suite, model, variant = {}, case: name }) =>
  linkTo(["history"], { suite, model, variant: assignments(variant), case: name });
