// A job's failures, grouped by cause, with those that began in it apart from those that it inherited.

import { acceptanceOf, expectationsSince } from "./accepted.js";
import { allResults, call } from "./api.js";
import { el } from "./dom.js";
import { acceptButton } from "./job-actions.js";
import { historyLink, linkTo, taskLink } from "./links.js";
import { refreshes } from "./live.js";
import { badge, VERDICTS } from "./marks.js";
import { aside, chosenWords, jobNumber, link, note, paged, problem, table, withJobLinks } from "./parts.js";
import {
  counted,
  day,
  extent,
  extentOf,
  grouped,
  isUnfinished,
  modelName,
  spoken,
  variantName,
  verdictValue,
  whole,
  wordOf,
} from "./words.js";

const CAUSES_PER_PAGE = 20;
const RESULTS_PER_PAGE = 200;
const MOST_LETTERS = 300;

/** @param {Job} job @param {Result[]} results */
export function resultTable(job, results) {
  const rows = results.map((result) => [
    link(taskLink(job.id, result), modelName(result)),
    variantName(result.variant),
    [el("div", {}, result.message.slice(0, MOST_LETTERS) || result.status), aside(withJobLinks(result.note))],
    link(historyLink(result), "history"),
  ]);
  return el("div", { class: "results" }, table(["Model", "Variant", "Detail", ""], rows));
}

/** @param {Job} job @param {string} verdict @param {string} signature */
async function resultsOf(job, verdict, signature) {
  const results = await allResults({ job: job.id, filter: { verdicts: [verdictValue(verdict)] } });
  return results.filter((result) => result.signature === signature);
}

/** @param {Job} job @param {Cause} cause */
const isInherited = (job, cause) => cause.since_job_id !== "0" && cause.since_job_id !== job.id;

/** @type {{key: string, answer: Promise<Responses["ListCauses"]>} | undefined} */
let lastAsked;

/** The heading of each tab needs them too, and a large job's are costly. @param {Job} job */
function causesOf(job) {
  const key = JSON.stringify([job.id, job.submitted_at, job.tally, job.bisection, refreshes]);
  if (key !== lastAsked?.key) {
    // Slowdowns have a section of their own.
    const filter = { verdicts: ["VERDICT_NEW_FAILURE", "VERDICT_FLAKY", "VERDICT_MISSING"] };
    lastAsked = { key, answer: call("ListCauses", { job: job.id, filter }) };
    lastAsked.answer.catch(() => {
      lastAsked = undefined;
    });
  }
  return lastAsked.answer;
}

/** How many of its tasks with new failures had them all before. @param {Job} job */
export async function stillFailing(job) {
  const failing = job.tally?.verdicts.new_failure;
  return failing && !isUnfinished(job) ? Math.min(failing, (await causesOf(job)).tasks_still_failing) : 0;
}

/** Returns what tells it of a cause. The failures are only fetched if something has been accepted. @param {Job} job */
async function acceptedCauses(job) {
  const suites = job.tally?.verdicts.new_failure ? job.runs.flatMap((run) => run.suites.map(({ name }) => name)) : [];
  const scopes = [...new Set(suites)].map((suite) => ({ suite }));
  const expectations = await expectationsSince(job, scopes);
  const filter = { verdicts: ["VERDICT_NEW_FAILURE"] };
  const results = expectations.length > 0 ? await allResults({ job: job.id, filter }) : [];
  const bySignature = grouped(results, (result) => result.signature);
  return (/** @type {Cause} */ { verdict, signature, examples, results: count }) => {
    if (verdict !== "VERDICT_NEW_FAILURE") return undefined;
    const some = bySignature.get(signature) ?? examples;
    const { notes, isWhole } = acceptanceOf(some, expectations);
    return { notes, isWhole: isWhole && some.length >= count };
  };
}

/** @param {Cause} cause @param {boolean} isOld */
function extentBadges({ verdict, results, tasks, inherited_tasks: inherited }, isOld) {
  const word = wordOf(verdict);
  const [fresh, still] = [spoken(word), word === "missing" ? "still missing" : "still failing"];
  if (isOld || inherited === 0) return badge(word, `${isOld ? still : fresh}: ${extent(results, tasks)}`);
  return [
    badge(word, `${fresh}: ${counted(tasks - inherited, "task")}`),
    badge(word, `${still}: ${counted(inherited, "task")}`),
  ];
}

/** @param {Job} job @param {Cause} cause @param {Acceptance} [accepted] */
function causeCard(job, cause, accepted) {
  const { signature, examples, results, follows, place } = cause;
  const verdict = wordOf(cause.verdict);
  const isOld = isInherited(job, cause);
  // Only a result that is itself a failure carries its signature.
  const rest = examples.every((example) => example.signature === signature)
    ? note(link(linkTo(["jobs", job.id, "cause"], { verdict, signature }), `All ${whole(results)}`))
    : note(link(linkTo(["jobs", job.id, "grid"], { show: verdict }), "The rest are in the grid"));
  return el(
    "section",
    { class: "card", "data-key": `${verdict} ${signature}` },
    el(
      "div",
      { class: "titled" },
      el("h3", {}, extentBadges(cause, isOld), el("code", {}, signature)),
      verdict === "new_failure" &&
        !accepted?.isWhole &&
        acceptButton(job, "this cause", { filter: { verdicts: [cause.verdict] }, cause: signature }),
    ),
    accepted?.notes,
    isOld && note(`Since ${day(cause.since ?? 0)} (`, jobNumber(cause.since_job_id), ")."),
    follows && problem(`This follows the ${follows} ${place}, not the models.`),
    cause.searches.map(({ culprit, summary }) => el("p", { class: culprit ? "problem" : "note" }, summary)),
    resultTable(job, examples),
    results > examples.length && rest,
  );
}

/** @param {Route} route @param {Job} job */
export async function causes(route, job) {
  const [{ causes: found, total }, acceptanceFor] = await Promise.all([causesOf(job), acceptedCauses(job)]);
  const rank = (/** @type {Cause} */ cause) =>
    isInherited(job, cause) ? VERDICTS.length : VERDICTS.indexOf(wordOf(cause.verdict));
  const { shown, pager } = paged(
    route,
    found.sort((a, b) => rank(a) - rank(b)),
    CAUSES_PER_PAGE,
  );
  const broken = job.state === "STATE_CANCELLED" ? "What is broken or was not run" : "What is broken";
  const headingOf = (/** @type {Cause} */ cause) => (isInherited(job, cause) ? "What was broken before" : broken);
  const all = grouped(found, headingOf);
  const hasPassedAnyway = job.state === "STATE_PASSED" && Boolean(job.tally?.verdicts.new_failure);
  return [
    total === 0 && [
      el("h2", {}, broken),
      note(`No new failures, and nothing flaky or missing${isUnfinished(job) ? " so far" : ""}.`),
    ],
    [...grouped(shown, headingOf)].map(([heading, some]) => [
      el("h2", {}, `${heading}: ${counted(all.get(heading)?.length ?? 0, "cause")}`),
      heading !== broken && note("These are not news, but they still count against the job."),
      some.map((cause) => causeCard(job, cause, acceptanceFor(cause))),
    ]),
    pager,
    hasPassedAnyway && note("This job's gate lets these through."),
    total > found.length && note(`Only ${whole(found.length)} of the ${whole(total)} causes are here.`),
  ];
}

/** All results of one cause. @type {Tab} */
export const causeTab = (route) => async (job) => {
  const [verdict = "new_failure"] = chosenWords(route, "verdict", VERDICTS);
  const signature = route.query.get("signature") ?? "";
  const results = await resultsOf(job, verdict, signature);
  const { shown, pager } = paged(route, results, RESULTS_PER_PAGE);
  const heading = el("h3", {}, badge(verdict, extentOf(results)), el("code", {}, signature));
  return [el("section", { class: "card" }, heading, resultTable(job, shown)), pager];
};
