// An attempt's log, followed as it grows.

import { bytesIn, call } from "./api.js";
import { el } from "./dom.js";
import { jobLink } from "./links.js";
import { asProblem, link, note } from "./parts.js";
import { whole } from "./words.js";

// Only the end of a longer log is shown: a browser takes seconds to lay out megabytes.
const MOST_BYTES = 512 * 1024;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes.
const TERMINAL_CODES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/g;

/** Without colours, and with only the last state of a progress bar. @param {string} line */
const asOnATerminal = (line) => line.replace(TERMINAL_CODES, "").split("\r").findLast(Boolean) ?? "";

class Tail {
  offset = 0;
  hasGap = false;
  isComplete = false;
  /** Each but the last ends with a line, and is drawn as a node that does not change again. */
  pieces = [""];
  #decoder = new TextDecoder();

  /** @param {string} attempt */
  constructor(attempt) {
    this.attempt = attempt;
  }

  async catchUp() {
    if (this.isComplete) return;
    let part = await this.#read();
    if (Number(part.size) - this.offset > MOST_BYTES) {
      Object.assign(this, { offset: Number(part.size) - MOST_BYTES, hasGap: true, pieces: [""] });
      part = await this.#read();
    }
    this.#take(part);
    // The log of a task that was split comes one batch at a time.
    const size = Number(part.size);
    while (part.data && this.offset < size) {
      part = await this.#read();
      this.#take(part);
    }
  }

  /** @param {Responses["ReadLog"]} part */
  #take(part) {
    const bytes = bytesIn(part.data);
    this.offset += bytes.length;
    this.isComplete = part.complete;
    const lines = (this.pieces.pop() + this.#decoder.decode(bytes, { stream: !part.complete })).split("\n");
    const open = lines.pop() ?? "";
    if (lines.length > 0) this.pieces.push(lines.map((line) => `${asOnATerminal(line)}\n`).join(""));
    this.pieces.push(open.slice(-MOST_BYTES));
    while (this.pieces.reduce((sum, piece) => sum + piece.length, 0) > 2 * MOST_BYTES) {
      this.pieces.shift();
      this.hasGap = true;
    }
  }

  #read() {
    return call("ReadLog", { attempt_id: this.attempt, offset: this.offset });
  }
}

/** @param {Tail} tail */
function drawn({ attempt, offset, hasGap, isComplete, pieces }) {
  const text = [...pieces.slice(0, -1), asOnATerminal(pieces.at(-1) ?? "")];
  return [
    note(
      isComplete ? `The log has ${whole(offset)} bytes.` : "Following the log…",
      hasGap && [" This is its end; ", el("code", {}, "harrow logs"), " prints all of it."],
    ),
    offset > 0 &&
      el(
        "pre",
        {
          class: "log",
          tabindex: 0,
          role: "log",
          "aria-label": "Log",
          "data-key": attempt,
          "data-follow": isComplete ? "complete" : "growing",
        },
        text,
      ),
  ];
}

/** Returns what draws an attempt's log, and reads only what is new each time. */
export function logPanel() {
  let tail = new Tail("");
  return async (/** @type {string} */ attempt) => {
    if (tail.attempt !== attempt) tail = new Tail(attempt);
    try {
      await tail.catchUp();
    } catch (error) {
      // Such as a log that retention has removed.
      return { content: asProblem(error), isLive: false };
    }
    return { content: drawn(tail), isLive: !tail.isComplete };
  };
}

/** For a prepare or a probe, which has no task to be shown with. @type {View} */
export function logView({ path: [, attempt = ""], query }) {
  const title = `Log of ${query.get("of") ?? attempt}`;
  const job = query.get("job") ?? "0";
  const draw = logPanel();
  return async () => {
    const { content, isLive } = await draw(attempt);
    return { title, isLive, content: [el("h1", {}, title), job !== "0" && link(jobLink(job), `Job #${job}`), content] };
  };
}
