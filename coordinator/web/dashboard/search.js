// One search, for jobs, commits, models, cases and hosts.

import { call } from "./api.js";
import { el } from "./dom.js";
import { historyLink, jobLink, linkTo } from "./links.js";
import { stateBadge } from "./marks.js";
import { aside, asProblem, facts, link, note, table } from "./parts.js";
import { modelName, moment, shortCommit } from "./words.js";

// As many as the coordinator returns of a kind.
const MOST_FOUND = 50;

/** @param {string} heading @param {unknown[]} found @param {Child} content */
const kind = (heading, found, content) =>
  found.length > 0 &&
  el(
    "section",
    {},
    el(
      "h2",
      {},
      heading,
      " ",
      aside(found.length < MOST_FOUND ? String(found.length) : `the first ${MOST_FOUND}; type more to see others`),
    ),
    content,
  );

/** @param {FoundJob[]} jobs */
const jobList = (jobs) =>
  table(
    ["Job", "Commit", "State", "Submitted"],
    jobs.map((job) => [
      link(jobLink(job.id), aside(`#${job.id} `), job.name),
      job.commit && el("code", {}, shortCommit(job.commit)),
      [stateBadge(job), aside(job.is_imported && job.state !== "STATE_PASSED" && "imported")],
      el("time", {}, moment(job.submitted_at)),
    ]),
  );

/** @param {FoundModel[]} models */
export const modelList = (models) =>
  el(
    "ul",
    { class: "found" },
    models.map((found) => el("li", {}, link(historyLink(found), modelName(found)), " ", aside(found.suite))),
  );

/** @param {Responses["SearchFarm"]} found */
export const modelsAndCases = ({ models, cases }) => [
  kind("Models", models, modelList(models)),
  kind("Cases", cases, modelList(cases)),
];

/** @param {string} text */
async function results(text) {
  if (!text) return note("Type any part of a job's name or number, a commit, a model, a case or a host.");
  const found = await call("SearchFarm", { text });
  const { jobs, commits, agents, models, cases } = found;
  if ([jobs, commits, agents, models, cases].every((some) => some.length === 0)) {
    return note("No job, commit, model, case or host has that in its name.");
  }
  return [
    kind("Hosts", agents, facts(...agents.map((name) => link(linkTo(["fleet"], { find: name }), name)))),
    kind("Jobs", jobs, [
      jobList(jobs),
      jobs.length === MOST_FOUND && note(link(linkTo(["jobs"], { find: text }), "All such jobs")),
    ]),
    modelsAndCases(found),
    kind("Commits", commits, jobList(commits)),
  ];
}

/** @type {View} */
export const searchView = (route) => async () => {
  const text = route.query.get("q")?.trim() ?? "";
  const title = text ? `Search for ${text}` : "Search";
  return { title, content: [el("h1", {}, title), await results(text).catch(asProblem)] };
};
