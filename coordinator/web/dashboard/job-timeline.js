// What each device did for a job, and when.

import { allPages, isCutShort } from "./api.js";
import { el, svg } from "./dom.js";
import { attemptLink, changed } from "./links.js";
import { badge, markOf } from "./marks.js";
import { link, note, paged } from "./parts.js";
import {
  attemptName,
  clock,
  counted,
  deviceName,
  devicesOf,
  duration,
  grouped,
  isUnfinished,
  moment,
  naturalOrder,
  sizeOf,
  variantName,
  whole,
  wordOf,
} from "./words.js";

/** @typedef {{from: number, to: number}} Span In milliseconds. */
/** @typedef {Span & {attempt: Attempt}} TimedAttempt */
/** @typedef {Span & {attempts: [Attempt, ...Attempt[]]}} Bar */

const LANES_PER_PAGE = 32;
// Shorter attempts could not be told apart or clicked on. Neighbours among them share a bar, which zooms in.
const NARROWEST_SHARE = 1 / 120;
const NARROWEST_NAMED_SHARE = 1 / 20;
const TICKS = 6;

/** @param {Attempt} attempt */
const standingOf = (attempt) => (isUnfinished(attempt) ? "running" : wordOf(attempt.outcome));

/** @param {Attempt} attempt */
const isTrouble = (attempt) => !["running", "pass", "skip"].includes(standingOf(attempt));

/** As many rows as it takes for the attempts that shared a card not to overlap. @param {TimedAttempt[]} attempts */
function stacked(attempts) {
  /** @type {TimedAttempt[][]} */
  const rows = [];
  for (const timed of attempts) {
    const row = rows.find((others) => !timed.attempt.share || (others.at(-1)?.to ?? 0) <= timed.from);
    if (row) row.push(timed);
    else rows.push([timed]);
  }
  return rows;
}

/** An attempt on several devices is in the lane of each. @param {TimedAttempt[]} attempts */
function lanesOf(attempts) {
  const stays = attempts.flatMap((timed) => devicesOf(timed.attempt).map((device) => ({ ...timed, device })));
  return [...grouped(stays, ({ attempt, device }) => `${attempt.agent}\n${device.id}`).values()]
    .map((stay) => ({
      rows: stacked(stay),
      id: stay[0].device.id,
      name: `${stay[0].attempt.agent} ${deviceName(stay[0].device)}`,
    }))
    .sort((a, b) => naturalOrder(a.name, b.name));
}

/** @param {TimedAttempt[]} lane @param {Span} view */
function barsOf(lane, view) {
  const narrowest = (view.to - view.from) * NARROWEST_SHARE;
  /** @type {Bar[]} */
  const bars = [];
  for (const { from, to, attempt } of lane) {
    const last = bars.at(-1);
    if (last && from - last.from < narrowest && to - from < narrowest) {
      last.attempts.push(attempt);
      last.to = to;
    } else {
      bars.push({ from, to, attempts: [attempt] });
    }
  }
  return bars;
}

/** @param {Route} route @param {Job} job @param {Bar} bar @param {Span} view */
function drawBar(route, job, { from, to, attempts }, view) {
  const [first] = attempts;
  const troubles = attempts.filter(isTrouble);
  const { sign, tone, label } = markOf(standingOf(troubles[0] ?? first));
  const isOne = attempts.length === 1;
  const what = isOne
    ? `${attemptName(first)} ${variantName(first.variant)}: ${label} ${sizeOf(first)}`.trimEnd()
    : `${counted(attempts.length, "attempt")}, of which ${whole(troubles.length)} did not pass`;
  const title = `${what}, from ${clock(from)} for ${duration((to - from) / 1000)}`;
  const shareAt = (/** @type {number} */ time) => Math.min(Math.max((time - view.from) / (view.to - view.from), 0), 1);
  const share = shareAt(to) - shareAt(from);
  const place = { x: `${100 * shareAt(from)}%`, width: `${Math.max(100 * share, 0.15)}%` };
  // Trouble stands taller, so that it shows without colour.
  const height = troubles.length > 0 ? { y: 1, height: 28 } : { y: 7, height: 16 };
  return svg(
    "a",
    {
      href: isOne ? attemptLink(job.id, first) : changed(route, { from, to: to + 1 }),
      class: tone,
      "data-key": first.id,
      "aria-label": title,
    },
    svg("title", {}, title),
    svg("rect", { ...place, ...height }),
    isOne &&
      share > NARROWEST_NAMED_SHARE &&
      svg("svg", place, svg("text", { x: 4, y: 19 }, `${sign} ${attemptName(first)}`)),
  );
}

/** @param {Span} view @param {number} origin When the job's first attempt began. */
const axis = ({ from, to }, origin) =>
  el(
    "div",
    { class: "axis", "aria-hidden": "true" },
    Array.from({ length: TICKS + 1 }, (_, tick) =>
      el("span", {}, duration((from - origin + ((to - from) * tick) / TICKS) / 1000)),
    ),
  );

/** @type {Tab} */
export const timelineTab = (route) => async (job) => {
  if (job.is_imported) return note("This job ran elsewhere, so it has no timeline.");
  const pages = await allPages("ListAttempts", { job: job.id });
  const now = Date.now();
  const timed = pages
    .flatMap((page) => page.attempts)
    .filter((attempt) => attempt.batch_ids.length === 0)
    .map((attempt) => {
      const from = Date.parse(attempt.started_at);
      return { attempt, from, to: Math.max(from, attempt.finished_at ? Date.parse(attempt.finished_at) : now) };
    });
  if (timed.length === 0) return note(isUnfinished(job) ? "Nothing has started yet." : "Nothing was started.");

  const origin = timed.reduce((least, { from }) => Math.min(least, from), Number.POSITIVE_INFINITY);
  const end = timed.reduce((most, { to }) => Math.max(most, to), origin + 1);
  const chosen = { from: Number(route.query.get("from")), to: Number(route.query.get("to")) };
  const isZoomed = chosen.from > 0 && chosen.from < chosen.to;
  const view = isZoomed ? chosen : { from: origin, to: end };
  const seen = timed.filter(({ from, to }) => from <= view.to && to >= view.from);
  const { shown, pager } = paged(route, lanesOf(seen), LANES_PER_PAGE);
  const rows = shown.flatMap(({ rows: ofDevice, id, name }) =>
    ofDevice.map((row, number) => [
      el("div", { class: "lane", "data-key": `${name} ${number}`, title: id }, number === 0 && name),
      svg(
        "svg",
        { "data-row": true, "data-key": `${name} ${number}`, role: "group", "aria-label": name },
        barsOf(row, view).map((bar) => drawBar(route, job, bar, view)),
      ),
    ]),
  );
  return [
    el(
      "p",
      { class: "legend" },
      [...new Set(seen.map(({ attempt }) => standingOf(attempt)))].map((standing) => badge(standing)),
    ),
    note(
      `${counted(seen.length, "attempt")}; time counts from ${moment(origin)}. Tall bars did not pass. `,
      isZoomed
        ? link(changed(route, { from: "", to: "" }), "Show the whole job")
        : "A bar of several short attempts zooms in.",
    ),
    isCutShort(pages) && note(`These are the job's first ${whole(timed.length)} attempts.`),
    el("div", { class: "timeline", "data-arrows": true }, el("div"), axis(view, origin), rows),
    pager,
  ];
};
