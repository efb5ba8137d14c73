// A job's tasks, with a row for each model and a column for each variant. The worst rows come first.

import { allPages, isCutShort } from "./api.js";
import { el } from "./dom.js";
import { historyLink, linkTo, taskLink } from "./links.js";
import { badge, markOf, VERDICTS } from "./marks.js";
import { aside, choiceField, chosenWords, finder, form, link, note, paged, textField } from "./parts.js";
import { grouped, modelName, naturalOrder, statusOf, variantName, whole, wordOf } from "./words.js";

/** @typedef {[Task, ...Task[]]} Row */

const STANDINGS = [...VERDICTS.slice(0, 4), "running", ...VERDICTS.slice(4), "waiting"];
const TASKS_PER_CALL = 10_000;
const CELLS_PER_PAGE = 1500;
const MOST_ROWS_PER_PAGE = 100;
// Up to so many columns, a cell has room for words.
const MOST_WORDY_COLUMNS = 6;

/** @param {Task} task */
function standingOf(task) {
  if (task.verdict !== "VERDICT_UNSPECIFIED") return wordOf(task.verdict);
  return task.is_running ? "running" : "waiting";
}

/** @param {Task} task */
const stageOf = ({ run, suite }) => (run === suite ? suite : `${run}: ${suite}`);

/** @param {Job} job @param {Task} task @param {string} column @param {boolean} isWordy */
function cell(job, task, column, isWordy) {
  const standing = standingOf(task);
  const { sign, tone, label } = markOf(standing);
  const status = task.outcome === "OUTCOME_UNSPECIFIED" ? label : statusOf(task);
  const title = `${modelName(task)} ${variantName(task.variant)}: ${label}${status === label ? "" : `, ${status}`}`;
  return el(
    "a",
    {
      href: taskLink(job.id, task),
      class: `cell ${tone}`,
      title,
      "aria-label": title,
      "data-label": column || undefined,
    },
    el("b", {}, sign),
    isWordy && (standing === "ok" || task.outcome !== "OUTCOME_PASS" ? status : label),
  );
}

/** @param {Job} job @param {Task[]} stage All of its tasks. @param {[Row, ...Row[]]} rows Those on this page. */
function stageTable(job, stage, rows) {
  const columns = [...grouped(stage, (task) => variantName(task.variant))].sort(([a], [b]) => naturalOrder(a, b));
  const variants = columns.map(([, [task]]) => task.variant);
  const [first] = rows[0];
  const axes = Object.keys(first.variant).sort();
  const varying = axes.filter((axis) => variants.some((variant) => variant[axis] !== first.variant[axis]));
  const fixed = axes.filter((axis) => !varying.includes(axis)).map((axis) => `${axis}=${first.variant[axis]}`);
  const isWordy = columns.length <= MOST_WORDY_COLUMNS;
  const labels = variants.map((variant) => varying.map((axis) => variant[axis]).join(" · "));
  const head = labels.map((label) => el("th", { scope: "col" }, el("span", {}, label || "Result")));
  const body = rows.map((row) => {
    const tasks = grouped(row, (task) => variantName(task.variant));
    const cells = columns.map(([name], index) =>
      el(
        "td",
        {},
        tasks.get(name)?.map((task) => cell(job, task, labels[index] ?? "", isWordy)),
      ),
    );
    const { suite, model } = row[0];
    return el(
      "tr",
      { "data-row": true, "data-key": model },
      el("th", { scope: "row" }, link(historyLink({ suite, model }), modelName(row[0]))),
      cells,
    );
  });
  return [
    el("h2", {}, stageOf(first), " ", aside(fixed.join(" "))),
    el(
      "div",
      { class: "table", "data-key": stageOf(first) },
      el(
        "table",
        { class: isWordy ? "grid" : "grid tight", "data-arrows": true },
        el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Model"), head)),
        el("tbody", {}, body),
      ),
    ),
  ];
}

/** @param {Route} route @param {Task[]} tasks */
function chosenRows(route, tasks) {
  const isFound = finder(route);
  const show = chosenWords(route, "show", STANDINGS);
  return [...grouped(tasks, (task) => `${stageOf(task)}\n${task.model}`).values()]
    .filter(
      (row) => isFound(modelName(row[0])) && (show.length === 0 || row.some((task) => show.includes(standingOf(task)))),
    )
    .map((row) => ({ row, rank: Math.min(...row.map((task) => STANDINGS.indexOf(standingOf(task)))) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ row }) => row);
}

/** @type {Tab} */
export const gridTab = (route) => async (job) => {
  const pages = await allPages("ListTasks", { job: job.id, page_size: TASKS_PER_CALL });
  const tasks = pages.flatMap((page) => page.tasks);
  const stages = grouped(tasks, stageOf);
  const rows = chosenRows(route, tasks);
  const widest = rows.reduce((most, row) => Math.max(most, row.length), 1);
  const { shown, pager } = paged(route, rows, Math.min(MOST_ROWS_PER_PAGE, Math.ceil(CELLS_PER_PAGE / widest)));
  const present = new Set(tasks.map(standingOf));
  return [
    form(
      linkTo(["jobs", job.id, "grid"]),
      textField(route, "find", "Model", { type: "search" }),
      choiceField(route, "show", "With", ["anything", ...STANDINGS]),
    ),
    el(
      "p",
      { class: "legend" },
      STANDINGS.filter((standing) => present.has(standing)).map((standing) => badge(standing)),
    ),
    isCutShort(pages) && note(`These are the first ${whole(tasks.length)} tasks. harrow results has them all.`),
    rows.length === 0 && note("No model matches."),
    [...grouped(shown, (row) => stageOf(row[0]))].map(([name, some]) => stageTable(job, stages.get(name) ?? [], some)),
    pager,
  ];
};
