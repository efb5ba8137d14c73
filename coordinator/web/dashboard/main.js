// Turns the address, the forms and the keys into what is shown.

import { isRefusal } from "./api.js";
import { followArrow } from "./arrows.js";
import { part } from "./dom.js";
import { changed, currentRoute, linkTo } from "./links.js";
import { keepShowing, notify, refresh } from "./live.js";
import { onReaderChange, secretForReading } from "./secrets.js";
import { rememberAddress, showAccount, signIn, signInPage, takeRememberedAddress } from "./sign-in.js";
import { drawerOf } from "./views.js";

const searchBox = /** @type {HTMLInputElement} */ (part("search input"));

/**
 * What to sign in with. It is kept until the coordinator has said yes or no, and has one try under way at most.
 * @type {{token: string, wantsToAct: boolean, attempt?: Promise<void>} | undefined}
 */
let offer;

/** Why it was refused, if it was. */
async function takeUpOffer() {
  const taken = offer;
  if (!taken) return "";
  let refusal = "";
  try {
    taken.attempt ??= signIn(taken.token, taken.wantsToAct);
    await taken.attempt;
  } catch (error) {
    taken.attempt = undefined;
    if (!isRefusal(error, 401, 403)) throw error;
    refusal = error.message;
  }
  if (offer === taken) offer = undefined;
  return refusal;
}

/** The view for those who are signed in, and for others the page that asks. @param {() => Promise<Page>} draw */
const behindSignIn = (draw) => async () => {
  let refusal = await takeUpOffer();
  if (refusal && secretForReading()) notify(`This browser can read, but that sign-in was refused: ${refusal}.`);
  // If one secret is refused, the other may still work.
  while (secretForReading()) {
    try {
      return await draw();
    } catch (error) {
      if (!isRefusal(error, 401)) throw error;
      refusal = error.message;
    }
  }
  rememberAddress();
  return signInPage(refusal);
};

/** Takes a link's secret out of the address at once, so that it is not shared with it. */
function takeLink() {
  const route = currentRoute();
  if (!route.query.has("token")) return;
  offer = { token: location.hash, wantsToAct: false };
  const wanted = takeRememberedAddress();
  history.replaceState(null, "", (route.path.length === 0 && wanted) || changed(route, { token: "" }));
}

function navigate() {
  takeLink();
  const route = currentRoute();
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === linkTo(route.path.slice(0, 1)) ? "page" : null;
  }
  searchBox.value = route.query.get("q") ?? "";
  notify("");
  keepShowing(behindSignIn(drawerOf(route)));
}

/** A form's fields become the query of its address. @param {SubmitEvent} event */
function submit(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const fields = new FormData(form);
  if (fields.has("token")) {
    offer = { token: String(fields.get("token")), wantsToAct: fields.has("act") };
    takeRememberedAddress();
    return navigate();
  }
  const [path, kept] = (form.getAttribute("action") ?? "").split("?");
  const query = new URLSearchParams(kept);
  for (const [name, value] of fields) if (value) query.append(name, String(value));
  const address = [path, query.toString()].filter(Boolean).join("?");
  if (address === location.hash) refresh();
  else location.hash = address;
}

for (const area of [part("header"), part("main")]) area.addEventListener("submit", submit);
part("main").addEventListener("keydown", followArrow);
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")?.getAttribute("href") === location.hash) refresh();
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  searchBox.focus();
  searchBox.select();
});
addEventListener("secretschange", () => showAccount(navigate));
onReaderChange(() => {
  showAccount(navigate);
  navigate();
});
addEventListener("hashchange", navigate);
showAccount(navigate);
navigate();
