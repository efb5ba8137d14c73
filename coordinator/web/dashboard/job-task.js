// One task of a job: its results, its attempts, and the log of one of them.

import { acceptanceOf, expectationsSince, offerForSlowdowns } from "./accepted.js";
import { allPages, allResults, failedPrepares } from "./api.js";
import { artifactList } from "./artifacts.js";
import { el } from "./dom.js";
import { acceptButton, rerunButton } from "./job-actions.js";
import { attemptLink, changed, historyLink } from "./links.js";
import { refreshes } from "./live.js";
import { logPanel } from "./log.js";
import { badge, overdueBadge, VERDICTS } from "./marks.js";
import { taskMeasurements } from "./measurements.js";
import {
  aside,
  choiceField,
  chosenWords,
  facts,
  finder,
  form,
  link,
  note,
  paged,
  table,
  textField,
  withJobLinks,
} from "./parts.js";
import {
  byteSize,
  commandFor,
  duration,
  figure,
  isUnfinished,
  modelName,
  moment,
  placeOf,
  sizeOf,
  statusOf,
  timeBetween,
  variantName,
  verdictValue,
  wordOf,
} from "./words.js";

const CASES_PER_PAGE = 50;
const UNEXPECTED = ["VERDICT_NEW_FAILURE", "VERDICT_FIXED"];
const LISTED_KINDS = ["ATTEMPT_KIND_TASK", "ATTEMPT_KIND_OLD_SIDE"];

// A test file can have 20,000 cases, which should not be fetched again for each page of them.
let lastFetched = { key: "", results: /** @type {Result[]} */ ([]) };

/** The most pressing first. @param {Job} job @param {object} filter */
async function resultsOf(job, filter) {
  const key = JSON.stringify([job.id, job.submitted_at, job.tally, filter, refreshes]);
  if (key !== lastFetched.key) {
    const rank = (/** @type {Result} */ result) => VERDICTS.indexOf(wordOf(result.verdict));
    const results = await allResults({ job: job.id, filter });
    lastFetched = { key, results: results.sort((a, b) => rank(a) - rank(b)) };
  }
  return lastFetched.results;
}

/** @param {Result} result */
function caseRow(result) {
  const metrics = Object.entries(result.metrics).sort();
  return [
    result.case && link(historyLink(result), result.case),
    badge(result.verdict),
    statusOf(result),
    result.seconds > 0 && el("time", {}, duration(result.seconds)),
    metrics.length > 0 && facts(...metrics.map(([name, value]) => `${name} ${figure(value)}`)),
    (result.note || result.message) && [
      aside(withJobLinks(result.note)),
      result.message && el("pre", {}, result.message),
    ],
  ];
}

/** @param {Route} route @param {Attempt} attempt @param {boolean} isShown */
const attemptRow = (route, attempt, isShown) => [
  el(
    "a",
    { href: changed(route, { attempt: attempt.id }), "aria-current": isShown && "true" },
    attempt.kind === "ATTEMPT_KIND_TASK" ? `Attempt ${attempt.number}` : "Old side",
  ),
  [
    badge(isUnfinished(attempt) ? "running" : attempt.outcome),
    attempt.is_voided && aside(attempt.was_shared ? "void: it shared its card" : "void: its card was quarantined"),
    overdueBadge(attempt),
  ],
  [placeOf(attempt), " ", aside(sizeOf(attempt), attempt.was_shared && ", beside others")],
  attempt.peak_card_mib !== undefined && byteSize(attempt.peak_card_mib * 1024 ** 2),
  el("time", {}, moment(attempt.started_at)),
  el("time", {}, timeBetween(attempt.started_at, attempt.finished_at)),
  withJobLinks(attempt.reason),
];

/** @param {Route} route @param {Job} job @param {Result[]} results @param {string} whyNone */
function cases(route, job, results, whyNone) {
  const isFiltered = route.query.has("find") || route.query.has("show");
  const isFound = finder(route);
  const found = results.filter((result) => isFound(result.case));
  // A name that is whole goes before those that contain it.
  const isNamed = (/** @type {Result} */ result) => Number(result.case === route.query.get("find"));
  const { shown, pager } = paged(
    route,
    found.sort((a, b) => isNamed(b) - isNamed(a)),
    CASES_PER_PAGE,
  );
  return [
    (isFiltered || results.length > CASES_PER_PAGE) &&
      form(
        changed(route, { find: "", show: "", page: "" }),
        textField(route, "find", "Case", { type: "search", size: 40 }),
        choiceField(route, "show", "Verdict", ["any", ...VERDICTS]),
      ),
    shown.length > 0
      ? table(["Case", "Verdict", "Status", "Ran for", "Metrics", "Detail"], shown.map(caseRow))
      : note(isFiltered ? "No case matches." : whyNone),
    taskMeasurements(job, shown),
    pager,
  ];
}

/** @param {Route} route @param {Job} job @param {Attempt[]} attempts @param {Attempt} chosen */
function attemptsAndFiles(route, job, attempts, chosen) {
  return [
    !job.is_imported &&
      table(
        ["Log", "Outcome", "Where", "Card memory", "Started", "Held its device for", "Why"],
        attempts.map((attempt) => attemptRow(route, attempt, attempt === chosen)),
      ),
    artifactList(route, job, chosen),
  ];
}

/** @param {Job} job @param {Attempt} [attempt] */
function whyNoResult(job, attempt) {
  if (!isUnfinished(job)) return "This job has no result for it.";
  return attempt ? "No result yet." : "It waits for a device.";
}

/** @type {Tab} */
export function taskTab(route) {
  const { query } = route;
  const variant = query.getAll("variant");
  const task = {
    run: query.get("run") ?? "",
    suite: query.get("suite") ?? "",
    model: query.get("model") ?? "",
    variant: Object.fromEntries(variant.map((text) => text.split(/=(.*)/s))),
  };
  const filter = { runs: [task.run], suites: [task.suite], models: [task.model], variant };
  const name = `${task.model} ${variantName(task.variant)}`.trim();
  const drawLog = logPanel();

  return async (job) => {
    const verdicts = chosenWords(route, "show", VERDICTS).map(verdictValue);
    const [results, attemptPages, expectations] = await Promise.all([
      resultsOf(job, { ...filter, verdicts }),
      allPages("ListAttempts", { job: job.id, filter }),
      expectationsSince(job, [{ suite: task.suite, model: task.model }]),
    ]);
    const unexpected = results.filter(({ verdict }) => UNEXPECTED.includes(verdict));
    const accepted = acceptanceOf(unexpected, expectations);
    const slower = results.filter(({ verdict }) => verdict === "VERDICT_SLOWER");
    const offer = unexpected.length > 0 && !accepted.isWhole ? "Accept" : offerForSlowdowns(slower);
    const attempts = attemptPages.flatMap((page) => page.attempts).filter(({ kind }) => LISTED_KINDS.includes(kind));
    const wanted = query.get("attempt") ?? results[0]?.attempt_id;
    const chosen = attempts.find((attempt) => attempt.id === wanted) ?? attempts.at(-1);
    const [prepare] = chosen ? [] : await failedPrepares(job, 1, { runs: filter.runs, suites: filter.suites });
    const repro =
      chosen?.kind === "ATTEMPT_KIND_TASK" &&
      !job.is_imported &&
      commandFor("repro", job.id, chosen, "--attempt", String(chosen.number));
    return [
      el(
        "div",
        { class: "titled" },
        el("h2", {}, modelName(task), " ", aside(`${task.suite} ${variantName(task.variant)}`)),
        el(
          "div",
          { class: "actions" },
          rerunButton(job, name, filter),
          offer && acceptButton(job, name, { filter }, offer),
        ),
      ),
      facts(
        link(historyLink(task), "History"),
        prepare && link(attemptLink(job.id, prepare), "Log of the failed prepare"),
        repro && ["run it by hand: ", el("code", {}, repro)],
      ),
      el("div", {}, accepted.notes),
      el("section", {}, cases(route, job, results, whyNoResult(job, chosen))),
      el("section", {}, chosen && attemptsAndFiles(route, job, attempts, chosen)),
      chosen && (await drawLog(chosen.id)).content,
    ];
  };
}
