// Calls the coordinator. Each call ends in an answer, a Refusal or an Outage, and none waits for ever.

import { forget, secretForReading } from "./secrets.js";

// A job may have a million tasks, and a browser should not hold them.
const MOST_ROWS = 50_000;
const USUAL_PAGE_SIZE = 1000;

export const LEAST_PATIENCE_MS = 15_000;
const MOST_PATIENCE_MS = 120_000;

/** A call gets twice as long as the last of its name took, so that one which is only slow gets through. */
const lastTook = /** @type {Map<string, number>} */ (new Map());

/** The coordinator has answered no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message.trim());
    this.status = status;
  }
}

/** There was no usable answer, and it is worth asking again. The message is a sentence without its full stop. */
export class Outage extends Error {}

/** @param {unknown} error @param {number[]} statuses @returns {error is Refusal} */
export const isRefusal = (error, ...statuses) => error instanceof Refusal && statuses.includes(error.status);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Response} response */
async function errorIn(response) {
  const { status, headers } = response;
  // A proxy's own error is a page of markup.
  const text = headers.get("Content-Type")?.startsWith("text/plain") ? (await response.text()).trim() : "";
  if (text && status < 500 && status !== 408 && status !== 429) return new Refusal(status, text);
  return new Outage(`The coordinator does not answer (${text.slice(0, 200) || `HTTP ${status}`})`);
}

/**
 * @template {keyof Responses} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Responses[Name]>}
 */
export async function call(name, request, secret = secretForReading()) {
  const started = performance.now();
  const deadline = new AbortController();
  const patience = Math.min(Math.max(LEAST_PATIENCE_MS, 2 * (lastTook.get(name) ?? 0)), MOST_PATIENCE_MS);
  const timer = setTimeout(() => deadline.abort(), patience);
  try {
    const response = await fetch(`calls/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${secret}` },
      body: JSON.stringify(request),
      signal: deadline.signal,
    });
    if (!response.ok) throw await errorIn(response);
    return await response.json();
  } catch (error) {
    if (isRefusal(error, 401)) forget(secret);
    throw error instanceof Refusal || error instanceof Outage ? error : new Outage("The coordinator does not answer");
  } finally {
    clearTimeout(timer);
    lastTook.set(name, performance.now() - started);
  }
}

/**
 * Every page of a paged call. If there were too many, the last still has a `next_page_token`.
 * @template {"CompareJobs" | "ListAgents" | "ListAttempts" | "ListExpectations" | "ListResults" | "ListTasks"} Name
 * @param {Name} name
 * @param {{page_size?: number, [field: string]: unknown}} request
 */
export async function allPages(name, request) {
  /** @type {Responses[Name][]} */
  const pages = [];
  let token = "";
  do {
    const page = await call(name, { ...request, page_token: token });
    pages.push(page);
    token = page.next_page_token;
  } while (token && pages.length * (request.page_size ?? USUAL_PAGE_SIZE) < MOST_ROWS);
  return pages;
}

/** @param {Record<string, unknown>} request As ListResults takes it. */
export const allResults = async (request) => (await allPages("ListResults", request)).flatMap((page) => page.results);

/** @param {Paged[]} pages */
export const isCutShort = (pages) => Boolean(pages.at(-1)?.next_page_token);

/** @param {string} job A number with or without `#`, `last`, or a name. */
export const getJob = async (job) => (await call("GetJob", { job })).job;

/** @param {string} base64 As JSON has a field of bytes. */
export function bytesIn(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) bytes[index] = letters.charCodeAt(index);
  return bytes;
}

/** Returns what fetches a value only if its key is new or its version has changed: for what is costly to draw live. */
export function memory() {
  const known = new Map();
  /**
   * @template Value
   * @param {unknown[]} key @param {() => Promise<Value>} fetchValue @param {unknown} [version]
   * @returns {Promise<Value>}
   */
  return async (key, fetchValue, version) => {
    const name = JSON.stringify(key);
    if (!known.has(name) || known.get(name).version !== version)
      known.set(name, { version, value: await fetchValue() });
    return known.get(name).value;
  };
}

/** The first that did not pass. @param {Job} job @param {number} count @param {object} [filter] */
export async function failedPrepares(job, count, filter) {
  const outcomes = ["OUTCOME_FAIL", "OUTCOME_TIMEOUT", "OUTCOME_CRASH", "OUTCOME_ERROR"];
  const request = { job: job.id, kind: "ATTEMPT_KIND_PREPARE", filter: { ...filter, outcomes }, page_size: count };
  return (await call("ListAttempts", request)).attempts;
}
