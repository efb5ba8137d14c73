// What differs between two jobs.

import { call, getJob, isRefusal } from "./api.js";
import {
  changeCounts,
  compared,
  differenceList,
  headingOf,
  jobBefore,
  KIND_WORDS,
  kindOf,
  resultOf,
} from "./changes.js";
import { el } from "./dom.js";
import { changed, historyLink, jobLink, linkTo, taskLink } from "./links.js";
import { stateBadge } from "./marks.js";
import { aside, asProblem, chosenWords, facts, form, link, note, paged, problem, table, textField } from "./parts.js";
import {
  caveatOf,
  counted,
  day,
  figure,
  grouped,
  isEarlier,
  modelName,
  moment,
  percentChange,
  statusOf,
  variantName,
  whole,
} from "./words.js";

const CHANGES_PER_PAGE = 200;
const MOST_OFFERED = 40;
const ENDED = ["STATE_PASSED", "STATE_FAILED", "STATE_INCOMPLETE", "STATE_CANCELLED"];

/** @param {Job} job @param {Result | undefined} result @param {string} metric */
const sideCell = (job, result, metric) =>
  result
    ? link(taskLink(job.id, result), metric ? figure(result.metrics[metric] ?? 0) : statusOf(result))
    : aside("absent");

/** @param {Job} old @param {Job} fresh @param {Change} change */
function changeRow(old, fresh, change) {
  const { old_result: before, new_result: after, metric } = change;
  const result = resultOf(change);
  // A pass can regress by breaking a limit, which only its note says.
  const detail = after?.outcome === "OUTCOME_PASS" ? after.note : after?.message;
  return [
    link(historyLink(result), modelName(result)),
    `${result.suite} ${variantName(result.variant)}`,
    metric,
    sideCell(old, before, metric),
    sideCell(fresh, after, metric),
    metric ? percentChange(before?.metrics[metric] ?? 0, after?.metrics[metric] ?? 0) : detail?.slice(0, 200),
  ];
}

/** @param {Geomean} mean */
const geomeanRow = (mean) => [
  `${mean.suite} ${variantName(mean.variant)}`,
  [mean.metric, " ", aside(`${mean.lower_is_better ? "lower" : "higher"} is better`)],
  figure(mean.old_value),
  figure(mean.new_value),
  percentChange(mean.old_value, mean.new_value),
  `${whole(mean.models.length)} of ${whole(mean.models.length + mean.left_out.length)}`,
];

/** @param {Job} job */
const named = (job) => [link(jobLink(job.id), `#${job.id} ${job.name}`), ` (${day(job.submitted_at)})`];

/** @typedef {"old" | "new"} Side */

/** Links that choose one side, among the jobs that have `text` in their name or number. @param {Route} route @param {Side} side */
async function picker(route, side, text = "") {
  const { jobs } = await call("ListJobs", { text, states: ENDED, page_size: MOST_OFFERED });
  const rows = jobs.map((job) => [
    [
      link(changed(route, { [side]: job.id, pick: "", page: "" }), aside(`#${job.id} `), job.name),
      " ",
      aside(caveatOf(job)),
    ],
    stateBadge(job),
    el("time", {}, moment(job.submitted_at)),
  ]);
  return rows.length > 0 && [el("h2", {}, `Choose the ${side} job`), table(["Job", "State", "Submitted"], rows)];
}

/** The job that one side names, or else the choice among those that it may mean. @param {Route} route @param {Side} side */
async function sideOf(route, side) {
  const text = route.query.get(side)?.trim();
  if (route.query.get("pick") === side || (!text && side === "new")) {
    return { choice: (await picker(route, side)) || note("No job has ended yet.") };
  }
  try {
    return { job: text ? await getJob(text) : undefined };
  } catch (error) {
    if (!isRefusal(error, 400, 404)) throw error;
    return { choice: (await picker(route, side, text)) || problem(error.message) };
  }
}

/** @param {Route} route */
async function comparisonOrChoice(route) {
  const [before, after] = await Promise.all([sideOf(route, "old"), sideOf(route, "new")]);
  if (!after.job || before.choice) return after.choice ?? before.choice;
  const old = before.job ?? (await jobBefore(after.job));
  if (!old) return [note(`No earlier job is named ${after.job.name}.`), await picker(route, "old")];
  return comparison(route, old, after.job);
}

/** @param {Route} route @param {Job} old @param {Job} fresh */
async function comparison(route, old, fresh) {
  const { changes, geomeans, differences, casesInBoth } = await compared(old, fresh);
  const only = chosenWords(route, "show", KIND_WORDS);
  const { shown, pager } = paged(
    route,
    changes.filter((change) => only.length === 0 || only.includes(kindOf(change))),
    CHANGES_PER_PAGE,
  );
  const pick = (/** @type {Side} */ side) => link(changed(route, { pick: side }), `Choose another ${side} job`);
  return [
    isEarlier(fresh, old) &&
      problem(
        "The old job is the later one, so what was fixed reads as a regression. ",
        link(linkTo(["compare"], { old: fresh.id, new: old.id }), "Swap them"),
      ),
    el("p", {}, "From ", named(old), " to ", named(fresh), `, with ${counted(casesInBoth, "case")} in both.`),
    facts(pick("old"), pick("new")),
    el(
      "p",
      { class: "tally" },
      changeCounts(old, fresh, changes),
      only.length > 0 && link(changed(route, { show: "", page: "" }), "Show all"),
    ),
    differenceList(differences),
    changes.length === 0 && note("No result differs."),
    geomeans.length > 0 &&
      table(
        ["Geometric mean of", "Metric", "Old", "New", "Change", "Models that passed in both"],
        geomeans.map(geomeanRow),
      ),
    [...grouped(shown, kindOf)].map(([kind, some]) => [
      el("h2", {}, headingOf(kind)),
      table(
        ["Model", "Suite and variant", "Metric", "Old", "New", "Detail"],
        some.map((change) => changeRow(old, fresh, change)),
      ),
    ]),
    pager,
  ];
}

/** @type {View} */
export const compareView = (route) => async () => ({
  title: "Compare",
  content: [
    el("h1", {}, "Compare two jobs"),
    form(
      linkTo(["compare"]),
      textField(route, "old", "Old", { placeholder: "the one before" }),
      textField(route, "new", "New", { placeholder: "number, name or last" }),
    ),
    await comparisonOrChoice(route).catch(asProblem),
  ],
});
