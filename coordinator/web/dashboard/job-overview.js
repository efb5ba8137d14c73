// What a job has broken, grouped by cause; then what runs now, and its runs.

import { call } from "./api.js";
import { el } from "./dom.js";
import { attemptLink, historyLink, linkTo, taskLink } from "./links.js";
import { badge, countOf, progress, VERDICTS, verdictCounts } from "./marks.js";
import { facts, link, note, paged, table } from "./parts.js";
import {
  assignments,
  attemptName,
  counted,
  deviceName,
  isUnfinished,
  modelName,
  statusOf,
  timeBetween,
  variantName,
  whole,
  wordOf,
} from "./words.js";

const CAUSES_PER_PAGE = 20;
const MOST_LISTED = 50;

/** @param {Job} job @param {Result[]} results */
const resultTable = (job, results) =>
  table(
    ["Model", "Variant", "Status", "Detail", "Agent", ""],
    results.map((result) => [
      link(taskLink(job.id, result), modelName(result)),
      variantName(result.variant),
      statusOf(result),
      [result.note, result.message].filter(Boolean).join("; ").slice(0, 300),
      result.agent,
      link(historyLink(result), "history"),
    ]),
  );

/** @param {Job} job @param {string} verdict @param {number} count */
const moreOf = (job, verdict, count) =>
  count > 0 &&
  note(`and ${whole(count)} more. `, link(linkTo(["jobs", job.id, "grid"], { show: verdict }), "See the grid"));

/** @param {Job} job @param {Cause} cause */
function causeCard(job, cause) {
  const verdict = wordOf(cause.verdict);
  return el(
    "section",
    { class: "card" },
    el("h3", {}, badge(verdict, countOf(verdict, cause.results)), el("code", {}, cause.signature)),
    cause.follows && el("p", { class: "problem" }, `This follows the ${cause.follows} ${cause.place}, not the models.`),
    resultTable(job, cause.examples),
    moreOf(job, verdict, cause.results - cause.examples.length),
  );
}

/** @param {Route} route @param {Job} job */
async function failures(route, job) {
  const { causes, total } = await call("ListCauses", { job: job.id });
  const rank = (/** @type {Cause} */ cause) => VERDICTS.indexOf(wordOf(cause.verdict));
  const { shown, pager } = paged(
    route,
    causes.sort((a, b) => rank(a) - rank(b)),
    CAUSES_PER_PAGE,
  );
  return [
    el("h2", {}, total > 0 ? `What broke: ${counted(total, "cause")}` : "What broke"),
    total === 0 && note(`No new failures, and nothing flaky or missing${isUnfinished(job) ? " so far" : ""}.`),
    shown.map((cause) => causeCard(job, cause)),
    pager,
    total > causes.length && note(`Only the ${whole(causes.length)} largest causes are here.`),
  ];
}

/** @param {Job} job @param {"slower" | "fixed"} verdict @param {string} heading */
async function listOf(job, verdict, heading) {
  const count = job.tally?.verdicts[verdict];
  if (!count) return false;
  const filter = { verdicts: [`VERDICT_${verdict.toUpperCase()}`] };
  const { results } = await call("ListResults", { job: job.id, filter, page_size: MOST_LISTED });
  return [el("h2", {}, heading), resultTable(job, results), moreOf(job, verdict, count - results.length)];
}

/** @param {Job} job */
const runningNow = (job) =>
  job.running.length > 0 && [
    el("h2", {}, `Running now: ${whole(job.running.length)}`),
    table(
      ["Model", "Variant", "Where", "For"],
      job.running
        .slice(0, MOST_LISTED)
        .map((attempt) => [
          link(attemptLink(job.id, attempt), attemptName(attempt)),
          variantName(attempt.variant),
          `${attempt.agent} ${deviceName(attempt.device)}`,
          timeBetween(attempt.started_at),
        ]),
    ),
  ];

/** @param {Job} job */
const runs = (job) => [
  el("h2", {}, "Runs"),
  table(
    ["Run", "State", "Tasks", "Verdicts", "Suites", "On", "Why"],
    job.runs.map((run) => [
      run.id,
      badge(run.state),
      progress(run),
      verdictCounts(run.tally),
      run.suites.map((suite) => suite.name).join(", "),
      [run.arch, run.image].filter(Boolean).join(" in "),
      run.reason,
    ]),
  ),
  facts(...assignments(job.params).map((param) => el("code", {}, param))),
];

/** @param {Route} route */
export const overviewTab = (route) => async (/** @type {Job} */ job) => {
  const found = await Promise.all([
    failures(route, job),
    listOf(job, "slower", "Slower"),
    listOf(job, "fixed", "Fixed"),
  ]);
  return [...found, runningNow(job), runs(job)].map((section) => el("section", {}, section));
};
