// The files that an attempt kept. They are only ever saved: one that was shown could run as a page of ours.

import { bytesIn, call, messageOf, Outage } from "./api.js";
import { el } from "./dom.js";
import { notify } from "./live.js";
import { aside, button, note, paged, table } from "./parts.js";
import { byteSize, commandFor } from "./words.js";

const FILES_PER_PAGE = 20;
// A browser has to hold the whole file before it saves it.
const MOST_BYTES = 2 * 1024 ** 3;
const TRIES_PER_CHUNK = 5;
const RETRY_AFTER_MS = 1500;
const KEEP_URL_MS = 60_000;

/** The digests of those under way. @type {Set<string>} */
const downloading = new Set();

/** @param {string} digest @param {number} offset */
async function chunkAt(digest, offset) {
  for (let tries = 1; ; tries++) {
    try {
      // A Blob, unlike an array, may be kept on disk.
      return new Blob([bytesIn((await call("ReadArtifact", { digest, offset })).data)]);
    } catch (error) {
      if (!(error instanceof Outage) || tries === TRIES_PER_CHUNK) throw error;
      await new Promise((resume) => setTimeout(resume, RETRY_AFTER_MS));
    }
  }
}

/** @param {Artifact} artifact */
async function contentOf({ path, digest, size }) {
  const chunks = [];
  for (let offset = 0; offset < Number(size); ) {
    notify(`Downloading ${path}: ${byteSize(offset)} of ${byteSize(Number(size))}`);
    const chunk = await chunkAt(digest, offset);
    if (chunk.size === 0) throw new Error("the coordinator has only a part of it");
    chunks.push(chunk);
    offset += chunk.size;
  }
  return new Blob(chunks, { type: "application/octet-stream" });
}

/** @param {Artifact} artifact */
async function download(artifact) {
  if (downloading.has(artifact.digest)) return;
  downloading.add(artifact.digest);
  try {
    const href = URL.createObjectURL(await contentOf(artifact));
    /** @type {HTMLElement} */ (el("a", { href, download: artifact.path.split("/").pop() })).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_URL_MS);
    notify(`Downloaded ${artifact.path}.`);
  } catch (error) {
    notify(`Could not download ${artifact.path}: ${messageOf(error)}`);
  } finally {
    downloading.delete(artifact.digest);
  }
}

/** @param {Artifact} artifact */
function offer(artifact) {
  if (artifact.withheld) return aside("withheld, since it holds a secret");
  if (Number(artifact.size) > MOST_BYTES) return aside("too large for a browser");
  return button("Download", () => download(artifact), { "aria-label": `Download ${artifact.path}` });
}

/** @param {Route} route @param {Job} job @param {Attempt} attempt */
export function artifactList(route, job, attempt) {
  if (attempt.artifacts.length === 0) return undefined;
  const { shown, pager } = paged(route, attempt.artifacts, FILES_PER_PAGE, "files");
  return [
    table(
      ["Artifact", "Size", ""],
      shown.map((artifact) => [artifact.path, byteSize(Number(artifact.size)), offer(artifact)]),
    ),
    pager,
    note("All of them: ", el("code", {}, commandFor("artifacts", job.id, attempt, "--output", "out"))),
  ];
}
