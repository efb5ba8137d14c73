// The API's values as people read them: named, counted, ordered and grouped.

const ENUM_PREFIX = /^(AGENT_STATE|ATTEMPT_KIND|CHANGE_KIND|DEVICE_STATE|FINDING|OUTCOME|ROLE|STATE|VERDICT)_/;
const wholes = new Intl.NumberFormat("en");
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** VERDICT_NEW_FAILURE is `new_failure`, as in the CLI. @param {string} value */
export const wordOf = (value) => value.replace(ENUM_PREFIX, "").toLowerCase();

/** The other way round. @param {string} word */
export const verdictValue = (word) => `VERDICT_${word.toUpperCase()}`;

/** @param {string} word */
export const spoken = (word) => word.replaceAll("_", " ");

/** @param {number} value */
export const whole = (value) => wholes.format(Math.round(value));

/** @param {number} value */
export const figure = (value) => (Math.abs(value) >= 1000 ? whole(value) : figures.format(value));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A count that says what it counts: "6 tasks", or "105 cases in 6 tasks". @param {number} cases @param {number} tasks */
export const extent = (cases, tasks) =>
  `${cases > tasks ? `${counted(cases, "case")} in ` : ""}${counted(tasks, "task")}`;

/** @param {Result[]} results */
export function extentOf(results) {
  const taskOf = (/** @type {Result} */ one) => [one.run, one.suite, variantName(one.variant), one.model].join("\n");
  return extent(new Set(results.map((one) => `${taskOf(one)}\n${one.case}`)).size, new Set(results.map(taskOf)).size);
}

/** @param {number} fraction */
export const signedPercent = (fraction) => `${fraction < 0 ? "−" : "+"}${Math.abs(fraction * 100).toFixed(1)}%`;

/** @param {number} from @param {number} to */
export const percentChange = (from, to) => signedPercent(to / from - 1);

/** With each whole commit in it cut as the CLI cuts it. @param {string} text */
export const shortCommit = (text) => text.replace(/(?<![^ ])([0-9a-f]{12})[0-9a-f]{28}\b/g, "$1");

/** @param {number} bytes */
export function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return power === 0 ? counted(bytes, "byte") : `${(bytes / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}iB`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 10) return `${Math.max(seconds, 0).toFixed(seconds < 1 ? 2 : 1)} s`;
  const total = Math.round(seconds);
  if (total < 60) return `${total} s`;
  if (total < 3600) return `${Math.floor(total / 60)} min ${total % 60} s`;
  return `${Math.floor(total / 3600)} h ${Math.floor((total % 3600) / 60)} min`;
}

/** Until now, if it has not ended. @param {string} start @param {string} [end] */
export const timeBetween = (start, end) => duration(((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);

/** In the browser's zone, to the second. @param {string | number} time */
function localIso(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString();
}

/** @param {string | number} time */
export const day = (time) => localIso(time).slice(0, 10);
/** @param {string | number} time */
export const clock = (time) => localIso(time).slice(11, 19);
/** @param {string | number} time */
export const moment = (time) => `${day(time)} ${clock(time).slice(0, 5)}`;

/** Each as `name=value`, in order. @param {Values} values */
export const assignments = (values) =>
  Object.keys(values)
    .sort()
    .map((name) => `${name}=${values[name]}`);

/** @param {Values} variant */
export const variantName = (variant) => assignments(variant).join(" ");

/** @param {{model: string, case?: string}} task */
export const modelName = (task) => [task.model, task.case].filter(Boolean).join(" › ");

/** @param {Attempt} attempt */
export const attemptName = (attempt) =>
  attempt.kind === "ATTEMPT_KIND_TASK"
    ? modelName(attempt)
    : `${spoken(wordOf(attempt.kind))} ${attempt.model || attempt.suite}`.trim();

/** A `harrow` command about one task, as a shell must get it. @param {string} name @param {string} job @param {TaskName} task @param {string[]} more */
export function commandFor(name, job, { run, suite, variant, model }, ...more) {
  const quoted = (/** @type {string} */ word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  const variants = assignments(variant).flatMap((pair) => ["--variant", pair]);
  const options = ["--run", run, "--suite", suite, ...variants, ...more];
  const words = model.startsWith("-") ? [job, ...options, "--", model] : [job, model, ...options];
  return ["harrow", name, ...words.map(quoted)].join(" ");
}

/** @param {Device} device */
export function deviceName({ id, card, tile }) {
  if (card === undefined) return id;
  return tile === undefined ? `card ${card}` : `card ${card}.${tile}`;
}

/** @param {Attempt} attempt */
export const devicesOf = (attempt) => [attempt.device, ...attempt.peers];

/** "mi300-1 card 2, card 3". @param {Attempt} attempt */
export const placeOf = (attempt) => `${attempt.agent} ${devicesOf(attempt).map(deviceName).join(", ")}`;

/** Such as "in 9.5 GiB" or "on 4 devices"; empty if it has one device to itself. @param {Attempt} attempt */
export function sizeOf({ share, peers }) {
  if (share) return `in ${Number((share.card_mib / 1024).toFixed(1))} GiB`;
  return peers.length > 0 ? `on ${peers.length + 1} devices` : "";
}

/** The harness's own word, if it has one. @param {{status: string, outcome: string}} result */
export const statusOf = ({ status, outcome }) => status || spoken(wordOf(outcome));

/** @param {{finished_at?: string}} jobOrAttempt */
export const isUnfinished = (jobOrAttempt) => !jobOrAttempt.finished_at;

/** @param {Job} job @param {Job} other */
export const isEarlier = (job, other) =>
  (Date.parse(job.submitted_at) - Date.parse(other.submitted_at) || Number(job.id) - Number(other.id)) < 0;

/** What makes a job say less than its state suggests. @param {Job} job */
export function caveatOf(job) {
  // The badge of one that has passed says so itself.
  if (job.is_imported) return job.state === "STATE_PASSED" ? "" : "imported";
  if (job.is_trial) return "trial";
  return job.is_partial ? "partial rerun" : "";
}

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** In the order in which the keys first occur. @template Item @param {Item[]} items @param {(item: Item) => string} keyOf */
export function grouped(items, keyOf) {
  /** @type {Map<string, [Item, ...Item[]]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
