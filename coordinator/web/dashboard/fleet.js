// Each device, what it runs and why it is out; and the Slurm pools.

import { allPages, call } from "./api.js";
import { el } from "./dom.js";
import { agentButton, deviceButton } from "./fleet-actions.js";
import { attemptLink, jobLink, linkTo } from "./links.js";
import { badge, overdueBadge } from "./marks.js";
import { aside, facts, finder, form, link, note, paged, table, textField, withJobLinks } from "./parts.js";
import {
  assignments,
  attemptName,
  deviceName,
  grouped,
  moment,
  naturalOrder,
  sizeOf,
  timeBetween,
  variantName,
  whole,
  wordOf,
} from "./words.js";

const AGENTS_PER_PAGE = 40;

/** An idle device of an agent that takes no work is not to be had. @param {Agent} agent @param {DeviceStatus} status */
function standingOf(agent, status) {
  const isAgents =
    agent.state === "AGENT_STATE_OFFLINE" ||
    (status.state === "DEVICE_STATE_IDLE" && agent.state !== "AGENT_STATE_ONLINE");
  return wordOf(isAgents && status.state !== "DEVICE_STATE_QUARANTINED" ? agent.state : status.state);
}

/** @param {Agent} agent */
const needsCare = (agent) =>
  agent.state !== "AGENT_STATE_ONLINE" ||
  agent.devices.some(
    (status) => status.reason && !["DEVICE_STATE_RESERVED", "DEVICE_STATE_IDLE"].includes(status.state),
  );

/** @param {Attempt} attempt */
const workOf = (attempt) =>
  el(
    "div",
    { "data-key": attempt.id },
    link(attemptLink(attempt.job_id, attempt), attemptName(attempt)),
    " ",
    aside(`${variantName(attempt.variant)} ${sizeOf(attempt)} for ${timeBetween(attempt.started_at)} `),
    attempt.job_id !== "0" && link(jobLink(attempt.job_id), `#${attempt.job_id}`),
    overdueBadge(attempt),
  );

/** @param {Agent} agent @param {DeviceStatus[]} devices */
function agentCard(agent, devices) {
  const rows = devices.map((status) => [
    [
      deviceName(status.device),
      status.device.card !== undefined && el("code", { class: "note" }, ` ${status.device.id}`),
    ],
    [status.device.name, " ", aside(status.device.arch)],
    badge(standingOf(agent, status)),
    [
      status.attempts.map(workOf),
      status.reason &&
        el(
          "div",
          {},
          withJobLinks(status.reason),
          " ",
          status.since && aside("since ", el("time", {}, moment(status.since))),
        ),
    ],
    deviceButton(agent, status),
  ]);
  return el(
    "section",
    { class: "card agent", "data-key": agent.name },
    el("div", { class: "titled" }, el("h3", {}, agent.name, badge(agent.state), agent.reason), agentButton(agent)),
    facts(
      agent.since && `${agent.state === "AGENT_STATE_OFFLINE" ? "offline" : "connected"} since ${moment(agent.since)}`,
      agent.version && `version ${agent.version}`,
      ...assignments(agent.labels).map((label) => el("code", {}, label)),
    ),
    rows.length > 0
      ? table(["Device", "Kind", "State", "What it runs, or why not", ""], rows)
      : note("It has not joined yet."),
  );
}

/** @param {PoolStatus} status */
const poolRow = ({ pool, allocations, problem, next_try_at: nextTry }) => [
  pool.name,
  pool.partition,
  `${allocations.length} of ${pool.max_agents}`,
  allocations.length > 0 &&
    allocations.map((one) =>
      el("div", {}, `${one.agent}: Slurm job ${one.slurm_job} ${one.state.toLowerCase()} `, aside(one.detail)),
    ),
  problem && [badge("failed", problem), nextTry && aside(`tries again at ${moment(nextTry)}`)],
];

/**
 * All of an agent's devices if it is found itself, or else those that are. Nothing if neither is.
 * @param {Agent} agent @param {(text: string) => boolean} isFound
 */
function foundIn(agent, isFound) {
  if ([agent.name, wordOf(agent.state), agent.reason, ...assignments(agent.labels)].some(isFound)) {
    return [{ agent, devices: agent.devices }];
  }
  const devices = agent.devices.filter((status) => {
    const { device, reason, attempts } = status;
    return [
      device.id,
      deviceName(device),
      device.name,
      device.arch,
      standingOf(agent, status),
      reason,
      ...attempts.map(attemptName),
    ].some(isFound);
  });
  return devices.length > 0 ? [{ agent, devices }] : [];
}

/** @type {View} */
export const fleetView = (route) => async () => {
  const [pages, { pools }] = await Promise.all([allPages("ListAgents", {}), call("ListPools", {})]);
  const agents = pages.flatMap((page) => page.agents);
  const standings = agents.flatMap((agent) => agent.devices.map((status) => standingOf(agent, status)));
  const isFound = finder(route);
  const chosen = agents
    .sort((a, b) => Number(needsCare(b)) - Number(needsCare(a)) || naturalOrder(a.name, b.name))
    .flatMap((agent) => foundIn(agent, isFound));
  const { shown, pager } = paged(route, chosen, AGENTS_PER_PAGE);
  const counts = [...grouped(standings.sort(), String)].map(([word, all]) =>
    link(linkTo(["fleet"], { find: word }), badge(word, `${whole(all.length)} ${word}`)),
  );
  return {
    title: "Fleet",
    isLive: true,
    content: [
      el("h1", {}, "Fleet"),
      el("p", { class: "tally" }, counts.length > 0 && aside("Devices: "), counts),
      form(linkTo(["fleet"]), textField(route, "find", "Host, label, device or state", { type: "search" })),
      el(
        "section",
        {},
        pools.length > 0 && table(["Pool", "Partition", "Agents", "Allocations", "Problem"], pools.map(poolRow)),
      ),
      shown.map(({ agent, devices }) => agentCard(agent, devices)),
      agents.length === 0 &&
        note("No agents yet. ", el("code", {}, "harrow agent add NAME"), " makes a token for one."),
      agents.length > 0 && chosen.length === 0 && note("No host or device matches."),
      pager,
    ],
  };
};
