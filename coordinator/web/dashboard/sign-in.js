import { el } from "./dom.js";
import { note } from "./parts.js";

/** @param {string} [problem] @returns {Page} */
export const signInPage = (problem) => ({
  title: "Sign in",
  content: [
    el("h1", {}, "Sign in"),
    problem && el("p", { class: "problem", role: "alert" }, problem),
    el(
      "p",
      {},
      "Run ",
      el("code", {}, "harrow dashboard"),
      " and open the link that it prints, or paste a token here.",
    ),
    el(
      "form",
      {},
      el("label", {}, "Token", el("input", { name: "token", type: "password", size: 50, required: true })),
      el("button", { type: "submit" }, "Sign in"),
    ),
    note("The browser does not keep your token. It keeps a secret that can only read, for 30 days."),
  ],
});
