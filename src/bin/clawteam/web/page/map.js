/** @import { Agent, Board, Host } from "./api.js" */
import { composeMessage } from "./dialogs.js";
import { avatar, button, byId, count, el, label, redraw } from "./dom.js";

const STATES = ["working", "idle", "needs_input", "stalled", "exited"];

/** @param {() => Board} current */
export function drawMap(current) {
  const { members, hosts } = current();
  const tally = STATES.map((state) => ({ state, number: members.filter((agent) => agent.state === state).length }));
  const parts = tally.filter(({ number }) => number > 0).map(({ state, number }) => `${number} ${label(state)}`);
  byId("agents-summary").textContent = parts.join(" · ").toLowerCase() || count(members.length, "member");
  redraw("map", [members, hosts], () => {
    const cards = (/** @type {Agent[]} */ agents) => agents.map((agent) => agentCard(agent, current));
    if (hosts.length < 2) return el("div", "agents", cards(members));
    const homeFirst = hosts.toSorted((one, other) => Number(other.home) - Number(one.home));
    const branches = homeFirst.map((host) => branch(host, cards(members.filter((agent) => agent.host === host.name))));
    return el("div", "network", branches);
  });
}

/** A host, hanging from the line that joins them all. @param {Host} host @param {HTMLElement[]} agents */
function branch(host, agents) {
  const trip = host.roundTripMs === null || host.home ? "" : `${host.roundTripMs.toFixed(1)} ms`;
  const link = [host.home && "home", host.online ? trip : "away", host.queued > 0 && `${host.queued} queued`];
  return el(
    "section",
    { class: "host", "data-state": host.online ? "online" : "away", "aria-label": `Host ${host.name}` },
    el(
      "header",
      {},
      el("h3", "clip", host.name),
      host.local && el("span", "quiet", "this host"),
      el("span", "pill", link.filter(Boolean).join(" · ") || "online"),
    ),
    el("div", "agents", agents.length > 0 ? agents : el("p", "quiet", "No agents")),
  );
}

/** @param {Agent} agent @param {() => Board} current */
function agentCard(agent, current) {
  const click = () => composeMessage(current(), agent.inboxName);
  // Unread mail is known wherever the host can be reached.
  const state = agent.state === "unknown" && agent.unread !== null ? "Not spawned" : label(agent.state);
  const facts = [
    agent.unread && `${agent.unread} unread`,
    agent.unmergedCommits && count(agent.unmergedCommits, "commit"),
  ];
  return button(
    { class: "agent", "data-key": agent.inboxName, title: `Write to ${agent.name}`, click },
    avatar(agent.name),
    el(
      "span",
      "line",
      el("strong", "clip", agent.name),
      el("span", { class: "state", "data-state": agent.state }, state),
    ),
    el(
      "span",
      "line quiet",
      el("span", "clip", agent.taskSubject ?? agent.agentType),
      el("span", "facts", facts.filter(Boolean).join(" · ")),
    ),
  );
}
