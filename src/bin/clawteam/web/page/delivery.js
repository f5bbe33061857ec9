// Why mail that has been sent will not be read soon.

import { latest } from "./overview.js";

/** A sentence to add to "Sent." or "Approved.", or "" if all is well. @param {string} to A name or an inbox. */
export function deliveryWarning(to) {
  const { members, hosts } = latest();
  const agent = members.find((member) => member.inboxName === to || member.name === to);
  if (!agent) return "";

  const host = hosts.find(({ name }) => name === agent.host);
  if (host && !host.online && !host.local)
    return `Host ${host.name} is away, so ${agent.name} gets it when that is back.`;
  if (agent.state === "exited") return `${agent.name} has exited, and reads it only if it is started again.`;
  return "";
}
