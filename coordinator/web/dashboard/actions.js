// How anything is changed from a page. A button opens a dialog, which asks for a sign-in that may act if the tab has
// none, says what will happen, and does it only when that is confirmed. No address leads to one.

import { call, isRefusal, messageOf, Outage, Refusal } from "./api.js";
import { el, update } from "./dom.js";
import { notify, refresh } from "./live.js";
import { button, note } from "./parts.js";
import { actor } from "./secrets.js";
import { rememberAddress, signIn, takeRememberedAddress, tokenFields } from "./sign-in.js";
import { wordOf } from "./words.js";

/** A call in the name of whoever the tab acts as. @type {typeof call} */
export async function act(name, request) {
  const who = actor();
  if (!who) throw new Refusal(401, "the sign-in to act has expired");
  return call(name, request, who.secret);
}

/** @param {Actor} who */
export const isAdmin = (who) => who.role === "ROLE_ADMIN";

/** @param {string} label @param {boolean} isRequired */
export const reasonField = (label, isRequired) =>
  el("label", {}, label, el("input", { name: "reason", maxlength: 500, required: isRequired }));

/** @param {string} [why] @returns {DialogStep} */
function signInStep(why) {
  rememberAddress();
  return {
    content: [
      why && el("p", { class: "problem", role: "alert" }, why),
      el("p", {}, "Acting takes a submitter's or an admin's token. If yours is a viewer's, ask an admin for another."),
      tokenFields("harrow dashboard --act"),
      note("This tab can then act with your token's role for an hour. The browser does not keep the token."),
    ],
    verb: "Sign in to act",
    async submit(fields) {
      await signIn(String(fields.get("token")), true);
      takeRememberedAddress();
      return false;
    },
  };
}

/** What stands between the user and the action now. @param {Action} action @returns {Promise<DialogStep>} */
async function nextStep(action) {
  const who = actor();
  if (!who) return signInStep();
  const obstacle = action.obstacle?.(who);
  if (obstacle) return signInStep(obstacle);
  try {
    const { content, isPointless } = await action.describe();
    return {
      content: [content, note(`This is recorded under ${who.name} (${wordOf(who.role)}).`)],
      verb: isPointless ? "" : action.verb,
      async submit(fields) {
        notify(await action.perform(fields));
        return true;
      },
    };
  } catch (error) {
    if (isRefusal(error, 401, 403)) return signInStep(error.message);
    return {
      content: el("p", { class: "problem", role: "alert" }, messageOf(error)),
      verb: "Try again",
      submit: async () => false,
    };
  }
}

/** @param {Action} action */
async function open(action) {
  const form = /** @type {HTMLFormElement} */ (el("form", { class: "stacked" }));
  const dialog = /** @type {HTMLDialogElement} */ (el("dialog", { "aria-label": action.title }, form));
  const close = () => dialog.close();

  /** @param {DialogStep} step @param {{isBusy?: boolean, failure?: string}} state */
  function draw(step, { isBusy = false, failure = "" } = {}) {
    form.ariaBusy = String(isBusy);
    update(form, [
      el("h2", {}, action.title),
      el("div", { class: "stacked", "data-key": step.verb }, step.content),
      failure && el("p", { class: "problem", role: "alert" }, failure),
      el(
        "div",
        { class: "actions" },
        step.verb && el("button", { type: "submit", class: "primary" }, step.verb),
        button("Close", close),
      ),
    ]);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!isBusy && step.verb) take(step);
    };
  }

  /** @param {DialogStep} step */
  function begin(step) {
    draw(step);
    /** @type {HTMLElement} */ (form.querySelector("input, [type=button]")).focus();
  }

  /** @param {DialogStep} step */
  async function take(step) {
    const fields = new FormData(form);
    draw(step, { isBusy: true });
    try {
      if (await step.submit(fields)) close();
      else begin(await nextStep(action));
    } catch (error) {
      const doubt = error instanceof Outage ? ". It may have got the request; sending that again is safe." : "";
      if (!dialog.open) notify(`${action.title}: ${messageOf(error)}`);
      else if (isRefusal(error, 401)) begin(signInStep(error.message));
      else draw(step, { failure: messageOf(error) + doubt });
      // So that what is pasted next takes the place of a token that was refused.
      /** @type {HTMLInputElement | null} */ (form.querySelector("[type=password]"))?.select();
    }
    refresh();
  }

  // What led to a step must not confirm it too: neither a key that is held down, nor the rest of a double click.
  form.addEventListener("keydown", (event) => event.key === "Enter" && event.repeat && event.preventDefault());
  form.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  addEventListener("hashchange", close);
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", close);
    dialog.remove();
  });
  draw({ content: note("One moment…"), verb: "", submit: async () => false }, { isBusy: true });
  document.body.append(dialog);
  dialog.showModal();
  begin(await nextStep(action));
}

/** @param {string} text @param {() => Action} actionOf Is called once for each press. */
export const actionButton = (text, actionOf) =>
  button(`${text}…`, () => open(actionOf()), { "aria-haspopup": "dialog" });
