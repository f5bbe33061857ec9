// The panel "Agents": a card for each member, grouped by host if the team has several.

/** @import { Agent, Host } from "../overview.js" */
import { composeMessage } from "../dialogs.js";
import { avatar, button, byId, el, redraw } from "../dom.js";
import { latest } from "../overview.js";
import { briefTime, count, label } from "../words.js";

const COUNTED_STATES = ["working", "idle", "needs_input", "limited", "failing", "stalled", "exited"];

export function drawAgents() {
  const { members, hosts } = latest();
  byId("agents-summary").textContent = summary(members);

  redraw("agents", [members, hosts], () => {
    if (hosts.length < 2) return el("div", "agents", members.map(card));

    const homeFirst = hosts.toSorted((one, other) => Number(other.home) - Number(one.home));
    const sections = homeFirst.map((host) => hostSection(host, members));
    return el("div", "network", sections);
  });
}

/** Such as "2 working · 1 idle". @param {Agent[]} members */
function summary(members) {
  const parts = [];
  for (const state of COUNTED_STATES) {
    const number = members.filter((agent) => agent.state === state).length;
    if (number > 0) parts.push(`${number} ${label(state).toLowerCase()}`);
  }
  return parts.join(" · ") || count(members.length, "member");
}

/** @param {Host} host @param {Agent[]} members All of the team's. */
function hostSection(host, members) {
  const header = el(
    "header",
    {},
    el("h3", "clip", host.name),
    host.local && el("span", "quiet", "this host"),
    el("span", "pill", hostState(host)),
  );
  const cards = members.filter((agent) => agent.host === host.name).map(card);
  return el(
    "section",
    { class: "host", "data-state": host.online ? "online" : "away", "aria-label": `Host ${host.name}` },
    header,
    el("div", "agents", cards.length > 0 ? cards : el("p", "quiet", "No agents")),
  );
}

/** @param {Host} host */
function hostState(host) {
  const parts = [];
  if (host.home) parts.push("home");
  if (!host.online) {
    parts.push("away");
  } else if (!host.home && host.roundTripMs !== null) {
    parts.push(`${host.roundTripMs.toFixed(1)} ms`);
  }
  if (host.queued > 0) parts.push(`${host.queued} queued`);
  return parts.join(" · ") || "online";
}

/** @param {Agent} agent */
function stateText(agent) {
  // Unread mail is known wherever the host can be reached.
  if (agent.state === "unknown" && agent.unread !== null) return "Not spawned";

  const until = briefTime(agent.outage?.until ?? "");
  return agent.state === "limited" && until ? `Limited until ${until}` : label(agent.state);
}

/** @param {Agent} agent */
function card(agent) {
  const state = el("span", { class: "state", "data-state": agent.state }, stateText(agent));
  const taskOrRole = el("span", "clip", agent.taskSubject ?? agent.agentType);

  const facts = [];
  if (agent.unread) facts.push(`${agent.unread} unread`);
  if (agent.unmergedCommits) facts.push(count(agent.unmergedCommits, "commit"));

  const click = () => composeMessage(agent.inboxName);
  return button(
    { class: "agent", "data-key": agent.inboxName, title: `Write to ${agent.name}`, click },
    avatar(agent.name),
    el("span", "line", el("strong", "clip", agent.name), state),
    el("span", "line quiet", taskOrRole, el("span", "facts", facts.join(" · "))),
  );
}
