// Signing in: to read, which lasts, and to act, which must be asked for.

import { call, isRefusal, Refusal } from "./api.js";
import { el, part, update } from "./dom.js";
import { aside, button, note } from "./parts.js";
import { actor, forget, keepActor, keepReader, reader, secretForReading, storageKey } from "./secrets.js";
import { clock, wordOf } from "./words.js";

const WANTED_ADDRESS = storageKey("wanted");
const WANTED_FOR_MS = 15 * 60_000;
const SECRET_IN_LINK = /[#?&]token=([^&\s]*)/;
const DEAD_LINK = "that link has expired or is used up, as one that acts works once; run its command again";

/** From a token, or from a link that signs in. @param {string} text */
function secretIn(text) {
  const secret = (text.match(SECRET_IN_LINK)?.[1] ?? text).trim().split("~").pop() ?? "";
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new Refusal(401, "this is neither a Harrow token nor a link that signs in");
  return secret;
}

/** When the secret that the browser reads with expires, or 0 if it has none that works. */
async function readsUntil() {
  try {
    return reader() ? Date.parse((await call("GetCaller", {})).expires_at) : 0;
  } catch (error) {
    if (isRefusal(error, 401)) return 0;
    throw error;
  }
}

/**
 * A token is traded for lent secrets, so that the browser never keeps it. A link's secret is lent already, and acts
 * only if it was made to. Then it is traded too, which ends it: the browser's history still has the link.
 * @param {string} text @param {boolean} wantsToAct
 */
export async function signIn(text, wantsToAct) {
  const secret = secretIn(text);
  const caller = await call("GetCaller", {}, secret).catch((error) => {
    throw isRefusal(error, 401) && SECRET_IN_LINK.test(text) ? new Refusal(401, DEAD_LINK) : error;
  });
  const mayAct = caller.role !== "ROLE_VIEWER";
  const startActing = async () => keepActor({ ...caller, ...(await call("OpenDashboard", { may_act: true }, secret)) });
  if (!caller.is_lent) {
    // A token that is only brought to act may end sooner than the one that the browser reads by.
    if (!wantsToAct || !(await readsUntil())) keepReader((await call("OpenDashboard", {}, secret)).secret);
    if (wantsToAct && mayAct) await startActing();
  } else if (mayAct) {
    await startActing();
  } else if ((await readsUntil()) <= Date.parse(caller.expires_at)) {
    keepReader(secret);
  }
  if (wantsToAct && !mayAct)
    throw new Refusal(403, `${caller.is_lent ? "that link" : "a viewer's token"} can only read`);
}

/** The link that signs in has no address of its own, and may be opened in another tab. It then leads here. */
export const rememberAddress = () =>
  localStorage.setItem(WANTED_ADDRESS, JSON.stringify({ hash: location.hash, until: Date.now() + WANTED_FOR_MS }));

/** @returns {string | undefined} */
export function takeRememberedAddress() {
  const wanted = JSON.parse(localStorage.getItem(WANTED_ADDRESS) ?? "null");
  localStorage.removeItem(WANTED_ADDRESS);
  return wanted?.until > Date.now() ? wanted.hash : undefined;
}

/** @param {string} command That prints a link. */
export const tokenFields = (command) => [
  el(
    "p",
    {},
    "Run ",
    el("code", {}, command),
    " and open the link that it prints, or paste that link or a token here.",
  ),
  el("label", {}, "Token or link", el("input", { name: "token", type: "password", size: 50, required: true })),
];

/** @param {string} [refusal] @returns {Page} */
export const signInPage = (refusal) => ({
  title: "Sign in",
  content: [
    el("h1", {}, "Sign in"),
    refusal && el("p", { class: "problem", role: "alert" }, refusal),
    el(
      "form",
      { class: "stacked" },
      tokenFields("harrow dashboard"),
      el(
        "label",
        { class: "choice" },
        el("input", { name: "act", type: "checkbox" }),
        "Also let this tab act, for an hour",
      ),
      el("button", { type: "submit" }, "Sign in"),
    ),
    note("The browser does not keep your token. It keeps a secret that can only read, for 30 days."),
  ],
});

/** @type {number | undefined} */
let expiry;

/** Says in the header who this tab acts as, for as long as it does. @param {() => void} afterLeaving */
export function showAccount(afterLeaving) {
  const who = actor();
  const leave = () => {
    forget(who?.secret ?? reader());
    afterLeaving();
  };
  clearTimeout(expiry);
  if (who) expiry = setTimeout(() => showAccount(afterLeaving), Date.parse(who.expires_at) - Date.now());
  update(part("#account"), [
    who && aside(`Acting as ${who.name} (${wordOf(who.role)}) until ${clock(who.expires_at).slice(0, 5)}`),
    secretForReading() && button(who && reader() ? "Stop acting" : "Sign out", leave),
  ]);
}
