// A job's notable results that are no failures. The overview has the start of each list, and a tab has all of it.

import { offerForSlowdowns } from "./accepted.js";
import { allResults, call, Refusal } from "./api.js";
import { el } from "./dom.js";
import { acceptButton } from "./job-actions.js";
import { resultTable } from "./job-causes.js";
import { historyLink, linkTo } from "./links.js";
import { unsteadyMeasurements } from "./measurements.js";
import { link, note, paged, table, withJobLinks } from "./parts.js";
import { counted, extentOf, variantName, verdictValue } from "./words.js";

const MOST_IN_OVERVIEW = 50;
const RESULTS_PER_PAGE = 200;

/** @type {typeof resultTable} */
const lostTable = (_job, results) =>
  table(
    ["Model", "Case", "Variant", "Why"],
    results.map((result) => [
      result.model,
      result.case && link(historyLink(result), result.case),
      variantName(result.variant),
      withJobLinks(result.note),
    ]),
  );

/** @param {string} heading @param {string} verdict @param {typeof resultTable} draw @returns {ResultList} */
const withVerdict = (heading, verdict, draw) => ({
  heading,
  count: (job) => job.tally?.verdicts[verdict] ?? 0,
  unit: "task",
  request: { filter: { verdicts: [verdictValue(verdict)] } },
  draw,
});

/** @type {Map<string, ResultList>} */
const LISTS = new Map([
  ["lost", { heading: "Lost", count: (job) => job.lost, unit: "case", request: { lost: true }, draw: lostTable }],
  ["slower", withVerdict("Slower", "slower", unsteadyMeasurements)],
  [
    "suspect",
    {
      heading: "Speed in doubt",
      count: (job) => job.suspects,
      unit: "result",
      request: { suspect: true },
      draw: unsteadyMeasurements,
    },
  ],
  ["fixed", withVerdict("Fixed", "fixed", resultTable)],
]);

/** What became slower last comes first. @param {Result[]} results */
function newsFirst(results) {
  const since = (/** @type {Result} */ { measurements }) =>
    Math.max(0, ...measurements.map((one) => Number(one.since_job_id)));
  return results.toSorted((a, b) => since(b) - since(a));
}

/** @param {Job} job @param {ResultList} list @param {Result[]} [all] If they are at hand. */
function headingOf(job, { heading, count, unit, request: { filter } }, all) {
  const offer = all ? offerForSlowdowns(all) : "Accept";
  return el(
    "div",
    { class: "titled" },
    el("h2", {}, `${heading}: ${all && unit === "task" ? extentOf(all) : counted(count(job), unit)}`),
    filter && offer && acceptButton(job, `the ${heading.toLowerCase()} results`, { filter }, offer),
  );
}

/** One for each list, which is false if that is empty. @param {Job} job */
export const listSections = (job) =>
  [...LISTS].map(async ([name, list]) => {
    if (list.count(job) === 0) return false;
    const { results, next_page_token: more } = await call("ListResults", { job: job.id, ...list.request });
    return [
      headingOf(job, list, more ? undefined : results),
      list.draw(job, newsFirst(results).slice(0, MOST_IN_OVERVIEW)),
      (more || results.length > MOST_IN_OVERVIEW) &&
        note(link(linkTo(["jobs", job.id, "list"], { of: name }), "All of them")),
    ];
  });

/** @type {Tab} */
export const listTab = (route) => async (job) => {
  const list = LISTS.get(route.query.get("of") ?? "");
  if (!list) throw new Refusal(404, `a job's lists are ${[...LISTS.keys()].join(", ")}`);
  const results = await allResults({ job: job.id, ...list.request });
  const { shown, pager } = paged(route, newsFirst(results), RESULTS_PER_PAGE);
  return [headingOf(job, list, results), list.draw(job, shown), pager];
};
