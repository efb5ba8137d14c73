// How judged metrics have fared: against their level, and in pairs with an old side.

import { taskLink } from "./links.js";
import { badge } from "./marks.js";
import { aside, jobNumber, link, note, table, withJobLinks } from "./parts.js";
import { counted, figure, modelName, percentChange, signedPercent, variantName } from "./words.js";

/** What it was held to on its own machine. @param {Measurement} measurement */
export function levelOf({ level, machine }) {
  return level && level.value * (Object.hasOwn(level.machines, machine) ? (level.machines[machine] ?? 1) : 1);
}

/** Its size, by pairs if it ran any. @param {Measurement} measurement */
export function slowdownOf(measurement) {
  const { value, pairs } = measurement;
  const held = levelOf(measurement);
  if (pairs) return signedPercent(pairs.change);
  return held && value !== undefined ? `${percentChange(held, value)} (${figure(held)} → ${figure(value)})` : "";
}

/** @param {Estimate} estimate @param {string} noun What it counts. */
const estimated = ({ change, low, high, count }, noun) => [
  `${signedPercent(change)} `,
  aside(`(${signedPercent(low)} to ${signedPercent(high)}, ${counted(count, noun)})`),
];

const HEADINGS = ["Metric", "Finding", "Value", "Level", "In pairs", "Since"];

/** @param {Job} job @param {Measurement} measurement */
function cellsOf(job, measurement) {
  const { metric, finding, value, level, pairs, since_job_id: since, accepted_by: acceptedBy } = measurement;
  const held = levelOf(measurement);
  return [
    metric,
    [finding !== "FINDING_UNSPECIFIED" && badge(finding), aside(acceptedBy && `accepted by ${acceptedBy}`)],
    value !== undefined && [figure(value), " ", aside(held ? percentChange(held, value) : "")],
    level && [
      figure(held ?? 0),
      " ",
      aside(withJobLinks(`from job ${level.job_id}, band ${(level.band * 100).toFixed(1)}%`)),
    ],
    pairs && estimated(pairs, "pair"),
    since !== "0" && (since === job.id ? "this job" : jobNumber(since)),
  ];
}

/** Each judged metric of a task's cases. @param {Job} job @param {Result[]} results */
export function taskMeasurements(job, results) {
  const rows = results.flatMap((result) => result.measurements.map((one) => [result.case, ...cellsOf(job, one)]));
  return rows.length > 0 && table(["Case", ...HEADINGS], rows);
}

/** The metrics that are not steady. @param {Job} job @param {Result[]} results */
export function unsteadyMeasurements(job, results) {
  const rows = results.flatMap((result) => {
    const name = () => [link(taskLink(job.id, result), modelName(result)), variantName(result.variant)];
    const unsteady = result.measurements.filter(({ finding }) => finding !== "FINDING_STEADY");
    // An import has a verdict, but no measurements.
    if (unsteady.length === 0) return [[...name(), ...HEADINGS.map(() => ""), withJobLinks(result.note)]];
    return unsteady.map((one) => [
      ...name(),
      ...cellsOf(job, one),
      one.finding !== "FINDING_SLOWER" && aside(withJobLinks(result.note)),
    ]);
  });
  return table(["Model", "Variant", ...HEADINGS, "Why"], rows);
}

/** @param {Job} job */
export function geomeans(job) {
  const rows = job.runs.flatMap((run) =>
    run.geomeans.map((mean) => [
      `${run.id === mean.suite ? "" : `${run.id}: `}${mean.suite} ${variantName(mean.variant)}`,
      mean.metric,
      badge(mean.finding),
      mean.estimate && estimated(mean.estimate, "model"),
      mean.is_paired ? "pairs" : "levels",
    ]),
  );
  return (
    rows.length > 0 && [
      table(["Geometric mean of", "Metric", "Finding", "Change", "By"], rows),
      note("A model that stands far apart from the rest does not move the mean, since it has its own verdict."),
    ]
  );
}
