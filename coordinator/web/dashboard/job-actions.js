// What can be done to a job: rerun, cancel, bisect and accept.

import { act, actionButton, isAdmin, reasonField } from "./actions.js";
import { call } from "./api.js";
import { el } from "./dom.js";
import { jobLink } from "./links.js";
import { slowdownOf } from "./measurements.js";
import { facts, note, table } from "./parts.js";
import { actor } from "./secrets.js";
import { counted, figure, isUnfinished, modelName, statusOf, variantName, whole } from "./words.js";

const MOST_PREVIEWED = 10;
const FAILED_OR_MISSING = ["fail", "timeout", "crash", "error", "not_run"];

/** @param {Job} job @param {string[]} verdicts */
const has = (job, ...verdicts) => verdicts.some((verdict) => job.tally?.verdicts[verdict]);

/** @param {Job} job */
const canRunAgain = (job) => !isUnfinished(job) && !job.is_imported;

/** @param {Child[]} words */
const saying =
  (...words) =>
  async () => ({ content: el("div", { class: "stacked" }, words) });

/** @param {Job} job @param {string} what @param {object} choice Which tasks, as RerunJob takes it. @returns {Action} */
function rerun(job, what, choice) {
  // However often this dialog sends it, it makes one job.
  const requestId = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return {
    title: `Rerun ${what} of #${job.id}`,
    verb: "Rerun",
    describe: saying("This queues a new job, with the same suites and params and today's expectations."),
    async perform() {
      const made = await act("RerunJob", { job: job.id, request_id: requestId, ...choice });
      location.hash = jobLink(made.job.id);
      return "";
    },
  };
}

/** @param {Job} job @returns {Action} */
const cancel = (job) => ({
  title: `Cancel #${job.id} ${job.name}`,
  verb: "Cancel the job",
  obstacle(who) {
    if (isAdmin(who) || who.name === job.submitted_by) return false;
    if (job.submitted_by.startsWith("schedule ")) return "Only an admin can cancel a schedule's job.";
    return `Only an admin or the token that submitted this job (${job.submitted_by}) can cancel it.`;
  },
  describe: saying("What is running stops, and what is left is marked as not run."),
  async perform() {
    const { job: now } = await act("CancelJob", { job: job.id, spares_bisection: true });
    return now.state === "STATE_CANCELLED" ? `Cancelled #${job.id}.` : `#${job.id} had already ended.`;
  },
});

/** @param {Job} job @returns {Action} */
const bisect = (job) => ({
  title: `Bisect #${job.id} ${job.name}`,
  verb: "Bisect",
  describe: saying(
    "This runs trials to find the commit behind each new failure and slowdown.",
    el(
      "label",
      {},
      "Most card-hours to spend",
      el("input", {
        name: "hours",
        type: "number",
        min: 0.01,
        max: 10000,
        step: "any",
        placeholder: "the job's, or 8",
      }),
    ),
  ),
  async perform(fields) {
    const seconds = Math.round(Number(fields.get("hours")) * 3600);
    await act("BisectJob", { job: job.id, budget: seconds ? `${seconds}s` : undefined });
    return `Started a bisection of #${job.id}. Its overview shows the culprits as they are found.`;
  },
});

/** @param {Job} job @returns {Action} */
const stopBisection = (job) => ({
  title: `Stop the bisection of #${job.id}`,
  verb: "Stop",
  describe: saying("Its trials are cancelled. What it has found stays."),
  async perform() {
    await act("CancelJob", { job: job.id });
    return `Asked the bisection of #${job.id} to stop.`;
  },
});

/** Empty if it is nothing. @param {Responses["AcceptResults"]} found */
const acceptedIn = ({ total, slowdowns, lost }) =>
  [total && counted(total, "result"), slowdowns && counted(slowdowns, "slowdown"), lost && counted(lost, "lost case")]
    .filter(Boolean)
    .join(", ");

/** The first of `count` rows. @param {string[]} headings @param {Child[][]} rows @param {number} count */
function firstRows(headings, rows, count) {
  const shown = rows.slice(0, Math.min(count, MOST_PREVIEWED));
  return (
    shown.length > 0 && [
      table(headings, shown),
      count > shown.length && note(`And ${whole(count - shown.length)} more.`),
    ]
  );
}

/** A row for each metric that accepting would give a new level. @param {Job} job @param {object} filter */
async function slowdownRows(job, filter) {
  const who = actor();
  const isDone = (/** @type {Measurement} */ one) =>
    one.is_accepted_for_all || (who && !isAdmin(who) && one.accepted_by === who.name);
  const rowsOf = async (/** @type {string} */ finding, /** @type {object} */ request) =>
    (await call("ListResults", { job: job.id, ...request })).results.flatMap((result) =>
      result.measurements
        .filter((one) => one.finding === finding && !isDone(one))
        .map((one) => [modelName(result), variantName(result.variant), one.metric, slowdownOf(one)]),
    );
  return [
    ...(await rowsOf("FINDING_SLOWER", { filter: { verdicts: ["VERDICT_SLOWER"], ...filter } })),
    ...(await rowsOf("FINDING_SUSPECT", { filter, suspect: true })),
  ];
}

/** @param {Job} job @param {Scope} scope @param {Responses["AcceptResults"]} found */
async function preview(job, { filter, cause }, found) {
  const { expectations, total, left_for_admin: left } = found;
  const rows = expectations.map((one) => [
    modelName(one),
    variantName(one.variant),
    facts(
      statusOf(one),
      ...Object.entries(one.limits)
        .sort()
        .map(([name, limit]) => `${name} ${figure(limit)}`),
    ),
  ]);
  const slowdowns = found.slowdowns > 0 ? await slowdownRows(job, filter) : [];
  const lost = found.lost > 0 ? (await call("ListResults", { job: job.id, filter, lost: true })).results : [];
  return [
    cause && el("code", {}, cause),
    el("p", {}, `Later jobs will expect this: ${acceptedIn(found) || "nothing new"}.`),
    firstRows(["Model", "Variant", "Expected"], rows, total),
    firstRows(["Slower", "Variant", "Metric", "Change"], slowdowns, found.slowdowns),
    firstRows(
      ["Lost", "Variant"],
      lost.map((one) => [modelName(one), variantName(one.variant)]),
      found.lost,
    ),
    found.is_baseline && note("The job can then be a baseline, as if it had passed."),
    left > 0 && note(`That leaves ${counted(left, "failure")}, which only an admin can accept.`),
  ];
}

/** @param {Job} job @param {string} what @param {Scope} scope @returns {Action} */
function accept(job, what, scope) {
  const send = (/** @type {object} */ more) => act("AcceptResults", { job: job.id, ...scope, ...more });
  return {
    title: `Accept ${what} of #${job.id}`,
    verb: "Accept",
    async describe() {
      const found = await send({ dry_run: true, reason: "preview" });
      if (!acceptedIn(found) && !found.is_baseline) {
        return { content: "There is nothing here that is not accepted already.", isPointless: true };
      }
      return { content: [await preview(job, scope, found), reasonField("Reason", true)] };
    },
    async perform(fields) {
      const reason = String(fields.get("reason")).trim();
      if (!reason) throw new Error("Give a reason, for whoever wonders later why this was accepted.");
      const done = await send({ reason });
      return `Accepted ${acceptedIn(done) || "the job"}. That holds for later jobs; #${job.id} keeps its verdicts.`;
    },
  };
}

/** @param {Job} job @param {string} what @param {Scope} scope */
export const acceptButton = (job, what, scope, text = "Accept") =>
  !isUnfinished(job) && !job.is_trial && actionButton(text, () => accept(job, what, scope));

/** @param {Job} job @param {string} what @param {object} filter */
export const rerunButton = (job, what, filter) =>
  canRunAgain(job) && actionButton("Rerun", () => rerun(job, what, { filter }));

/** @param {Job} job */
const mayHaveCulprits = (job) => canRunAgain(job) && !job.is_trial && has(job, "new_failure", "slower");

/** @param {Job} job */
export const whyNoBisection = (job) =>
  mayHaveCulprits(job) &&
  job.commits.length === 0 &&
  "cannot be bisected: none of its suites has a source that says which commit it tested";

/** Those that make sense for the job as it is. @param {Job} job */
export function jobButtons(job) {
  if (isUnfinished(job)) return !job.is_imported && actionButton("Cancel", () => cancel(job));
  const hasFailures = FAILED_OR_MISSING.some((outcome) => job.tally?.outcomes[outcome]) || has(job, "slower");
  const isAcceptable = has(job, "new_failure", "slower", "fixed") || job.lost + job.suspects > 0;
  const searches = job.bisection?.searches ?? [];
  const isSolved = !job.bisection?.reason && searches.length > 0 && searches.every(({ culprit }) => culprit);
  const isBisectable = !isSolved && mayHaveCulprits(job) && job.commits.length > 0;
  return [
    canRunAgain(job) &&
      hasFailures &&
      actionButton("Rerun failures", () => rerun(job, "the failures", { failed_only: true })),
    job.bisection?.is_running
      ? actionButton("Stop bisecting", () => stopBisection(job))
      : isBisectable && actionButton("Bisect", () => bisect(job)),
    isAcceptable && acceptButton(job, "all the results", { filter: {} }, "Accept all"),
  ];
}
