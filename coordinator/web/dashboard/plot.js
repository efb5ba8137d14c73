// One metric across jobs. Places are percentages, so that the plot takes any width while its letters keep their size.

import { el, svg } from "./dom.js";
import { taskLink } from "./links.js";
import { markOf } from "./marks.js";
import { aside } from "./parts.js";
import { day, figure } from "./words.js";

// The axis need not start at 0, but spans this much of the largest value, so that noise does not look like a cliff.
const LEAST_SPAN = 0.2;
const MOST_DATES = 6;

/** @typedef {{x: (index: number) => number, y: (value: number) => number}} Scale */
/** @typedef {{entry: Entry, index: number, value: number, verdict: string}} Point */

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

/** At even steps back from the latest. @param {Entry[]} entries @param {Scale} scale */
function dates(entries, { x }) {
  const step = Math.ceil(entries.length / MOST_DATES);
  return entries.map(
    ({ date }, index) =>
      (entries.length - 1 - index) % step === 0 && [
        svg("line", { x1: `${x(index)}%`, x2: `${x(index)}%`, y1: 0, y2: "103%" }),
        svg("text", { class: "date", x: `${x(index)}%`, y: "100%", dy: 17 }, day(date).slice(5)),
      ],
  );
}

/** @param {Step} step @param {Scale} scale */
function band({ index, level, edge, acceptedBy }, { x, y }) {
  const [from, to] = [x(index - 0.5), x(index + 0.5)];
  const [top, height] = [Math.min(y(level), y(edge)), Math.abs(y(level) - y(edge))];
  return [
    svg("rect", { class: "band", x: from, width: to - from, y: top, height }),
    svg("line", { class: "level", x1: from, x2: to, y1: y(level), y2: y(level) }),
    acceptedBy && svg("line", { class: "accepted", x1: to, x2: to, y1: 0, y2: 100 }),
  ];
}

/** A result is slower only in the plots of the metrics that are. @param {Result} result @param {string} metric */
function verdictOn({ verdict, measurements }, metric) {
  const slower = measurements.filter(({ finding }) => finding === "FINDING_SLOWER").map((one) => one.metric);
  return verdict === "VERDICT_SLOWER" && slower.length > 0 && !slower.includes(metric) ? "VERDICT_OK" : verdict;
}

/** Its value shows above the plot while it has the focus, or the pointer is in its column. @param {Point} point @param {Step | undefined} step @param {Scale} scale */
function dot({ entry, index, value, verdict }, step, { x, y }) {
  const { tone, label } = markOf(verdict);
  const accepted = step?.acceptedBy ? `, accepted by ${step.acceptedBy}` : "";
  const title = `${day(entry.date)}, #${entry.job_id}: ${figure(value)}, ${label}${accepted}`;
  const isPlain = tone === "good";
  return svg(
    "a",
    { href: taskLink(entry.job_id, entry.result), class: isPlain ? "active" : tone, "aria-label": title },
    svg("rect", { class: "column", x: `${x(index - 0.5)}%`, width: `${x(1) - x(0)}%`, height: "100%" }),
    isPlain
      ? svg("circle", { cx: `${x(index)}%`, cy: `${y(value)}%`, r: 2.5 })
      : svg("rect", { x: `${x(index)}%`, y: `${y(value)}%`, width: 7, height: 7, transform: "translate(-3.5 -3.5)" }),
    svg("text", { class: "readout", y: -8 }, title),
  );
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
    return value !== undefined && Number.isFinite(value)
      ? [{ entry, index, value, verdict: verdictOn(entry.result, name) }]
      : [];
  });
  if (points.length === 0) return false;
  const ticks = ticksFor([...points.map(({ value }) => value), ...steps.flatMap(({ level, edge }) => [level, edge])]);
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  /** @type {Scale} */
  const scale = {
    x: (index) => (100 * (index + 0.5)) / entries.length,
    y: (value) => (100 * (high - value)) / (high - low),
  };
  const { x, y } = scale;
  const rules = ticks.map((tick) => [
    svg("line", { x1: 0, x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
    svg("text", { x: -6, y: `${y(tick)}%`, dy: 4, "text-anchor": "end" }, figure(tick)),
  ]);
  const line = points.map(
    ({ index, value }, at) => `${points[at - 1]?.index === index - 1 ? "L" : "M"}${x(index)} ${y(value)}`,
  );
  const held = steps.at(-1);
  const caption = [
    `latest ${figure(points.at(-1)?.value ?? 0)}`,
    held && `level ${figure(held.level)}, shaded up to where it is suspect`,
    hint,
  ];
  const stepAt = new Map(steps.map((step) => [step.index, step]));
  return el(
    "figure",
    { class: "plot" },
    el("figcaption", {}, name, " ", aside(caption.filter(Boolean).join("; "))),
    svg(
      "svg",
      { "data-arrows": true },
      rules,
      dates(entries, scale),
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        steps.map((step) => band(step, scale)),
        svg("path", { d: line.join("") }),
      ),
      points.map((point) => dot(point, stepAt.get(point.index), scale)),
    ),
  );
}
