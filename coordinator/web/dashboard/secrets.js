// What this browser keeps. The secret that reads is shared by its tabs; the one that acts stays in the tab that asked
// for it. Neither is a cookie, so no other site can have the browser send it.

/** Several farms may share one origin behind a proxy. @param {string} name */
export const storageKey = (name) => `harrow-${name}:${location.pathname}`;

const READER = storageKey("secret");
const ACTOR = storageKey("actor");

export const reader = () => localStorage.getItem(READER);

/** Who this tab acts as. @returns {Actor | undefined} */
export function actor() {
  const kept = JSON.parse(sessionStorage.getItem(ACTOR) ?? "null");
  if (kept && Date.parse(kept.expires_at) > Date.now()) return kept;
  sessionStorage.removeItem(ACTOR);
  return undefined;
}

/** Empty if nobody is signed in. */
export const secretForReading = () => reader() ?? actor()?.secret ?? "";

const announce = () => dispatchEvent(new Event("secretschange"));

/** @param {string} secret */
export function keepReader(secret) {
  localStorage.setItem(READER, secret);
  announce();
}

/** @param {Actor} who */
export function keepActor(who) {
  sessionStorage.setItem(ACTOR, JSON.stringify(who));
  announce();
}

/** A late refusal of an old secret leaves its successor alone. @param {string | null | undefined} secret */
export function forget(secret) {
  if (secret === reader()) localStorage.removeItem(READER);
  if (secret === actor()?.secret) sessionStorage.removeItem(ACTOR);
  announce();
}

/** For when another tab signs in, or out, which also ends this tab's acting. @param {() => void} listener */
export const onReaderChange = (listener) =>
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key !== READER || (oldValue && newValue)) return;
    if (!newValue) sessionStorage.removeItem(ACTOR);
    listener();
  });
