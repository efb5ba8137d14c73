// What a job has changed and broken; then what runs now, and its runs.

import { failedPrepares, memory } from "./api.js";
import { changeCounts, compared, differenceList, isNews, jobBefore } from "./changes.js";
import { el } from "./dom.js";
import { causes } from "./job-causes.js";
import { listSections } from "./job-lists.js";
import { attemptLink, taskLink } from "./links.js";
import { badge, lostCount, overdueBadge, progress, stateBadge, verdictCounts } from "./marks.js";
import { geomeans } from "./measurements.js";
import { aside, facts, jobNumber, link, note, problem, table, withJobLinks } from "./parts.js";
import {
  assignments,
  attemptName,
  counted,
  day,
  duration,
  isUnfinished,
  modelName,
  placeOf,
  sizeOf,
  timeBetween,
  variantName,
  whole,
} from "./words.js";

const MOST_LISTED = 50;

/**
 * A failure is new until it is expected, so this is what tells last night from the one before.
 * @param {Job} job @param {ReturnType<typeof memory>} once
 */
async function sinceLastTime(job, once) {
  const old = !isUnfinished(job) && !job.is_partial && !job.is_trial && (await once([], () => jobBefore(job)));
  if (!old) return false;
  const { changes, differences } = await once([old.id], () => compared(old, job));
  const news = changes.filter(isNews);
  return [
    el("h2", {}, "Since ", jobNumber(old.id), " ", aside(day(old.submitted_at))),
    el("p", { class: "tally" }, news.length > 0 ? changeCounts(old, job, news) : aside("No result has changed.")),
    differenceList(differences),
  ];
}

/** @param {Job} job @returns {Child} */
function culprits({ id, bisection }) {
  if (!bisection) return false;
  const rows = bisection.searches.map(({ summary, example, last_good_job_id: good, trial_job_ids: trials }) => [
    [link(taskLink(id, example), modelName(example)), " ", aside(variantName(example.variant))],
    summary,
    good !== "0" && jobNumber(good),
    trials.length > 0 &&
      el(
        "details",
        {},
        el("summary", {}, counted(trials.length, "trial")),
        trials.flatMap((trial) => [jobNumber(trial), " "]),
      ),
  ]);
  const spent = `${duration(bisection.card_seconds)} of ${duration(bisection.budget_seconds)} of card time spent`;
  return [
    el("h2", {}, bisection.is_running ? "Culprits so far" : "Culprits", " ", aside(spent)),
    bisection.reason && problem(`Not all are known: ${bisection.reason}.`),
    rows.length > 0
      ? table(["Bisected", "Finding", "Last good", "Trials"], rows)
      : bisection.is_running && note("The search is starting."),
  ];
}

/** @param {Job} job */
async function brokenPrepares(job) {
  const attempts = await failedPrepares(job, MOST_LISTED);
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
          [placeOf(attempt), " ", aside(sizeOf(attempt))],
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
      [run.id, " ", aside(run.against && `in pairs with ${run.against}`)],
      stateBadge(job, run.state),
      progress(run),
      [verdictCounts(run.tally), lostCount(run)],
      run.suites.map((suite) => suite.name).join(", "),
      [run.arch, run.image].filter(Boolean).join(" in "),
      withJobLinks(run.reason),
    ]),
  ),
  geomeans(job),
  facts(...assignments(job.params).map((param) => el("code", {}, param))),
];

/** @type {Tab} */
export function overviewTab(route) {
  const once = memory();
  return async (job) => {
    const found = await Promise.all([
      sinceLastTime(job, once),
      culprits(job),
      brokenPrepares(job),
      causes(route, job),
      ...listSections(job),
    ]);
    return [...found, runningNow(job), runs(job)].map((section) => el("section", {}, section));
  };
}
