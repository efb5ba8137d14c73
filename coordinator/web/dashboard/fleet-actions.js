// What an admin can do to a host or a device.

import { act, actionButton, isAdmin, reasonField } from "./actions.js";
import { el } from "./dom.js";
import { deviceName } from "./words.js";

/** @param {string} verb @param {string} subject @param {() => Child} explain @param {Action["perform"]} perform */
const adminButton = (verb, subject, explain, perform) =>
  actionButton(verb, () => ({
    title: `${verb} ${subject}`,
    verb,
    obstacle: (who) => !isAdmin(who) && `Only an admin can ${verb.toLowerCase()} ${subject}.`,
    describe: async () => ({ content: explain() }),
    perform,
  }));

/** @param {Agent} agent */
const drainButton = ({ name }) =>
  adminButton(
    "Drain",
    name,
    () => [
      el("p", {}, "It finishes what it runs, and takes no new work until it is resumed."),
      reasonField("Reason (optional)", false),
    ],
    async (fields) => {
      await act("DrainAgent", { name, reason: String(fields.get("reason")).trim() });
      return `${name} takes no new work.`;
    },
  );

/** @param {Agent} agent */
const resumeButton = ({ name }) =>
  adminButton(
    "Resume",
    name,
    () => "It takes work again.",
    async () => {
      await act("ResumeAgent", { name });
      return `Resumed ${name}.`;
    },
  );

/** @param {Agent} agent */
export const agentButton = (agent) =>
  agent.state === "AGENT_STATE_DRAINING" ? resumeButton(agent) : drainButton(agent);

/** @param {Agent} agent @param {DeviceStatus} status */
export function deviceButton(agent, { device, state, reason }) {
  if (state !== "DEVICE_STATE_QUARANTINED" && state !== "DEVICE_STATE_SUSPECT") return undefined;
  const subject = `${agent.name} ${deviceName(device)}`;
  return adminButton(
    "Restore",
    subject,
    () => [el("p", {}, "It goes back to work without a probe."), reason && el("p", {}, `Why it is out: ${reason}`)],
    async () => {
      await act("RestoreDevice", { agent: agent.name, device: device.id });
      return `Restored ${subject}.`;
    },
  );
}
