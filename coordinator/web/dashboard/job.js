// One job: its heading, and under it one of its tabs.

import { call, getJob, Refusal } from "./api.js";
import { el } from "./dom.js";
import { jobButtons, whyNoBisection } from "./job-actions.js";
import { causeTab, stillFailing } from "./job-causes.js";
import { jobLink, linkTo } from "./links.js";
import { badge, countOf, countsIn, lostCount, progress, stateBadge } from "./marks.js";
import { aside, facts, jobNumber, link, withJobLinks } from "./parts.js";
import { loaded } from "./views.js";
import { caveatOf, counted, isUnfinished, moment, shortCommit, timeBetween } from "./words.js";

/** @type {Map<string, () => Promise<Tab>>} */
const TABS = new Map([
  ["overview", async () => (await import("./job-overview.js")).overviewTab],
  ["cause", async () => causeTab],
  ["list", async () => (await import("./job-lists.js")).listTab],
  ["grid", async () => (await import("./job-grid.js")).gridTab],
  ["timeline", async () => (await import("./job-timeline.js")).timelineTab],
  ["task", async () => (await import("./job-task.js")).taskTab],
]);

/** Oldest first. @param {Job} job */
async function rerunsOf(job) {
  if (isUnfinished(job) || job.is_imported) return [];
  const { jobs } = await call("ListJobs", { rerun_of: job.id });
  return jobs.filter((other) => !other.is_trial).reverse();
}

/** @param {Job} job @param {number} old How many of its new failures are not news. @param {Job[]} reruns */
function heading(job, old, reruns) {
  const { started_at: start, finished_at: end, forecast, usage } = job;
  const counts = countsIn(job.tally).map(({ verdict, count }) => {
    const grid = linkTo(["jobs", job.id, "grid"], { show: verdict });
    if (verdict !== "new_failure") return link(grid, badge(verdict, countOf(verdict, count)));
    // These name their unit, since the job's reason counts its failures by case.
    return link(
      grid,
      count > old && badge(verdict, `${counted(count - old, "task")} newly failing`),
      old > 0 && badge(verdict, `${counted(old, "task")} still failing`),
    );
  });
  return [
    el(
      "div",
      { class: "titled" },
      el("h1", {}, aside(`#${job.id} `), job.name, " ", stateBadge(job)),
      el("div", { class: "actions" }, jobButtons(job)),
    ),
    facts(
      caveatOf(job),
      job.rerun_of !== "0" && ["rerun of ", jobNumber(job.rerun_of)],
      ...reruns.map((one) => [`${caveatOf(one) || "rerun"} `, jobNumber(one.id), " ", badge(one.state)]),
      `${moment(job.submitted_at)} by ${job.submitted_by}`,
      start && !job.is_imported && `${end ? "took" : "running for"} ${timeBetween(start, end)}`,
      forecast?.finish_at && `should finish at ${moment(forecast.finish_at)}`,
      usage && `${counted(usage.devices, "device")}, ${Math.round(usage.busy * 100)}% busy`,
      ...[...new Set(job.commits.map(({ commit }) => commit))].map((commit) => [
        "commit ",
        link(linkTo(["search"], { q: commit }), el("code", {}, shortCommit(commit))),
      ]),
      withJobLinks(job.reason),
      job.is_held_to_nothing && "not checked for lost cases: there is no earlier job to compare with",
      whyNoBisection(job),
    ),
    el("p", { class: "tally" }, progress(job), counts, lostCount(job)),
  ];
}

/** @param {Job} job @param {string} current */
function tabs(job, current) {
  const tab = (/** @type {string} */ name, /** @type {string} */ text) =>
    el(
      "a",
      {
        href: name === "overview" ? jobLink(job.id) : linkTo(["jobs", job.id, name]),
        "aria-current": name === current && "page",
      },
      text,
    );
  return el(
    "nav",
    { class: "tabs", "aria-label": "This job" },
    tab("overview", "Overview"),
    tab("grid", "Grid"),
    tab("timeline", "Timeline"),
    link(linkTo(["compare"], { new: job.id }), "Compare"),
  );
}

/** @type {View} */
export function jobView(route) {
  let [, reference = "", name = "overview"] = route.path;
  const load = TABS.get(name);
  /** @type {ReturnType<Tab> | undefined} */
  let drawTab;
  return async () => {
    if (!load) throw new Refusal(404, "a job has no such view");
    const [job, tab] = await Promise.all([getJob(reference), loaded(load())]);
    drawTab ??= tab(route);
    // `last` must not become another job while it is being read.
    reference = job.id;
    const [old, reruns, content] = await Promise.all([stillFailing(job), rerunsOf(job), drawTab(job)]);
    return {
      title: [route.query.get("model"), `#${job.id} ${job.name}`].filter(Boolean).join(" · "),
      isLive: [job, ...reruns].some(isUnfinished) || Boolean(job.bisection?.is_running),
      content: [heading(job, old, reruns), tabs(job, name), el("div", {}, content)],
    };
  };
}
