// The list of jobs.

import { call } from "./api.js";
import { el } from "./dom.js";
import { changed, jobLink, linkTo } from "./links.js";
import { badge, outcomeCounts, progress, verdictCounts } from "./marks.js";
import { aside, choiceField, form, link, note, table, textField } from "./parts.js";
import { counted, moment, timeBetween } from "./words.js";

const PAGE_SIZE = 40;

/** @type {Record<string, string[]>} */
const STATES = {
  unfinished: ["STATE_QUEUED", "STATE_RUNNING"],
  passed: ["STATE_PASSED"],
  failed: ["STATE_FAILED"],
  incomplete: ["STATE_INCOMPLETE"],
  cancelled: ["STATE_CANCELLED"],
};

/** What makes a job say less than its state suggests. @param {Job} job */
export function caveatOf(job) {
  if (job.is_imported) return "imported";
  if (job.is_trial) return "trial";
  return job.is_partial ? "partial rerun" : "";
}

/** @param {Job} job */
export const lostCount = (job) => job.lost > 0 && badge("missing", `${counted(job.lost, "case")} lost`);

/** @param {Job} job */
const rowOf = (job) => [
  [link(jobLink(job.id), aside(`#${job.id} `), job.name), " ", aside(caveatOf(job))],
  badge(job.state),
  progress(job),
  // Nothing is expected of most imports, so each of their failures would read as new, night after night.
  [job.is_imported ? outcomeCounts(job.tally) : verdictCounts(job.tally), " ", lostCount(job)],
  el("time", {}, moment(job.submitted_at)),
  job.started_at && !job.is_imported && el("time", {}, timeBetween(job.started_at, job.finished_at)),
  job.submitted_by,
];

/** @type {View} */
export const jobsView = (route) => async () => {
  const { query } = route;
  const { jobs, next_page_token: older } = await call("ListJobs", {
    name: query.get("name")?.trim(),
    states: STATES[query.get("state") ?? ""],
    page_size: PAGE_SIZE,
    page_token: query.get("before"),
  });
  const isFiltered = query.has("name") || query.has("state");
  return {
    title: "Jobs",
    isLive: true,
    content: [
      el("h1", {}, "Jobs"),
      form(
        linkTo(["jobs"]),
        textField(route, "name", "Whole name"),
        choiceField(route, "state", "State", ["any", ...Object.keys(STATES)]),
      ),
      jobs.length > 0
        ? table(["Job", "State", "Tasks", "Results", "Submitted", "Took", "By"], jobs.map(rowOf))
        : note(
            isFiltered
              ? "No job has that name and state."
              : ["No jobs yet. Start one with ", el("code", {}, "harrow submit"), "."],
          ),
      el(
        "nav",
        { class: "pager", "aria-label": "Pages" },
        query.has("before") && link(changed(route, { before: "" }), "← Newest"),
        older && link(changed(route, { before: older }), "Older →"),
      ),
    ],
  };
};
