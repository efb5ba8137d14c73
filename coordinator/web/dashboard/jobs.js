// The list of jobs.

import { call } from "./api.js";
import { el } from "./dom.js";
import { changed, jobLink } from "./links.js";
import { lostCount, outcomeCounts, progress, stateBadge, verdictCounts } from "./marks.js";
import { aside, asProblem, choiceField, chosenWords, form, link, note, table, textField } from "./parts.js";
import { caveatOf, moment, timeBetween } from "./words.js";

const PAGE_SIZE = 40;
const STATES = ["unfinished", "queued", "running", "passed", "failed", "incomplete", "cancelled"];

/** @param {Job} job */
const rowOf = (job) => [
  [link(jobLink(job.id), aside(`#${job.id} `), job.name), " ", aside(caveatOf(job))],
  stateBadge(job),
  progress(job),
  // Nothing is expected of most imports, so each of their failures would read as new, night after night.
  [job.is_imported ? outcomeCounts(job.tally) : verdictCounts(job.tally), lostCount(job)],
  el("time", {}, moment(job.submitted_at)),
  job.started_at &&
    !job.is_imported &&
    el("time", {}, timeBetween(job.started_at, job.finished_at), !job.finished_at && " so far"),
  job.submitted_by,
];

/** @param {Job[]} jobs */
export const jobTable = (jobs) =>
  jobs.length > 0
    ? table(["Job", "State", "Tasks", "Tasks by result", "Submitted", "Duration", "By"], jobs.map(rowOf))
    : note("No jobs yet. Start one with ", el("code", {}, "harrow submit"), ".");

/** @param {Route} route */
async function list(route) {
  const { query } = route;
  const name = query.get("name")?.trim();
  const states = chosenWords(route, "state", STATES).flatMap((word) =>
    word === "unfinished" ? ["queued", "running"] : word,
  );
  const { jobs, next_page_token: older } = await call("ListJobs", {
    name,
    text: query.get("find")?.trim(),
    states: states.map((word) => `STATE_${word.toUpperCase()}`),
    page_size: PAGE_SIZE,
    page_token: query.get("before"),
  });
  return [
    name && note(`Only jobs named ${name}. `, link(changed(route, { name: "", before: "" }), "Show every name")),
    jobs.length === 0 && query.toString() ? note("No job matches.") : jobTable(jobs),
    el(
      "nav",
      { class: "pager", "aria-label": "Pages" },
      query.has("before") && link(changed(route, { before: "" }), "← Newest"),
      older && link(changed(route, { before: older }), "Older →"),
    ),
  ];
}

/** @type {View} */
export const jobsView = (route) => async () => ({
  title: "Jobs",
  isLive: true,
  content: [
    el("h1", {}, "Jobs"),
    form(
      changed(route, { find: "", state: "", before: "" }),
      textField(route, "find", "Name or number", { type: "search" }),
      choiceField(route, "state", "State", ["any", ...STATES]),
    ),
    await list(route).catch(asProblem),
  ],
});
