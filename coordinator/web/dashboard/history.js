// One model across jobs: when it passed, and what it measured.

import { call } from "./api.js";
import { el } from "./dom.js";
import { changed, historyLink, jobLink, linkTo, taskLink } from "./links.js";
import { badge, markOf } from "./marks.js";
import {
  aside,
  asProblem,
  choiceField,
  facts,
  form,
  grouped,
  link,
  note,
  paged,
  paramChanges,
  table,
  textField,
} from "./parts.js";
import { plot } from "./plot.js";
import { counted, day, figure, statusOf, variantName } from "./words.js";

const USUAL_LIMIT = 100;
const SERIES_PER_PAGE = 8;
const MOST_PLOTS = 8;
const MOST_SUGGESTIONS = 60;

/** @param {Entry} entry */
const dated = (entry) => link(taskLink(entry.job_id, entry.result), `${day(entry.date)} (#${entry.job_id})`);

/** Since when it has been bad, and which params differ from the last good job. @param {Series} series */
function turningPoint({ first_bad: bad, last_good: good }) {
  if (!bad) return false;
  return el(
    "div",
    { class: "problem" },
    `${bad.result.verdict === "VERDICT_SLOWER" ? "Slower" : "Failing"} since `,
    dated(bad),
    good ? ["; last good on ", dated(good), "."] : "; it has never passed.",
    good && paramChanges(good.params, bad.params),
  );
}

/** @param {Entry[]} entries */
function strip(entries) {
  const cells = entries.map(({ job_id: job, date, result }) => {
    // The verdict says what was expected on that night. Here it matters whether the model passed.
    const standing = ["VERDICT_FLAKY", "VERDICT_SLOWER"].includes(result.verdict) ? result.verdict : result.outcome;
    const { sign, tone, label } = markOf(standing);
    const title = `${day(date)}, #${job}: ${[...new Set([label, statusOf(result)])].join(", ")}`;
    return el(
      "a",
      { href: taskLink(job, result), class: `cell ${tone}`, title, "aria-label": title },
      el("b", {}, sign),
    );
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
    const { value, band, machines } = found.level;
    const level = value * (Object.hasOwn(machines, found.machine) ? (machines[found.machine] ?? 1) : 1);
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
  const ran = entries.filter(({ result }) => result.verdict !== "VERDICT_MISSING");
  const passes = entries.filter(({ result }) => result.outcome === "OUTCOME_PASS").length;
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
    el("h2", {}, variantName(series.variant) || "Results", " ", aside(series.card_model)),
    turningPoint(series),
    note(
      `Passed in ${passes} of ${counted(ran.length, "job")} that ran it, from ${day(entries[0]?.date ?? 0)} to ${day(entries.at(-1)?.date ?? 0)}.`,
    ),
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
    note(
      "Name both a suite and a model, or follow a model from any job. These are from the latest, ",
      link(jobLink(job.id), job.name),
      ":",
    ),
    facts(...models.map(([{ suite, model }]) => link(historyLink({ suite, model }), model))),
  ];
}

/** @param {Route} route */
async function found(route) {
  const { query } = route;
  if (!query.get("suite") || !query.get("model")) return suggestions();
  const narrowed = [...query.getAll("variant"), query.get("case")].filter(Boolean).join(" ");
  const { series } = await call("GetHistory", {
    suite: query.get("suite")?.trim(),
    model: query.get("model")?.trim(),
    case: query.get("case"),
    variant: query.getAll("variant"),
    job_name: query.get("job")?.trim(),
    limit: Number.parseInt(query.get("limit") ?? "", 10) || USUAL_LIMIT,
  });
  const { shown, pager } = paged(route, series, SERIES_PER_PAGE);
  const widen = link(changed(route, { variant: "", case: "", page: "" }), "Show all of the model");
  return [narrowed && note(`Only ${narrowed}. `, widen), shown.map(section), pager];
}

/** @type {View} */
export const historyView = (route) => async () => {
  const title = route.query.get("model") || "Models";
  return {
    title,
    content: [
      el("h1", {}, title),
      form(
        linkTo(["history"]),
        textField(route, "suite", "Suite", { required: true }),
        textField(route, "model", "Model", { size: 36, required: true }),
        textField(route, "job", "Only jobs named"),
        choiceField(route, "limit", "Latest", [String(USUAL_LIMIT), "30", "365"]),
      ),
      await found(route).catch(asProblem),
    ],
  };
};
