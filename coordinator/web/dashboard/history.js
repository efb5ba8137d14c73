// One model across jobs: when it passed, and what it measured.

import { call } from "./api.js";
import { el } from "./dom.js";
import { changed, jobLink, linkTo, taskLink } from "./links.js";
import { badge, markOf } from "./marks.js";
import { levelOf } from "./measurements.js";
import {
  aside,
  asProblem,
  choiceField,
  form,
  link,
  note,
  paged,
  paramChanges,
  problem,
  table,
  textField,
} from "./parts.js";
import { plot } from "./plot.js";
import { modelList, modelsAndCases } from "./search.js";
import { counted, day, figure, grouped, statusOf, variantName } from "./words.js";

const USUAL_LIMIT = 100;
const SERIES_PER_PAGE = 8;
const MOST_PLOTS = 8;
const MOST_SUGGESTIONS = 60;

/** @param {Entry} entry */
const dated = (entry) => link(taskLink(entry.job_id, entry.result), `${day(entry.date)} (#${entry.job_id})`);

/** Since when it has been bad or had no result, and which params differ from the last good job. @param {Series} series */
function turningPoints({ first_bad: bad, last_good: good, first_missing: missing, followed_name: name }) {
  const among = name && ` in ${name}`;
  return [
    missing &&
      problem(`No result${among} since `, dated(missing), `: ${missing.result.message || statusOf(missing.result)}`),
    bad &&
      el(
        "div",
        { class: "problem" },
        `${bad.result.verdict === "VERDICT_SLOWER" ? "Slower" : "Failing"}${among} since `,
        dated(bad),
        good ? ["; last good on ", dated(good), "."] : `; it has never passed${name && " under that name"}.`,
        good && paramChanges(good.params, bad.params),
      ),
  ];
}

/** @param {Entry[]} entries */
function record(entries) {
  const missing = entries.filter(({ result }) => result.verdict === "VERDICT_MISSING").length;
  const passes = entries.filter(({ result }) => result.outcome === "OUTCOME_PASS").length;
  return note(
    `Passed in ${passes} of ${counted(entries.length, "job")}`,
    missing > 0 && `, and had no result in ${missing}`,
    `, from ${day(entries[0]?.date ?? 0)} to ${day(entries.at(-1)?.date ?? 0)}.`,
  );
}

/** @param {Entry[]} entries */
function strip(entries) {
  const cells = entries.map(({ job_id: job, job_name: name, date, result }) => {
    // The verdict says what was expected on that night. Here it matters whether the model passed.
    const standing = ["VERDICT_FLAKY", "VERDICT_SLOWER"].includes(result.verdict) ? result.verdict : result.outcome;
    const { sign, tone, label } = markOf(standing);
    const title = `${day(date)}, #${job} ${name}: ${[...new Set([label, statusOf(result)])].join(", ")}`;
    return el("a", { href: taskLink(job, result), class: `cell ${tone}`, "aria-label": title }, el("b", {}, sign));
  });
  return el("div", { class: "strip", "data-arrows": true }, cells);
}

/**
 * What each entry was held to.
 * @param {Entry[]} entries @param {string} name @param {boolean} lowerIsBetter @returns {Step[]}
 */
const stepsOf = (entries, name, lowerIsBetter) =>
  entries.flatMap(({ result }, index) => {
    const found = result.measurements.find(({ metric }) => metric === name);
    if (!found?.level) return [];
    const [level, { band }] = [levelOf(found) ?? 0, found.level];
    return [
      { index, level, edge: lowerIsBetter ? level * (1 + band) : level / (1 + band), acceptedBy: found.accepted_by },
    ];
  });

/** @param {Series} series */
function section(series) {
  const { entries, lower_is_better: judged } = series;
  const isJudged = (/** @type {string} */ name) => Object.hasOwn(judged, name);
  const metrics = [...new Set(entries.flatMap(({ result }) => Object.keys(result.metrics)))]
    .sort()
    .sort((a, b) => Number(isJudged(b)) - Number(isJudged(a)));
  const plots = metrics.slice(0, MOST_PLOTS).map((name) => {
    const hint = isJudged(name) ? `${judged[name] ? "lower" : "higher"} is better` : "";
    return plot(name, hint, entries, (result) => result.metrics[name], stepsOf(entries, name, judged[name] ?? true));
  });
  const rows = entries
    .toReversed()
    .map((entry) => [
      el("time", {}, dated(entry)),
      link(jobLink(entry.job_id), entry.job_name),
      badge(entry.result.verdict),
      statusOf(entry.result),
      ...metrics.map((name) => entry.result.metrics[name]).map((value) => value !== undefined && figure(value)),
    ]);
  return el(
    "section",
    { class: "card" },
    el("h3", {}, variantName(series.variant) || "Results", aside(series.card_model)),
    turningPoints(series),
    record(entries),
    strip(entries),
    el(
      "div",
      { class: "plots" },
      plots,
      plot(
        "seconds",
        "the whole task, when it passed",
        entries,
        (result) => (result.outcome === "OUTCOME_PASS" && result.seconds) || undefined,
      ),
    ),
    el("details", {}, el("summary", {}, "As a table"), table(["Date", "Job", "Verdict", "Status", ...metrics], rows)),
  );
}

async function suggestions() {
  const [job] = (await call("ListJobs", { page_size: 1 })).jobs;
  if (!job) return note("No job has run yet.");
  const { tasks } = await call("ListTasks", { job: job.id });
  const models = [...grouped(tasks, ({ suite, model }) => `${suite}\n${model}`).values()].slice(0, MOST_SUGGESTIONS);
  return [
    note("Type any part of a model's name. These are from the latest job, ", link(jobLink(job.id), job.name), ":"),
    modelList(models.map(([{ suite, model }]) => ({ suite, model }))),
  ];
}

/** @param {Route} route @param {FoundModel} what */
async function sections(route, { suite, model }) {
  const { query } = route;
  const { series } = await call("GetHistory", {
    suite,
    model,
    case: query.get("case"),
    variant: query.getAll("variant"),
    job_name: query.get("job")?.trim(),
    limit: Number.parseInt(query.get("limit") ?? "", 10) || USUAL_LIMIT,
  });
  const { shown, pager } = paged(route, series, SERIES_PER_PAGE);
  return [shown.map(section), pager];
}

/** @param {Route} route @param {FoundModel} what */
async function historyOf(route, { suite, model }) {
  const narrowed = [...route.query.getAll("variant"), route.query.get("case")].filter(Boolean).join(" ");
  return [
    el("h2", {}, model, " ", aside(suite)),
    form(
      changed(route, { suite, model, job: "", limit: "", page: "" }),
      textField(route, "job", "Only jobs named"),
      choiceField(route, "limit", "Latest", [String(USUAL_LIMIT), "30", "365"]),
    ),
    narrowed &&
      note(`Only ${narrowed}. `, link(changed(route, { variant: "", case: "", page: "" }), "Show all of the model")),
    await sections(route, { suite, model }).catch(asProblem),
  ];
}

/** With a suite, the address names a model. Without one, it has a part of a name. @param {Route} route */
async function found(route) {
  const [suite, model] = ["suite", "model"].map((name) => route.query.get(name)?.trim());
  if (!model) return suggestions();
  if (suite) return historyOf(route, { suite, model });
  const matches = await call("SearchFarm", { text: model });
  const [only, ...others] = [...matches.models, ...matches.cases];
  if (!only) return problem(`No model or case has ${model} in its name.`);
  return others.length === 0 && !only.case ? historyOf(route, only) : modelsAndCases(matches);
}

/** @type {View} */
export const historyView = (route) => async () => ({
  title: route.query.get("model") || "Models",
  content: [
    el("h1", {}, "Models"),
    form(linkTo(["history"]), textField(route, "model", "Model or case", { type: "search", size: 36 })),
    await found(route).catch(asProblem),
  ],
});
