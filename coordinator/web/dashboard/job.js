// One job: its heading, and under it one of its tabs.

import { getJob, Refusal } from "./api.js";
import { el } from "./dom.js";
import { causeTab } from "./job-causes.js";
import { gridTab } from "./job-grid.js";
import { overviewTab } from "./job-overview.js";
import { taskTab } from "./job-task.js";
import { timelineTab } from "./job-timeline.js";
import { caveatOf, lostCount } from "./jobs.js";
import { jobLink, linkTo } from "./links.js";
import { badge, countOf, countsIn, progress } from "./marks.js";
import { aside, facts, link } from "./parts.js";
import { counted, isUnfinished, moment, timeBetween } from "./words.js";

/** @type {Map<string, (route: Route) => (job: Job) => Promise<Child>>} */
const TABS = new Map(
  Object.entries({ overview: overviewTab, cause: causeTab, grid: gridTab, timeline: timelineTab, task: taskTab }),
);

/** @param {Job} job */
function heading(job) {
  const { started_at: start, finished_at: end, forecast, usage } = job;
  const counts = countsIn(job.tally).map(({ verdict, count }) =>
    link(linkTo(["jobs", job.id, "grid"], { show: verdict }), badge(verdict, countOf(verdict, count))),
  );
  return [
    el("h1", {}, aside(`#${job.id} `), job.name, " ", badge(job.state)),
    facts(
      caveatOf(job),
      job.rerun_of !== "0" && ["rerun of ", link(jobLink(job.rerun_of), `#${job.rerun_of}`)],
      `${moment(job.submitted_at)} by ${job.submitted_by}`,
      start && !job.is_imported && `${end ? "took" : "running for"} ${timeBetween(start, end)}`,
      forecast?.finish_at && `should finish at ${moment(forecast.finish_at)}`,
      usage && `${counted(usage.devices, "device")}, ${Math.round(usage.busy * 100)}% busy`,
      job.reason,
      job.is_held_to_nothing && "held to nothing, since no earlier job says which cases to expect",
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
    link(linkTo(["compare"], { new: job.id }), "Compare with the one before"),
  );
}

/** @type {View} */
export function jobView(route) {
  let [, reference = "", name = "overview"] = route.path;
  const drawTab = TABS.get(name)?.(route);
  return async () => {
    if (!drawTab) throw new Refusal(404, "a job has no such view");
    const job = await getJob(reference);
    // `last` must not become another job while it is being read.
    reference = job.id;
    return {
      title: [route.query.get("model"), `#${job.id} ${job.name}`].filter(Boolean).join(" · "),
      isLive: isUnfinished(job) || Boolean(job.bisection?.is_running),
      content: [heading(job), tabs(job, name), el("div", {}, await drawTab(job))],
    };
  };
}
