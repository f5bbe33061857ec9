// What the overview says of one agent, in words that its card and its dialog share.

/** @import { Agent } from "../overview.js" */
import { latest } from "../overview.js";
import { briefTime, label } from "../words.js";

/** @param {string | null} name */
export function findAgent(name) {
  return latest().members.find((agent) => agent.name === name);
}

/** @param {Agent} agent */
export function wasNeverSpawned(agent) {
  // Unread mail is known wherever the host can be reached.
  return agent.state === "unknown" && agent.unread !== null;
}

/** @param {Agent} agent */
export function stateText(agent) {
  if (wasNeverSpawned(agent)) return "Not spawned";

  const until = briefTime(agent.outage?.until ?? "");
  return agent.state === "limited" && until ? `Limited until ${until}` : label(agent.state);
}

/** Such as "$1.50" or "12k tokens". It is empty if the agent has spent nothing. @param {Agent} agent */
export function spending(agent) {
  const byAgent = new Map(Object.entries(latest().cost.spentByAgent ?? {}));
  return byAgent.get(agent.name) ?? "";
}
