// One agent's dialog: what it shows, a way to type into it, and the means to stop, restart or dismiss it.

/** @import { Action } from "../form.js" */
/** @import { Agent } from "../overview.js" */
import { teamRequest } from "../api.js";
import { composeMessage } from "../dialogs.js";
import { button, el, redraw } from "../dom.js";
import { openDialog } from "../form.js";
import { latest } from "../overview.js";
import { findAgent, spending, stateText, wasNeverSpawned } from "./facts.js";
import { keyboard } from "./keyboard.js";
import { answerPermission } from "./permission.js";
import { watchScreen } from "./screen.js";

/** Tells one opening of the dialog from the last, which may have been drawn from the same data. */
let openings = 0;

/** @param {string} name */
export function showAgent(name) {
  const agent = findAgent(name);
  if (!agent) return;
  if (wasNeverSpawned(agent)) {
    composeMessage(agent.inboxName);
    return;
  }

  const watching = new AbortController();
  const keys = keyboard(name);
  keys.hidden = true;
  const screen = watchScreen(name, watching.signal, (hasScreen) => {
    keys.hidden = !hasScreen;
  });

  const actions = actionsFor(agent);
  const onOverview = () => {
    const newer = findAgent(name);
    if (!newer) return;
    // Each button is for the run that the person sees, so they are drawn anew when it ends or another starts.
    const haveActionsChanged = actionsFor(newer).some((action, index) => action.name !== actions[index]?.name);
    // The overview may tell of an action's effect before its answer comes, which then closes the dialog.
    const isActing = keys.closest("form")?.ariaBusy === "true";
    if (haveActionsChanged && !isActing) {
      showAgent(name);
    } else {
      drawStatus(newer);
    }
  };

  openings += 1;
  const body = [el("div", { id: "agent-status" }), ...screen, keys];
  openDialog(name, body, actions, { wide: true, onOverview, onClose: () => watching.abort() });
  drawStatus(agent);
}

/** @param {Agent} agent */
function drawStatus(agent) {
  const items = itemsAbout(agent);
  const crash = items.find((item) => item.kind === "crashed");
  const stall = items.find((item) => item.kind === "stalled");
  const facts = [agent.host && `on ${agent.host}`, agent.taskSubject, spending(agent)].filter(Boolean).join(" · ");
  const trouble = crash?.title ?? agent.outage?.reason ?? stall?.detail;
  const requests = items.filter((item) => item.kind === "permission");

  redraw("agent-status", [openings, stateText(agent), facts, trouble, requests], () => [
    el(
      "div",
      "line",
      el("span", { class: "state", "data-state": agent.state }, stateText(agent)),
      el("span", "clip quiet", facts),
      button({ class: "link", "data-key": "write", click: () => composeMessage(agent.inboxName) }, "Message"),
    ),
    trouble && el("p", "trouble", trouble),
    ...requests.map((item) => button({ class: "link", click: () => answerPermission(item) }, item.title)),
  ]);
}

/** @param {Agent} agent */
function itemsAbout(agent) {
  return latest().attention.filter((item) => item.agent === agent.name);
}

/** @param {Agent} agent @returns {Action[]} */
function actionsFor(agent) {
  /** @param {string} verb */
  const ask = (verb) => teamRequest(`agents/${agent.name}/${verb}`, {});

  const restart = async () => {
    await ask("restart");
    return `Restarted ${agent.name}.`;
  };
  const dismiss = async () => {
    await ask("dismiss");
    return "Dismissed.";
  };
  const confirmStop = async () => {
    const stop = async () => ((await ask("stop")) ? `Stopped ${agent.name}.` : `${agent.name} was not running.`);
    const consequence = el("p", {}, "Its process ends, and any task that it holds returns to the board.");
    openDialog(`Stop ${agent.name}?`, [consequence], [{ name: "Stop", decides: true, danger: true, run: stop }]);
    return "";
  };

  if (agent.state !== "exited") return [{ name: "Stop…", decides: true, danger: true, run: confirmStop }];

  /** @type {Action[]} */
  const actions = [{ name: "Restart", decides: true, run: restart }];
  if (itemsAbout(agent).some((item) => item.kind === "crashed")) {
    actions.push({ name: "Dismiss", decides: true, run: dismiss });
  }
  return actions;
}
