// The first page: what is new since the night before, and each nightly job's last 30 nights.

import { call, memory } from "./api.js";
import { changeCounts, compared, differenceList, isNews } from "./changes.js";
import { el, svg } from "./dom.js";
import { jobTable } from "./jobs.js";
import { jobLink, linkTo, taskLink } from "./links.js";
import { badge, lostCount, markOf, progress } from "./marks.js";
import { aside, facts, jobNumber, link, note, problem } from "./parts.js";
import { counted, day, extent, isUnfinished, modelName, moment, whole, wordOf } from "./words.js";

const NIGHTS = 30;
const MOST_CAUSES = 5;
const LATEST_JOBS = 8;

/** Those that say something about the code. @param {Nightly} nightly */
const endedJobs = ({ jobs }) => jobs.filter((job) => !isUnfinished(job) && job.state !== "STATE_CANCELLED");

/** @param {Job} job @param {Cause} cause */
function causeLine(job, { verdict, results, tasks, signature, examples: [example], searches }) {
  return el(
    "li",
    { "data-key": `${verdict} ${signature}` },
    badge(verdict, extent(results, tasks)),
    // Without its figures, a slowdown says nothing.
    verdict === "VERDICT_SLOWER" ? example?.note : el("code", {}, signature),
    example && [aside(results > 1 ? " such as " : " in "), link(taskLink(job.id, example), modelName(example))],
    searches.map(({ culprit, summary }) => culprit && el("div", { class: "note" }, summary)),
  );
}

/** How a nightly's latest job differs from the one before. @param {Nightly} nightly @param {ReturnType<typeof memory>} once */
async function newsOf(nightly, once) {
  const [job, old] = endedJobs(nightly).reverse();
  if (!job) return undefined;
  const { changes = [], differences = [] } = old ? await once([old.id, job.id], () => compared(old, job)) : {};
  const filter = { verdicts: ["VERDICT_NEW_FAILURE", "VERDICT_SLOWER"] };
  // A bisection adds its culprits later.
  const minute = Math.floor(Date.now() / 60_000);
  const { causes } = await once([job.id], () => call("ListCauses", { job: job.id, filter }), minute);
  return {
    job,
    old,
    changes: changes.filter(isNews),
    differences,
    causes: causes.filter((cause) => cause.since_job_id === job.id),
  };
}

/** @typedef {NonNullable<Awaited<ReturnType<typeof newsOf>>>} News */

/** @param {News} news */
const newsCard = ({ job, old, changes, differences, causes }) =>
  el(
    "section",
    { class: "card news", "data-key": job.name },
    el(
      "h3",
      {},
      link(jobLink(job.id), `${job.name} #${job.id}`),
      aside(
        day(job.submitted_at),
        old ? [", since ", jobNumber(old.id), ` of ${day(old.submitted_at)}`] : ", its first night",
      ),
    ),
    old && el("p", { class: "tally" }, changeCounts(old, job, changes), job.lost > old.lost && lostCount(job)),
    el(
      "ul",
      { class: "causes" },
      causes.slice(0, MOST_CAUSES).map((cause) => causeLine(job, cause)),
    ),
    causes.length > MOST_CAUSES && note(link(jobLink(job.id), `${whole(causes.length - MOST_CAUSES)} more causes`)),
    differenceList(differences),
  );

/** @param {News[]} all */
function newsSection(all) {
  const isQuiet = (/** @type {News} */ { job, old, changes, causes }) =>
    changes.length + causes.length === 0 && job.lost <= (old?.lost ?? 0);
  const quiet = all.filter(isQuiet).map(({ job }) => job.name);
  return [
    el("h2", {}, "New since the night before"),
    all
      .filter((news) => !isQuiet(news))
      .sort((a, b) => b.causes.length - a.causes.length)
      .map(newsCard),
    quiet.length > 0 && note(`Nothing is new in ${quiet.join(", ")}.`),
  ];
}

/** How many of its tasks need somebody's attention. @param {Job} job */
const troublesOf = ({ tally }) =>
  ["new_failure", "missing", "slower"].reduce((sum, word) => sum + (tally?.verdicts[word] ?? 0), 0);

/** An import has no gate to fail, so it is marked as failed when it has got worse. @param {Job} job @param {Job} before */
function standingOf(job, before) {
  if (job.is_imported && troublesOf(job) > troublesOf(before)) return "failed";
  return (job.is_imported || job.state === "STATE_PASSED") && troublesOf(job) > 0 ? "known_failure" : job.state;
}

/** @param {Job} job */
const troubleCount = (job) => `${whole(troublesOf(job))} of ${counted(job.tasks, "task")} failing, slower or missing`;

/** @param {Job} job @param {Job} before @param {number} most The most troubles of any night. */
function night(job, before, most) {
  const troubles = troublesOf(job);
  const { sign, tone } = markOf(standingOf(job, before));
  const imported = troubles > troublesOf(before) ? "worse" : "imported";
  const title = `${day(job.submitted_at)}, #${job.id}: ${job.is_imported ? imported : wordOf(job.state)}; ${troubleCount(job)}`;
  const height = troubles > 0 ? Math.max(6, (100 * troubles) / most) : 0;
  return el(
    "a",
    { href: jobLink(job.id), class: `night ${tone}`, "aria-label": title },
    svg("svg", { "aria-hidden": "true" }, svg("rect", { y: `${100 - height}%`, width: "100%", height: `${height}%` })),
    el("b", { class: `cell ${tone}` }, sign),
  );
}

const legend = () =>
  el(
    "p",
    { class: "legend" },
    badge("passed", "nothing wrong"),
    badge("known_failure", "trouble, but passed or no worse"),
    badge("failed", "failed, or an import got worse"),
    ["incomplete", "cancelled", "running"].map((state) => badge(state)),
    aside("A bar counts the failing, slower and missing tasks."),
  );

/** @param {Nightly} nightly */
function nightsCard({ name, jobs, next_at: next, problem: whyNone }) {
  const [first, last] = [jobs[0], jobs.at(-1)];
  const most = Math.max(1, ...jobs.map(troublesOf));
  return el(
    "section",
    { class: "card", "data-key": name },
    el(
      "h3",
      {},
      link(linkTo(["jobs"], { name }), name),
      last && (last.is_imported ? aside("imported") : badge(last.state)),
      last && isUnfinished(last) && progress(last),
    ),
    whyNone && problem(`Its schedule made no job the last time: ${whyNone}`),
    last &&
      el(
        "div",
        { class: "nights", "data-arrows": true },
        Array.from({ length: NIGHTS - jobs.length }, () => el("span")),
        jobs.map((job, index) => night(job, jobs[index - 1] ?? job, most)),
      ),
    facts(
      first && last
        ? [...new Set([first, last].map((job) => day(job.submitted_at)))].join(" to ")
        : "Its schedule has made no job yet",
      last && `latest: ${troubleCount(last)}`,
      next && `next at ${moment(next)}`,
    ),
  );
}

/** @type {View} */
export function nightsView() {
  const once = memory();
  return async () => {
    const [{ nightlies }, { jobs }] = await Promise.all([
      call("ListNightlies", {}),
      call("ListJobs", { page_size: LATEST_JOBS }),
    ]);
    const news = (await Promise.all(nightlies.map((nightly) => newsOf(nightly, once)))).flatMap((one) => one ?? []);
    const sections = [
      news.length > 0 && newsSection(news),
      nightlies.length > 0
        ? [
            el("h2", {}, `The last ${NIGHTS} nights`),
            legend(),
            el("div", { class: "columns" }, nightlies.map(nightsCard)),
          ]
        : note("Nothing runs nightly yet. ", el("code", {}, "harrow schedule add"), " puts a job on this page."),
      [el("h2", {}, "Latest jobs"), jobTable(jobs), jobs.length > 0 && note(link("#/jobs", "All jobs"))],
    ];
    return {
      title: "Nights",
      isLive: true,
      content: [el("h1", {}, "Nights"), sections.map((section) => el("section", {}, section))],
    };
  };
}
