// What differs between two jobs.

import { allPages, getJob } from "./api.js";
import { changeCounts, headingOf, jobBefore, KIND_WORDS, kindOf } from "./changes.js";
import { el } from "./dom.js";
import { changed, historyLink, jobLink, linkTo, taskLink } from "./links.js";
import {
  aside,
  asProblem,
  form,
  grouped,
  link,
  note,
  paged,
  paramChanges,
  shownWords,
  table,
  textField,
} from "./parts.js";
import { counted, day, figure, isUnfinished, modelName, percentChange, statusOf, variantName, whole } from "./words.js";

const CHANGES_PER_PAGE = 200;

/** @param {Job} job @param {Result | undefined} result @param {string} metric */
const side = (job, result, metric) =>
  result
    ? link(taskLink(job.id, result), metric ? figure(result.metrics[metric] ?? 0) : statusOf(result))
    : aside("absent");

/** @param {Job} old @param {Job} fresh @param {Change} change */
function changeRow(old, fresh, { old_result: before, new_result: after, metric }) {
  const result = /** @type {Result} */ (after ?? before);
  return [
    link(historyLink(result), modelName(result)),
    `${result.suite} ${variantName(result.variant)}`,
    metric,
    side(old, before, metric),
    side(fresh, after, metric),
    metric ? percentChange(before?.metrics[metric] ?? 0, after?.metrics[metric] ?? 0) : after?.message.slice(0, 200),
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

/** @param {Difference[]} all */
const differences = (all) =>
  paramChanges(
    Object.fromEntries(all.map(({ name, old_value }) => [name, old_value])),
    Object.fromEntries(all.map(({ name, new_value }) => [name, new_value])),
  );

/** @param {Job} job */
const named = (job) => [
  link(jobLink(job.id), `#${job.id} ${job.name}`),
  ` (${day(job.submitted_at)}${isUnfinished(job) ? ", unfinished" : ""})`,
];

/** @param {Route} route */
async function comparison(route) {
  const [oldName, newName] = ["old", "new"].map((name) => route.query.get(name)?.trim());
  if (!newName) return note("Name a job by its number, its name, or as last; NAME~1 is the one before the latest.");
  const fresh = await getJob(newName);
  const old = await (oldName ? getJob(oldName) : jobBefore(fresh));
  if (!old) return note(`No earlier job is named ${fresh.name}. Say which job is the old one.`);
  const pages = await allPages("CompareJobs", { old_job: old.id, new_job: fresh.id });
  const geomeans = pages.flatMap((page) => page.geomeans).filter((mean) => mean.models.length > 0);
  const changes = pages.flatMap((page) => page.changes);
  const only = shownWords(route, KIND_WORDS);
  const { shown, pager } = paged(
    route,
    changes.filter((change) => only.length === 0 || only.includes(kindOf(change))),
    CHANGES_PER_PAGE,
  );
  return [
    el(
      "p",
      {},
      "From ",
      named(old),
      " to ",
      named(fresh),
      `, with ${counted(pages[0]?.compared ?? 0, "case")} in both.`,
    ),
    el(
      "p",
      { class: "tally" },
      changeCounts(old, fresh, changes),
      only.length > 0 && link(changed(route, { show: "", page: "" }), "Show all"),
    ),
    differences(pages.flatMap((page) => [...page.params, ...page.versions])),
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
      textField(route, "new", "New", { required: true }),
    ),
    await comparison(route).catch(asProblem),
  ],
});
