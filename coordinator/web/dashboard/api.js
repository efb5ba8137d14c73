// Calls the coordinator, and keeps this browser's secret.

// Several farms may share one origin behind a proxy.
const SECRET_KEY = `harrow-secret:${location.pathname}`;

// A job may have a million tasks, and a browser should not hold them.
const MOST_PAGES = 50;

/** The coordinator has answered no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message.trim());
    this.status = status;
  }
}

export const isSignedIn = () => localStorage.getItem(SECRET_KEY) !== null;
export const signOut = () => localStorage.removeItem(SECRET_KEY);

/**
 * Trades a token for a secret that can only read, so that the browser never keeps an admin's.
 * @param {string} token
 */
export async function signIn(token) {
  const secret = token.trim().split("~").pop() ?? "";
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new Refusal(401, "this is not a Harrow token");
  try {
    localStorage.setItem(SECRET_KEY, (await call("OpenDashboard", {}, secret)).secret);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    // A lent secret cannot be traded again, and need not be.
    await call("ListPools", {}, secret);
    if (error.status !== 403) throw error;
    localStorage.setItem(SECRET_KEY, secret);
  }
}

/**
 * @template {keyof Responses} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Responses[Name]>}
 */
export async function call(name, request, secret = localStorage.getItem(SECRET_KEY) ?? "") {
  const response = await fetch(`calls/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${secret}` },
    body: JSON.stringify(request),
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.json();
}

/**
 * Every page of a paged call. If there were too many, the last still has a `next_page_token`.
 * @template {"CompareJobs" | "ListAgents" | "ListAttempts" | "ListResults" | "ListTasks"} Name
 * @param {Name} name
 * @param {object} request
 */
export async function allPages(name, request) {
  /** @type {Responses[Name][]} */
  const pages = [];
  let token = "";
  do {
    const page = await call(name, { ...request, page_token: token });
    pages.push(page);
    token = page.next_page_token;
  } while (token && pages.length < MOST_PAGES);
  return pages;
}

/** @param {Paged[]} pages */
export const isCutShort = (pages) => Boolean(pages.at(-1)?.next_page_token);

/** @param {string} job An id, `last`, or a name. */
export const getJob = async (job) => (await call("GetJob", { job })).job;
