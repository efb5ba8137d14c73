// One task of a job: its results, its attempts, and the log of one of them.

import { allPages } from "./api.js";
import { el } from "./dom.js";
import { changed, historyLink } from "./links.js";
import { logPanel } from "./log.js";
import { badge, overdueBadge, VERDICTS } from "./marks.js";
import { aside, choiceField, facts, finder, form, link, note, paged, shownWords, table, textField } from "./parts.js";
import {
  commandFor,
  duration,
  figure,
  isUnfinished,
  modelName,
  moment,
  placeOf,
  statusOf,
  timeBetween,
  variantName,
  wordOf,
} from "./words.js";

const CASES_PER_PAGE = 50;
const MOST_ARTIFACTS = 20;

// A test file can have 20,000 cases, which should not be fetched again for each page of them.
let lastFetched = { key: "", results: /** @type {Result[]} */ ([]) };

/** The most pressing first. @param {Job} job @param {object} filter */
async function resultsOf(job, filter) {
  const key = JSON.stringify([job.id, job.submitted_at, job.tally, filter]);
  if (key !== lastFetched.key) {
    const rank = (/** @type {Result} */ result) => VERDICTS.indexOf(wordOf(result.verdict));
    const pages = await allPages("ListResults", { job: job.id, filter });
    lastFetched = { key, results: pages.flatMap((page) => page.results).sort((a, b) => rank(a) - rank(b)) };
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
    (result.note || result.message) && [aside(result.note), result.message && el("pre", {}, result.message)],
  ];
}

/** @param {Route} route @param {Attempt} attempt @param {boolean} isShown */
const attemptRow = (route, attempt, isShown) => [
  el(
    "a",
    { href: changed(route, { attempt: attempt.id }), "aria-current": isShown && "true" },
    `Attempt ${attempt.number}`,
  ),
  [
    badge(isUnfinished(attempt) ? "running" : attempt.outcome),
    attempt.is_voided && aside(attempt.was_shared ? "void: it shared its card" : "void: its card was quarantined"),
    overdueBadge(attempt),
  ],
  placeOf(attempt),
  el("time", {}, moment(attempt.started_at)),
  el("time", {}, timeBetween(attempt.started_at, attempt.finished_at)),
  attempt.reason,
];

/** @param {Route} route @param {Result[]} results @param {string} whyNone */
function cases(route, results, whyNone) {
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
    pager,
  ];
}

/** @param {Route} route @param {Job} job @param {Attempt[]} attempts @param {Attempt} chosen */
function attemptsAndFiles(route, job, attempts, chosen) {
  const paths = chosen.artifacts.map(({ path }) => path);
  const rest = paths.length > MOST_ARTIFACTS ? ` and ${paths.length - MOST_ARTIFACTS} more` : "";
  return [
    !job.is_imported &&
      table(
        ["Log", "Outcome", "Where", "Started", "Held its device for", "Why"],
        attempts.map((attempt) => attemptRow(route, attempt, attempt === chosen)),
      ),
    paths.length > 0 &&
      note(
        `It kept ${paths.slice(0, MOST_ARTIFACTS).join(", ")}${rest}: `,
        el("code", {}, commandFor("artifacts", job.id, chosen, "--output", "out")),
      ),
  ];
}

/** @param {Route} route */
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
  const drawLog = logPanel();

  return async (/** @type {Job} */ job) => {
    const verdicts = shownWords(route, VERDICTS).map((word) => `VERDICT_${word.toUpperCase()}`);
    const [results, attemptPages] = await Promise.all([
      resultsOf(job, { ...filter, verdicts }),
      allPages("ListAttempts", { job: job.id, filter, kind: "ATTEMPT_KIND_TASK" }),
    ]);
    const attempts = attemptPages.flatMap((page) => page.attempts);
    const wanted = query.get("attempt") ?? results[0]?.attempt_id;
    const chosen = attempts.find((attempt) => attempt.id === wanted) ?? attempts.at(-1);
    const repro = chosen && !job.is_imported && commandFor("repro", job.id, chosen, "--attempt", String(chosen.number));
    return [
      el("h2", {}, modelName(task), " ", aside(`${task.suite} ${variantName(task.variant)}`)),
      facts(link(historyLink(task), "History"), repro && ["run it again: ", el("code", {}, repro)]),
      el("section", {}, cases(route, results, chosen ? "No result yet." : "It waits for a device.")),
      el("section", {}, chosen && attemptsAndFiles(route, job, attempts, chosen)),
      chosen && (await drawLog(chosen.id)).content,
    ];
  };
}
