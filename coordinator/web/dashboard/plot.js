// One metric across jobs.

import { el, svg } from "./dom.js";
import { taskLink } from "./links.js";
import { markOf } from "./marks.js";
import { aside } from "./parts.js";
import { day, figure } from "./words.js";

const [WIDTH, HEIGHT] = [560, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [62, WIDTH - 12, 12, HEIGHT - 26];

// The axis need not start at 0, but spans this much of the largest value, so that noise does not look like a cliff.
const LEAST_SPAN = 0.2;

/** Round values that enclose these. @param {number[]} values */
function ticksFor(values) {
  const most = Math.max(...values);
  const least = Math.min(...values, most - Math.abs(most) * LEAST_SPAN);
  const rough = (most - least || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * @param {string} name @param {string} hint
 * @param {Entry[]} entries Oldest first. One without a value leaves a gap.
 * @param {(result: Result) => number | undefined} valueIn
 * @param {Step[]} steps
 */
export function plot(name, hint, entries, valueIn, steps = []) {
  const points = entries.flatMap((entry, index) => {
    const value = valueIn(entry.result);
    return value !== undefined && Number.isFinite(value) ? [{ entry, index, value }] : [];
  });
  if (points.length === 0) return false;
  const ticks = ticksFor([...points.map(({ value }) => value), ...steps.flatMap(({ level, edge }) => [level, edge])]);
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  const x = (/** @type {number} */ index) => LEFT + ((RIGHT - LEFT) * (index + 0.5)) / entries.length;
  const y = (/** @type {number} */ value) => BOTTOM - ((BOTTOM - TOP) * (value - low)) / (high - low);

  const bands = steps.map(({ index, level, edge, acceptedBy }) => {
    const [from, to] = [x(index - 0.5), x(index + 0.5)];
    return [
      svg("rect", {
        class: "band",
        x: from,
        width: to - from,
        y: Math.min(y(level), y(edge)),
        height: Math.abs(y(level) - y(edge)),
      }),
      svg("line", { class: "level", x1: from, x2: to, y1: y(level), y2: y(level) }),
      acceptedBy &&
        svg(
          "line",
          { class: "accepted", x1: to, x2: to, y1: TOP, y2: BOTTOM },
          svg("title", {}, `Accepted by ${acceptedBy}`),
        ),
    ];
  });
  const held = steps.at(-1);
  const rules = ticks.map((tick) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
    svg("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, figure(tick)),
  ]);
  const dates = [
    svg("text", { x: LEFT, y: HEIGHT - 6 }, day(entries[0]?.date ?? 0)),
    svg("text", { x: RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, day(entries.at(-1)?.date ?? 0)),
  ];
  const line = points.map(
    ({ index, value }, at) => `${points[at - 1]?.index === index - 1 ? "L" : "M"}${x(index)} ${y(value)}`,
  );
  const dots = points.map(({ entry, index, value }) => {
    const { tone, label } = markOf(entry.result.verdict);
    const title = `${day(entry.date)}, #${entry.job_id}: ${figure(value)}, ${label}`;
    const isPlain = tone === "good";
    return svg(
      "a",
      { href: taskLink(entry.job_id, entry.result), class: isPlain ? "active" : tone, "aria-label": title },
      svg("title", {}, title),
      isPlain
        ? svg("circle", { cx: x(index), cy: y(value), r: 3 })
        : svg("rect", { x: x(index) - 4.5, y: y(value) - 4.5, width: 9, height: 9 }),
    );
  });
  return el(
    "figure",
    { class: "plot" },
    el(
      "figcaption",
      {},
      name,
      " ",
      aside(
        [
          `latest ${figure(points.at(-1)?.value ?? 0)}`,
          held && `level ${figure(held.level)}, shaded up to where it is suspect`,
          hint,
        ]
          .filter(Boolean)
          .join("; "),
      ),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "data-arrows": true },
      rules,
      bands,
      dates,
      svg("path", { d: line.join("") }),
      dots,
    ),
  );
}
