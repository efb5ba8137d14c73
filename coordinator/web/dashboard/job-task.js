// One task of a job: its results, its attempts, and the log of one of them.

import { allPages } from "./api.js";
import { el } from "./dom.js";
import { changed, historyLink } from "./links.js";
import { logPanel } from "./log.js";
import { badge, VERDICTS } from "./marks.js";
import { aside, facts, link, note, paged, table } from "./parts.js";
import {
  commandFor,
  deviceName,
  duration,
  figure,
  isUnfinished,
  modelName,
  moment,
  statusOf,
  timeBetween,
  variantName,
  wordOf,
} from "./words.js";

const CASES_PER_PAGE = 25;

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
    attempt.is_voided && aside("void: its card was quarantined"),
  ],
  `${attempt.agent} ${deviceName(attempt.device)}`,
  el("time", {}, moment(attempt.started_at)),
  el("time", {}, timeBetween(attempt.started_at, attempt.finished_at)),
  attempt.reason,
];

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
    const [resultPages, attemptPages] = await Promise.all([
      allPages("ListResults", { job: job.id, filter }),
      allPages("ListAttempts", { job: job.id, filter, kind: "ATTEMPT_KIND_TASK" }),
    ]);
    const rank = (/** @type {Result} */ result) => VERDICTS.indexOf(wordOf(result.verdict));
    const results = resultPages.flatMap((page) => page.results).sort((a, b) => rank(a) - rank(b));
    const attempts = attemptPages.flatMap((page) => page.attempts);
    const wanted = query.get("attempt") ?? results[0]?.attempt_id;
    const chosen = attempts.find((attempt) => attempt.id === wanted) ?? attempts.at(-1);
    const { shown, pager } = paged(route, results, CASES_PER_PAGE);
    return [
      el("h2", {}, modelName(task), " ", aside(`${task.suite} ${variantName(task.variant)}`)),
      facts(
        link(historyLink(task), "History"),
        chosen && !job.is_imported && ["run it again: ", el("code", {}, commandFor("repro", job.id, chosen))],
      ),
      el(
        "section",
        {},
        results.length > 0
          ? table(["Case", "Verdict", "Status", "Took", "Metrics", "Detail"], shown.map(caseRow))
          : note(chosen ? "No result yet." : "It waits for a device."),
        pager,
      ),
      el(
        "section",
        {},
        chosen &&
          !job.is_imported &&
          table(
            ["Log", "Outcome", "Where", "Started", "Took", "Why"],
            attempts.map((attempt) => attemptRow(route, attempt, attempt === chosen)),
          ),
      ),
      chosen && (await drawLog(chosen.id)).content,
    ];
  };
}
