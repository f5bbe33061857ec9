// The page follows one team, and has each panel draw every overview that comes.
//
// A new panel is a file in panels/, an entry in PANELS, and an element in index.html for it to draw in.

/** @import { Overview } from "./overview.js" */
import { follow } from "./connection.js";
import { composeMessage } from "./dialogs.js";
import { byId, el, redraw } from "./dom.js";
import { drawDialog } from "./form.js";
import { notifyOfNewNeeds } from "./notify.js";
import { hasOverview, latest, setLatest } from "./overview.js";
import { drawAgents } from "./panels/agents.js";
import { drawAttention } from "./panels/attention.js";
import { drawMessages, focusSearch } from "./panels/messages.js";
import { drawTasks, toggleGraph } from "./panels/tasks.js";
import { composeTask } from "./tasks/dialog.js";
import { drawViews, showView } from "./views.js";
import { briefTime, capitalized, label } from "./words.js";

const PANELS = [drawAttention, drawAgents, drawTasks, drawMessages];

/** @type {Record<string, () => void>} */
const SHORTCUTS = { m: composeMessage, n: composeTask, g: toggleGraph, "/": searchMessages };

const teamMenu = /** @type {HTMLSelectElement} */ (byId("team"));

/** @param {string[]} teams @param {string} followed */
function offerTeams(teams, followed) {
  const names = [...new Set([...teams, followed])];
  teamMenu.hidden = false;
  redraw("team", names, () => names.map((name) => el("option", { selected: name === followed }, name)));
}

/** Choosing another team loads the page anew. */
function openChosenTeam() {
  const parameters = new URLSearchParams(location.search);
  parameters.set("team", teamMenu.value);
  location.search = parameters.toString();
}

/** @param {Overview} overview */
function drawOverview(overview) {
  setLatest(overview);
  drawHeader();
  for (const drawPanel of PANELS) drawPanel();
  drawViews();
  drawDialog();
  notifyOfNewNeeds();
}

function searchMessages() {
  showView("messages");
  focusSearch();
}

function drawHeader() {
  byId("description").textContent = latest().team.description;

  // These are of no use until the first overview has come.
  byId("overview").hidden = false;
  byId("new-message").removeAttribute("disabled");
  byId("new-task").removeAttribute("disabled");
}

function showOnline() {
  const { stale } = latest();
  if (stale) {
    const age = stale.asOf
      ? `This is the board as of ${briefTime(stale.asOf)}.`
      : "This host has yet to see the board.";
    showConnection("stale", `${capitalized(stale.reason)}. ${age}`);
  } else {
    showConnection("live");
  }
}

/** @param {"live" | "stale" | "offline" | "idle"} state @param {string} warning */
function showConnection(state, warning = "") {
  document.body.dataset.link = state;
  byId("link").dataset.state = state;
  announce(byId("link"), label(state));

  announce(byId("banner"), warning);
  byId("banner").hidden = !warning;
  if (hasOverview()) drawTitle(state === "offline");
}

/** A tab in the background shows only its title, so that says when the count cannot be trusted. @param {boolean} isOffline */
function drawTitle(isOffline) {
  const { team, attention } = latest();
  const badge = attention.length > 0 ? `(${attention.length}) ` : "";
  document.title = `${isOffline ? "Offline · " : badge}${team.name} · clawteam`;
}

/**
 * A screen reader says such an element's text whenever it is set, so the same text is not set again.
 * @param {HTMLElement} element
 * @param {string} text
 */
function announce(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {KeyboardEvent} event */
function runShortcut(event) {
  const shortcut = SHORTCUTS[event.key.toLowerCase()];
  // The focus stays in a dialog's field for a moment after that has closed.
  const field = event.target instanceof Element && event.target.closest("input, select, textarea");
  const isTyping = document.querySelector("dialog[open]") || (field && !field.closest("dialog"));
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (!shortcut || isTyping || hasModifier || !hasOverview()) return;

  event.preventDefault();
  shortcut();
}

byId("new-message").addEventListener("click", () => composeMessage());
byId("new-task").addEventListener("click", () => composeTask());
document.addEventListener("keydown", runShortcut);
teamMenu.addEventListener("change", openChosenTeam);

const firstTeam = new URLSearchParams(location.search).get("team") ?? undefined;
follow(firstTeam, { onTeams: offerTeams, onOverview: drawOverview, onOnline: showOnline, onOffline: showConnection });
