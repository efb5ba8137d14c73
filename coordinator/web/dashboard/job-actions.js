// What can be done to a job: rerun, cancel, bisect and accept.

import { act, actionButton, isAdmin, reasonField } from "./actions.js";
import { getJob } from "./api.js";
import { el } from "./dom.js";
import { jobLink } from "./links.js";
import { note, problem, table } from "./parts.js";
import { counted, isUnfinished, modelName, statusOf, variantName, whole } from "./words.js";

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
  obstacle: (who) =>
    !isAdmin(who) && who.name !== job.submitted_by && `Only ${job.submitted_by} or an admin can cancel this job.`,
  describe: saying("What is running stops, and what is left is marked as not run."),
  async perform() {
    // For a job that has ended meanwhile, the same call would stop its bisection.
    let now = await getJob(job.id);
    if (isUnfinished(now)) now = (await act("CancelJob", { job: job.id })).job;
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

/** @param {Responses["AcceptResults"]} found */
function preview(found) {
  const { expectations, total, left_for_admin: left } = found;
  const rows = expectations
    .slice(0, MOST_PREVIEWED)
    .map((one) => [modelName(one), variantName(one.variant), statusOf(one)]);
  return [
    el("p", {}, `Later jobs will expect this: ${acceptedIn(found) || "nothing new"}.`),
    rows.length > 0 && table(["Model", "Variant", "Expected"], rows),
    total > rows.length && note(`And ${whole(total - rows.length)} more.`),
    found.is_baseline && note("The job can then be a baseline, as if it had passed."),
    left > 0 && note(`That leaves ${counted(left, "failure")}, which only an admin can accept.`),
  ];
}

/** @param {Job} job @param {string} what @param {() => Promise<Scope>} scopeOf @returns {Action} */
function accept(job, what, scopeOf) {
  /** What the dialog has shown, so that just that is accepted. @type {Scope} */
  let scope;
  const send = (/** @type {object} */ more) => act("AcceptResults", { job: job.id, filter: scope.filter, ...more });
  return {
    title: `Accept ${what} of #${job.id}`,
    verb: "Accept",
    async describe() {
      scope = await scopeOf();
      const found = await send({ dry_run: true, reason: "preview" });
      if (!acceptedIn(found) && !found.is_baseline) {
        return { content: "There is nothing here that is not accepted already.", isPointless: true };
      }
      return { content: [preview(found), scope.warning && problem(scope.warning), reasonField("Reason", true)] };
    },
    async perform(fields) {
      const done = await send({ reason: String(fields.get("reason")).trim() });
      return `Accepted ${acceptedIn(done) || "the job"}. That holds for later jobs; #${job.id} keeps its verdicts.`;
    },
  };
}

/** @param {Job} job @param {string} what @param {() => Promise<Scope>} scopeOf */
export const acceptButton = (job, what, scopeOf, text = "Accept") =>
  !isUnfinished(job) && !job.is_trial && actionButton(text, () => accept(job, what, scopeOf));

/** @param {Job} job @param {string} what @param {object} filter */
export const rerunButton = (job, what, filter) =>
  canRunAgain(job) && actionButton("Rerun", () => rerun(job, what, { filter }));

/** Those that make sense for the job as it is. @param {Job} job */
export function jobButtons(job) {
  if (isUnfinished(job)) return !job.is_imported && actionButton("Cancel", () => cancel(job));
  const hasFailures = FAILED_OR_MISSING.some((outcome) => job.tally?.outcomes[outcome]) || has(job, "slower");
  const isAcceptable = has(job, "new_failure", "slower", "fixed") || job.lost + job.suspects > 0;
  const searches = job.bisection?.searches ?? [];
  const isSolved = !job.bisection?.reason && searches.length > 0 && searches.every(({ culprit }) => culprit);
  const isBisectable =
    !isSolved && canRunAgain(job) && !job.is_trial && job.commits.length > 0 && has(job, "new_failure", "slower");
  return [
    canRunAgain(job) &&
      hasFailures &&
      actionButton("Rerun failures", () => rerun(job, "the failures", { failed_only: true })),
    job.bisection?.is_running
      ? actionButton("Stop bisecting", () => stopBisection(job))
      : isBisectable && actionButton("Bisect", () => bisect(job)),
    isAcceptable && acceptButton(job, "all the results", async () => ({ filter: {} }), "Accept all"),
  ];
}
