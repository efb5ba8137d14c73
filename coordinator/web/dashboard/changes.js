// What the first page, the comparison and a job's overview all say about changes.

import { allPages, getJob } from "./api.js";
import { linkTo } from "./links.js";
import { badge } from "./marks.js";
import { link, paramChanges } from "./parts.js";
import { extentOf, grouped, wordOf } from "./words.js";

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

/** Its baseline, or else the job that the first page has before it. @param {Job} job */
export async function jobBefore(job) {
  const id = [...job.runs.map((run) => run.baseline_job_id), job.previous_job_id].find((one) => one !== "0");
  return id ? getJob(id) : undefined;
}

/** @param {Job} old @param {Job} fresh */
export async function compared(old, fresh) {
  const pages = await allPages("CompareJobs", { old_job: old.id, new_job: fresh.id });
  return {
    changes: pages.flatMap((page) => page.changes),
    geomeans: pages.flatMap((page) => page.geomeans).filter((mean) => mean.models.length > 0),
    differences: pages.flatMap((page) => [...page.params, ...page.versions]),
    casesInBoth: pages[0]?.compared ?? 0,
  };
}

/** A comparison lists each missing result, also one that was missing before. @param {Change} change */
export const isNews = ({ kind, old_result: before }) =>
  kind !== "CHANGE_KIND_MISSING" || before?.verdict !== "VERDICT_MISSING";

/** Of params, outputs and versions. @param {Difference[]} all */
export const differenceList = (all) =>
  paramChanges(
    Object.fromEntries(all.map(({ name, old_value }) => [name, old_value])),
    Object.fromEntries(all.map(({ name, new_value }) => [name, new_value])),
  );

/** @param {Change} change */
export const resultOf = (change) => /** @type {Result} */ (change.new_result ?? change.old_result);

export const KIND_WORDS = Object.keys(KINDS);

/** @param {Change} change */
export const kindOf = (change) => wordOf(change.kind);

/** @param {string} kind */
export const headingOf = (kind) => KINDS[kind]?.[0] ?? kind;

/** For each kind, a link to its changes. @param {Job} old @param {Job} fresh @param {Change[]} changes */
export const changeCounts = (old, fresh, changes) =>
  [...grouped(changes, kindOf)].map(([kind, all]) =>
    link(
      linkTo(["compare"], { old: old.id, new: fresh.id, show: kind }),
      badge(KINDS[kind]?.[1] ?? kind, `${headingOf(kind)}: ${extentOf(all.map(resultOf))}`),
    ),
  );
