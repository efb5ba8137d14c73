// What differs between two jobs.

import { allPages, call, getJob, Refusal } from "./api.js";
import { el } from "./dom.js";
import { changed, historyLink, jobLink, linkTo, taskLink } from "./links.js";
import { badge } from "./marks.js";
import { aside, asProblem, form, grouped, link, note, paged, table, textField } from "./parts.js";
import {
  counted,
  day,
  figure,
  isUnfinished,
  modelName,
  percentChange,
  statusOf,
  variantName,
  whole,
  wordOf,
} from "./words.js";

const CHANGES_PER_PAGE = 200;

/** @type {Record<string, [heading: string, mark: string]>} */
const KINDS = {
  regression: ["Regressions", "new_failure"],
  missing: ["Missing", "missing"],
  slower: ["Slower", "slower"],
  changed: ["Failing in another way", "flaky"],
  removed: ["Removed", "skipped"],
  progression: ["Progressions", "ok"],
  faster: ["Faster", "fixed"],
  added: ["Added", "added"],
};

/** Its baseline, or else the last whole job of its name before it. @param {Job} job */
async function jobBefore(job) {
  const baseline = job.runs.find((run) => run.baseline_job_id !== "0");
  if (baseline) return getJob(baseline.baseline_job_id);
  const isEarlier = (/** @type {Job} */ other) =>
    (Date.parse(other.submitted_at) - Date.parse(job.submitted_at) || Number(other.id) - Number(job.id)) < 0;
  const request = { name: job.name, states: ["STATE_PASSED", "STATE_FAILED", "STATE_INCOMPLETE"], page_size: 100 };
  let token = "";
  do {
    const page = await call("ListJobs", { ...request, page_token: token });
    const found = page.jobs.find((other) => isEarlier(other) && !other.is_trial && !other.is_partial);
    if (found) return found;
    token = page.next_page_token;
  } while (token);
  throw new Refusal(404, `no earlier job is named ${job.name}; say which job is the old one`);
}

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
  `${whole(mean.models.length)}, without ${whole(mean.left_out.length)}`,
];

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
  const pages = await allPages("CompareJobs", { old_job: old.id, new_job: fresh.id });
  const geomeans = pages.flatMap((page) => page.geomeans).filter((mean) => mean.models.length > 0);
  const changes = pages.flatMap((page) => page.changes);
  const kindOf = (/** @type {Change} */ change) => wordOf(change.kind);
  const only = route.query.get("show");
  const { shown, pager } = paged(
    route,
    changes.filter((change) => !only || kindOf(change) === only),
    CHANGES_PER_PAGE,
  );
  const counts = [...grouped(changes, kindOf)].map(([kind, all]) => {
    const [heading, mark] = KINDS[kind] ?? [kind, kind];
    return link(changed(route, { show: kind, page: "" }), badge(mark, `${heading}: ${whole(all.length)}`));
  });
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
    el("p", { class: "tally" }, counts, only && link(changed(route, { show: "", page: "" }), "Show all")),
    changes.length === 0 && note("Nothing differs."),
    geomeans.length > 0 &&
      table(["Geometric mean of", "Metric", "Old", "New", "Change", "Models"], geomeans.map(geomeanRow)),
    [...grouped(shown, kindOf)].map(([kind, some]) => [
      el("h2", {}, KINDS[kind]?.[0] ?? kind),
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
