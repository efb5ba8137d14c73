// The API's values as people read them.

const ENUM_PREFIX = /^(AGENT_STATE|ATTEMPT_KIND|CHANGE_KIND|DEVICE_STATE|OUTCOME|STATE|VERDICT)_/;
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** VERDICT_NEW_FAILURE is `new_failure`, as in the CLI. @param {string} value */
export const wordOf = (value) => value.replace(ENUM_PREFIX, "").toLowerCase();

/** @param {string} word */
export const spoken = (word) => word.replaceAll("_", " ");

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en");

/** @param {number} value */
export const figure = (value) => (Math.abs(value) >= 1000 ? whole(value) : figures.format(value));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} from @param {number} to */
export const percentChange = (from, to) => `${to < from ? "−" : "+"}${Math.abs((to / from - 1) * 100).toFixed(1)}%`;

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

/** @param {TaskName & {case?: string}} task */
export const modelName = (task) => [task.model, task.case].filter(Boolean).join(" › ");

/** @param {Attempt} attempt */
export const attemptName = (attempt) =>
  attempt.kind === "ATTEMPT_KIND_TASK"
    ? modelName(attempt)
    : `${wordOf(attempt.kind)} ${attempt.model || attempt.suite}`.trim();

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

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
