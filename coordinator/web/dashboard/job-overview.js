// What a job has changed and broken; then what runs now, and its runs.

import { allPages, call } from "./api.js";
import { changeCounts, jobBefore } from "./changes.js";
import { el } from "./dom.js";
import { causes, moreInGrid, resultTable } from "./job-causes.js";
import { attemptLink, jobLink, taskLink } from "./links.js";
import { badge, overdueBadge, progress, verdictCounts } from "./marks.js";
import { aside, facts, link, paramChanges, table } from "./parts.js";
import {
  assignments,
  attemptName,
  day,
  isUnfinished,
  modelName,
  placeOf,
  timeBetween,
  variantName,
  whole,
} from "./words.js";

const MOST_LISTED = 50;

/** A failure is new until it is expected, so this is what tells last night from the one before. @param {Job} job */
async function sinceLastTime(job) {
  const old = !isUnfinished(job) && !job.is_partial && (await jobBefore(job));
  if (!old) return false;
  const changes = (await allPages("CompareJobs", { old_job: old.id, new_job: job.id })).flatMap((page) => page.changes);
  return [
    el("h2", {}, "Since ", link(jobLink(old.id), `#${old.id}`), " ", aside(day(old.submitted_at))),
    el("p", { class: "tally" }, changes.length > 0 ? changeCounts(old, job, changes) : aside("No result has changed.")),
    paramChanges(old.params, job.params),
  ];
}

/** @param {Job} job @returns {Child} */
function culprits({ id, bisection }) {
  if (!bisection) return false;
  const rows = bisection.searches.map(({ summary, example, last_good_job_id: good, trial_job_ids: trials }) => [
    summary,
    [link(taskLink(id, example), modelName(example)), " ", aside(variantName(example.variant))],
    good !== "0" && link(jobLink(good), `#${good}`),
    trials.flatMap((trial) => [link(jobLink(trial), `#${trial}`), " "]),
  ]);
  return [
    el("h2", {}, bisection.is_running ? "Culprits so far" : "Culprits"),
    bisection.reason && el("p", { class: "problem" }, `Not all are known: ${bisection.reason}.`),
    table(["Finding", "Such as", "Last good", "Trials"], rows),
  ];
}

/** @param {Job} job */
async function brokenPrepares(job) {
  const filter = { outcomes: ["OUTCOME_FAIL", "OUTCOME_TIMEOUT", "OUTCOME_CRASH", "OUTCOME_ERROR"] };
  const { attempts } = await call("ListAttempts", {
    job: job.id,
    kind: "ATTEMPT_KIND_PREPARE",
    filter,
    page_size: MOST_LISTED,
  });
  const rows = attempts.map((attempt) => [
    link(attemptLink(job.id, attempt), attemptName(attempt)),
    attempt.agent,
    badge(attempt.outcome),
    attempt.message,
  ]);
  return (
    rows.length > 0 && [el("h2", {}, "What could not be prepared"), table(["Log", "Agent", "Outcome", "Detail"], rows)]
  );
}

/** @param {Job} job @param {"slower" | "fixed"} verdict @param {string} heading */
async function listOf(job, verdict, heading) {
  const count = job.tally?.verdicts[verdict];
  if (!count) return false;
  const filter = { verdicts: [`VERDICT_${verdict.toUpperCase()}`] };
  const { results } = await call("ListResults", { job: job.id, filter, page_size: MOST_LISTED });
  return [el("h2", {}, heading), resultTable(job, results), moreInGrid(job, verdict, count - results.length)];
}

/** @param {Job} job */
async function lostCases(job) {
  if (job.lost === 0) return false;
  const { results } = await call("ListResults", { job: job.id, lost: true, page_size: MOST_LISTED });
  const rows = results.map((result) => [result.model, result.case, variantName(result.variant), result.note]);
  return [
    el("h2", {}, `Lost: ${whole(job.lost)}`),
    table(["Model", "Case", "Variant", "Why"], rows),
    job.lost > rows.length && el("p", {}, "All of them: ", el("code", {}, `harrow results ${job.id} --lost`)),
  ];
}

/** @param {Job} job */
async function suspects(job) {
  if (job.suspects === 0) return false;
  const { results } = await call("ListResults", { job: job.id, suspect: true, page_size: MOST_LISTED });
  return [
    el("h2", {}, `Speed in doubt: ${whole(job.suspects)}`),
    resultTable(job, results),
    job.suspects > results.length && el("p", {}, "All of them: ", el("code", {}, `harrow results ${job.id} --suspect`)),
  ];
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
          placeOf(attempt),
          [timeBetween(attempt.started_at), overdueBadge(attempt)],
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
    sinceLastTime(job),
    culprits(job),
    brokenPrepares(job),
    causes(route, job),
    lostCases(job),
    listOf(job, "slower", "Slower"),
    suspects(job),
    listOf(job, "fixed", "Fixed"),
  ]);
  return [...found, runningNow(job), runs(job)].map((section) => el("section", {}, section));
};
