// What has been accepted since a job ran. The job keeps its verdicts, so only today's expectations can tell.

import { allPages, isRefusal } from "./api.js";
import { el } from "./dom.js";
import { assignments, counted, grouped, isUnfinished, moment, whole } from "./words.js";

/** Whether it says just what the result did. @param {Expectation} one @param {Result} result */
const foresees = (one, result) =>
  [result.case, "*"].includes(one.case) &&
  Object.entries(one.variant).every(([axis, value]) => result.variant[axis] === value) &&
  (one.labels.arch ?? result.arch) === result.arch &&
  one.outcome === result.outcome &&
  ["", result.status].includes(one.status) &&
  Object.entries(one.limits).every(([name, limit]) => (result.metrics[name] ?? limit) === limit);

/** A result does not say whether its device had these. @param {Expectation} one */
const otherLabels = ({ labels: { arch: _, ...others } }) => assignments(others).join(" ");

/** Those in force that the job did not see. @param {Job} job @param {{suite: string, model?: string}[]} scopes */
export async function expectationsSince(job, scopes) {
  if (isUnfinished(job)) return [];
  // The job may have outlived its suite.
  const noneIfUnknown = (/** @type {unknown} */ error) => (isRefusal(error, 400, 404) ? [] : Promise.reject(error));
  const pages = await Promise.all(scopes.map((scope) => allPages("ListExpectations", scope).catch(noneIfUnknown)));
  return pages
    .flat()
    .flatMap((page) => page.expectations)
    .filter((one) => Date.parse(one.set_at) >= Date.parse(job.submitted_at))
    .filter((one) => !one.expires_at || Date.parse(one.expires_at) > Date.now());
}

/** @param {Result[]} results @param {Expectation[]} expectations @returns {Acceptance} */
export function acceptanceOf(results, expectations) {
  const keyOf = (/** @type {Expectation | Result} */ { suite, model }, /** @type {string} */ name) =>
    [suite, model, name].join("\n");
  const byCase = grouped(expectations, (one) => keyOf(one, one.case));
  const found = results.flatMap((result) => {
    const candidates = ["*", result.case].flatMap((name) => byCase.get(keyOf(result, name)) ?? []);
    const by = candidates.findLast((one) => foresees(one, result));
    return by ? { result, by } : [];
  });
  const sayings = grouped(found, ({ by }) =>
    [
      `by ${by.set_by} on ${moment(by.set_at)}`,
      otherLabels(by) && `, for ${otherLabels(by)}`,
      by.expires_at && `, until ${moment(by.expires_at)}`,
      by.reason && `: ${by.reason}`,
    ].join(""),
  );
  return {
    isWhole: found.length > 0 && found.length === results.length && !found.some(({ by }) => otherLabels(by)),
    notes: [...sayings].map(([saying, some]) => {
      const part =
        some.length < results.length
          ? `${whole(some.length)} of ${counted(results.length, "case")} accepted`
          : "Accepted";
      return el("p", { class: "accepted" }, `${part} ${saying}`);
    }),
  };
}

/** The words of the button for slower results, or nothing if none is left to accept. @param {Result[]} results */
export function offerForSlowdowns(results) {
  const slower = results.flatMap((result) => result.measurements).filter((one) => one.finding === "FINDING_SLOWER");
  if (slower.length === 0 || slower.some((one) => !one.accepted_by)) return results.length > 0 ? "Accept" : "";
  return slower.every((one) => one.is_accepted_for_all) ? "" : "Accept for everyone";
}
