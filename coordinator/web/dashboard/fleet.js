// Each device, what it runs and why it is out; and the Slurm pools.

import { allPages, call } from "./api.js";
import { el } from "./dom.js";
import { attemptLink, jobLink, linkTo } from "./links.js";
import { badge, overdueBadge } from "./marks.js";
import { aside, facts, finder, form, grouped, link, note, paged, table, textField } from "./parts.js";
import {
  assignments,
  attemptName,
  deviceName,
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
  agent.devices.some((status) => status.reason && status.state !== "DEVICE_STATE_RESERVED");

/** @param {Attempt} attempt */
const workOf = (attempt) =>
  el(
    "div",
    {},
    link(attemptLink(attempt.job_id, attempt), attemptName(attempt)),
    " ",
    aside(`${variantName(attempt.variant)} ${sizeOf(attempt)} for ${timeBetween(attempt.started_at)} `),
    attempt.job_id !== "0" && link(jobLink(attempt.job_id), `#${attempt.job_id}`),
    overdueBadge(attempt),
  );

/** @param {Agent} agent */
function agentCard(agent) {
  const rows = agent.devices.map((status) => [
    [
      deviceName(status.device),
      status.device.card !== undefined && el("code", { class: "note" }, ` ${status.device.id}`),
    ],
    [status.device.name, " ", aside(status.device.arch)],
    badge(standingOf(agent, status)),
    [
      status.attempts.map(workOf),
      status.reason && el("div", {}, status.reason, " ", status.since && aside(`since ${moment(status.since)}`)),
    ],
  ]);
  return el(
    "section",
    { class: "card agent" },
    el("h3", {}, agent.name, badge(agent.state), agent.reason),
    facts(
      agent.since && `${agent.state === "AGENT_STATE_OFFLINE" ? "offline" : "connected"} since ${moment(agent.since)}`,
      agent.version && `version ${agent.version}`,
      ...assignments(agent.labels).map((label) => el("code", {}, label)),
    ),
    rows.length > 0
      ? table(["Device", "Kind", "State", "What it runs, or why it is out"], rows)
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

/** @type {View} */
export const fleetView = (route) => async () => {
  const [pages, { pools }] = await Promise.all([allPages("ListAgents", {}), call("ListPools", {})]);
  const agents = pages.flatMap((page) => page.agents);
  const standings = agents.flatMap((agent) => agent.devices.map((status) => standingOf(agent, status)));
  const isFound = finder(route);
  const words = (/** @type {Agent} */ agent) => [
    agent.name,
    ...assignments(agent.labels),
    ...agent.devices.flatMap((status) => [status.device.name, status.device.arch, standingOf(agent, status)]),
  ];
  const chosen = agents
    .filter((agent) => words(agent).some(isFound))
    .sort((a, b) => Number(needsCare(b)) - Number(needsCare(a)) || naturalOrder(a.name, b.name));
  const { shown, pager } = paged(route, chosen, AGENTS_PER_PAGE);
  const counts = [...grouped(standings.sort(), String)].map(([word, all]) =>
    badge(word, `${whole(all.length)} ${word}`),
  );
  return {
    title: "Fleet",
    isLive: true,
    content: [
      el("h1", {}, "Fleet"),
      el("p", { class: "tally" }, counts.length > 0 && aside("Devices: "), counts),
      form(linkTo(["fleet"]), textField(route, "find", "Agent, label, card or state", { type: "search" })),
      el(
        "section",
        {},
        pools.length > 0 && table(["Pool", "Partition", "Agents", "Allocations", "Problem"], pools.map(poolRow)),
      ),
      shown.map(agentCard),
      agents.length === 0 &&
        note("No agents yet. ", el("code", {}, "harrow agent add NAME"), " makes a token for one."),
      agents.length > 0 && chosen.length === 0 && note("No agent matches."),
      pager,
    ],
  };
};
