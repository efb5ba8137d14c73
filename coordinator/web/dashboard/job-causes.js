// A job's failures, grouped by cause.

import { allPages, call } from "./api.js";
import { el } from "./dom.js";
import { historyLink, linkTo, taskLink } from "./links.js";
import { badge, countOf, VERDICTS } from "./marks.js";
import { aside, link, note, paged, table } from "./parts.js";
import { counted, isUnfinished, modelName, variantName, whole, wordOf } from "./words.js";

const CAUSES_PER_PAGE = 20;
const RESULTS_PER_PAGE = 200;
const MOST_LETTERS = 300;

/** @param {Job} job @param {Result[]} results */
export function resultTable(job, results) {
  const rows = results.map((result) => [
    link(taskLink(job.id, result), modelName(result)),
    variantName(result.variant),
    [el("div", {}, result.message.slice(0, MOST_LETTERS) || result.status), aside(result.note)],
    link(historyLink(result), "history"),
  ]);
  return el("div", { class: "results" }, table(["Model", "Variant", "Detail", ""], rows));
}

/** @param {Job} job @param {string} verdict @param {number} count */
export const moreInGrid = (job, verdict, count) =>
  count > 0 && note(link(linkTo(["jobs", job.id, "grid"], { show: verdict }), `${whole(count)} more in the grid`));

/** @param {string} verdict @param {number} count @param {string} signature */
const causeHeading = (verdict, count, signature) =>
  el("h3", {}, badge(verdict, countOf(verdict, count)), el("code", {}, signature));

/** @param {Job} job @param {Cause} cause */
function causeCard(job, { signature, examples, results, follows, place, ...cause }) {
  const verdict = wordOf(cause.verdict);
  // Only a result that is itself a failure carries its signature.
  const rest = examples.every((example) => example.signature === signature)
    ? note(link(linkTo(["jobs", job.id, "cause"], { verdict, signature }), `All ${whole(results)}`))
    : moreInGrid(job, verdict, results - examples.length);
  return el(
    "section",
    { class: "card" },
    causeHeading(verdict, results, signature),
    examples.some((example) => example.case) &&
      note("This counts cases; the job's heading counts the tasks that have them."),
    follows && el("p", { class: "problem" }, `This follows the ${follows} ${place}, not the models.`),
    resultTable(job, examples),
    results > examples.length && rest,
  );
}

/** @param {Route} route @param {Job} job */
export async function causes(route, job) {
  // Slowdowns have a section of their own.
  const filter = { verdicts: ["VERDICT_NEW_FAILURE", "VERDICT_FLAKY", "VERDICT_MISSING"] };
  const { causes: found, total } = await call("ListCauses", { job: job.id, filter });
  const rank = (/** @type {Cause} */ cause) => VERDICTS.indexOf(wordOf(cause.verdict));
  const { shown, pager } = paged(
    route,
    found.sort((a, b) => rank(a) - rank(b)),
    CAUSES_PER_PAGE,
  );
  const hasPassedAnyway = job.state === "STATE_PASSED" && Boolean(job.tally?.verdicts.new_failure);
  const heading = job.state === "STATE_CANCELLED" ? "What is broken or was not run" : "What is broken";
  return [
    el("h2", {}, total > 0 ? `${heading}: ${counted(total, "cause")}` : heading),
    total === 0 && note(`No new failures, and nothing flaky or missing${isUnfinished(job) ? " so far" : ""}.`),
    hasPassedAnyway &&
      note("A failure is called new until an expectation lists it. This job's gate lets these through."),
    shown.map((cause) => causeCard(job, cause)),
    pager,
    total > found.length && note(`Only the ${whole(found.length)} largest causes are here.`),
  ];
}

/** All results of one cause. @param {Route} route */
export const causeTab = (route) => async (/** @type {Job} */ job) => {
  const verdict = route.query.get("verdict") ?? "new_failure";
  const signature = route.query.get("signature") ?? "";
  const pages = await allPages("ListResults", {
    job: job.id,
    filter: { verdicts: [`VERDICT_${verdict.toUpperCase()}`] },
  });
  const results = pages.flatMap((page) => page.results).filter((result) => result.signature === signature);
  const { shown, pager } = paged(route, results, RESULTS_PER_PAGE);
  return [
    el("section", { class: "card" }, causeHeading(verdict, results.length, signature), resultTable(job, shown)),
    pager,
  ];
};
