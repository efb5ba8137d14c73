// How states, verdicts and outcomes look. Each has a sign of its own and a word, so colour only repeats them.

import { el, svg } from "./dom.js";
import { counted, duration, spoken, whole, wordOf } from "./words.js";

/** @type {Record<string, [sign: string, tone: string]>} */
const MARKS = {
  new_failure: ["✗", "bad"],
  missing: ["?", "warn"],
  slower: ["↓", "warn"],
  flaky: ["~", "warn"],
  fixed: ["↑", "good"],
  known_failure: ["×", "known"],
  skipped: ["–", "quiet"],
  ok: ["✓", "good"],

  pass: ["✓", "good"],
  fail: ["✗", "bad"],
  timeout: ["T", "bad"],
  crash: ["!", "bad"],
  error: ["?", "warn"],
  skip: ["–", "quiet"],

  running: ["▸", "active"],
  passed: ["✓", "good"],
  failed: ["✗", "bad"],
  incomplete: ["?", "warn"],
  cancelled: ["–", "quiet"],

  online: ["✓", "good"],
  offline: ["✗", "bad"],
  draining: ["↓", "warn"],
  paused: ["‖", "warn"],
  busy: ["▸", "active"],
  suspect: ["?", "warn"],
  quarantined: ["✗", "bad"],
  occupied: ["‖", "warn"],
  overdue: ["!", "warn"],
  reserved: ["‖", "quiet"],

  steady: ["✓", "good"],
  too_noisy: ["~", "warn"],
  machine_changed: ["~", "warn"],
  not_compared: ["?", "warn"],
};

// The most pressing first.
export const VERDICTS = ["new_failure", "missing", "slower", "flaky", "fixed", "known_failure", "skipped", "ok"];

/** @param {string} value An enum's value, or its word. */
export function markOf(value) {
  const word = wordOf(value);
  const [sign, tone] = MARKS[word] ?? ["·", "quiet"];
  return { sign, tone, label: spoken(word) };
}

/** @param {string} value @param {string} [text] In place of the word. */
export function badge(value, text) {
  const { sign, tone, label } = markOf(value);
  return el("span", { class: `badge ${tone}` }, el("b", { "aria-hidden": "true" }, sign), text ?? label);
}

/** An import passes for want of a gate, which is no good news. @param {Job | FoundJob} job */
export const stateBadge = (job, state = job.state) =>
  badge(job.is_imported && state === "STATE_PASSED" ? "imported" : state);

/** @param {string} verdict @param {number} count */
export function countOf(verdict, count) {
  const plural = verdict.endsWith("failure") && count !== 1 ? "s" : "";
  return `${whole(count)} ${spoken(verdict)}${plural}`;
}

/** The verdicts that occur. @param {Tally} [tally] */
export const countsIn = (tally) =>
  VERDICTS.map((verdict) => ({ verdict, count: tally?.verdicts[verdict] ?? 0 })).filter(({ count }) => count > 0);

/** @param {Tally} [tally] */
export const verdictCounts = (tally) =>
  countsIn(tally).map(({ verdict, count }) => badge(verdict, countOf(verdict, count)));

/** @param {Tally} [tally] */
export const outcomeCounts = (tally) =>
  Object.entries(tally?.outcomes ?? {})
    .sort()
    .map(([outcome, count]) => badge(outcome, countOf(outcome, count)));

/** @param {Job | Run} work */
export const lostCount = ({ lost }) => lost > 0 && badge("missing", `${counted(lost, "case")} lost`);

/** @param {Job | Run} work */
export function progress({ tasks, tally }) {
  let start = 0;
  const parts = countsIn(tally).map(({ verdict, count }) => {
    const width = (100 * count) / tasks;
    start += width;
    return svg("rect", { class: markOf(verdict).tone, x: `${start - width}%`, width: `${width}%`, height: "100%" });
  });
  return el(
    "span",
    { class: "progress" },
    svg("svg", { "aria-hidden": "true" }, parts),
    `${whole(tally?.finished ?? 0)} of ${counted(tasks, "task")}`,
  );
}

/** @param {Attempt} attempt */
export const overdueBadge = ({ is_overdue: isOverdue, expected_seconds: usual }) =>
  isOverdue && [" ", badge("overdue", `overdue: it usually takes ${duration(usual ?? 0)}`)];
