// Who has used the cards over a period, who has waited for them, and how long they stood idle.

import { call, Refusal } from "./api.js";
import { el, svg } from "./dom.js";
import { linkTo } from "./links.js";
import { aside, asProblem, facts, form, link, note, table, textField } from "./parts.js";
import { counted, day, duration, moment, whole } from "./words.js";

const DAY_MS = 86_400_000;
const USUAL_DAYS = [7, 30, 90];

/** The start of a day in the browser's zone, so many days after the one that the address has. @param {Route} route @param {string} name */
function dayIn({ query }, name, daysLater = 0) {
  const text = query.get(name);
  if (!text) return undefined;
  const date = new Date(`${text}T00:00`);
  if (Number.isNaN(date.getTime())) throw new Refusal(400, `${name} takes a date such as 2026-03-19, not ${text}`);
  date.setDate(date.getDate() + daysLater);
  return date.toISOString();
}

/** @param {number} seconds */
const hours = (seconds) =>
  seconds > 0 && seconds < 18 ? "< 0.01" : seconds < 360_000 ? (seconds / 3600).toFixed(2) : whole(seconds / 3600);

/** @param {UsageShare[]} shares */
const totalOf = (shares) => shares.reduce((sum, share) => sum + share.card_seconds, 0);

/** @param {number} fraction */
const bar = (fraction) =>
  el(
    "span",
    { class: "progress" },
    svg(
      "svg",
      { "aria-hidden": "true" },
      svg("rect", { class: "active", width: `${100 * fraction}%`, height: "100%" }),
    ),
    `${Math.round(100 * fraction)}%`,
  );

/** @param {string} heading @param {UsageShare[]} shares @param {(name: string) => Child} named */
function shareTable(heading, shares, named) {
  const total = totalOf(shares);
  const rows = shares.map(({ name, card_seconds: used, idle_seconds: idle, jobs, ...share }) => [
    named(name),
    hours(used),
    total > 0 && bar(used / total),
    whole(jobs),
    jobs > 0 && duration(share.waiting_seconds),
    jobs > 0 && duration(share.longest_wait_seconds),
    idle !== undefined && [hours(idle), " ", aside(idle > 0 && `(${Math.round((100 * idle) / (idle + used))}%)`)],
  ]);
  return (
    rows.length > 0 &&
    el(
      "section",
      { class: "usage" },
      el("h2", {}, `By ${heading.toLowerCase()}`),
      table([heading, "Card-hours", "Share", "Jobs", "Waited", "Longest wait", "Idle card-hours"], rows),
    )
  );
}

/** @param {Route} route */
async function report(route) {
  const usage = await call("GetUsage", { since: dayIn(route, "since"), until: dayIn(route, "until", 1) });
  return [
    el(
      "p",
      {},
      `From ${moment(usage.since)} to ${moment(usage.until)}: ${hours(totalOf(usage.by_card_model))} card-hours.`,
    ),
    usage.by_token.length === 0 && note("No job ran or waited then."),
    shareTable("Card model", usage.by_card_model, String),
    shareTable("Token", usage.by_token, String),
    shareTable("Job name", usage.by_job_name, (name) => link(linkTo(["jobs"], { name }), name)),
    note("A job waits while one of its runs could start and has no device. Tasks that share a card divide its time."),
  ];
}

/** @type {View} */
export const usageView = (route) => async () => ({
  title: "Usage",
  content: [
    el("h1", {}, "Usage"),
    form(
      linkTo(["usage"]),
      textField(route, "since", "First day", { type: "date" }),
      textField(route, "until", "Last day", { type: "date" }),
    ),
    facts(
      ...USUAL_DAYS.map((days) =>
        link(linkTo(["usage"], { since: day(Date.now() - (days - 1) * DAY_MS) }), `Last ${counted(days, "day")}`),
      ),
    ),
    await report(route).catch(asProblem),
  ],
});
