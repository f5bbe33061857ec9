// The page follows one team, and has each panel draw every overview that comes.
//
// A new panel is a file in panels/, an entry in PANELS, and an element in index.html for it to draw in.

import { events, reasonOf, request } from "./api.js";
import { composeMessage } from "./dialogs.js";
import { byId, el } from "./dom.js";
import { hasOverview, latest, setLatest } from "./overview.js";
import { drawAgents } from "./panels/agents.js";
import { drawAttention } from "./panels/attention.js";
import { drawMessages, focusSearch } from "./panels/messages.js";
import { drawTasks, toggleGraph } from "./panels/tasks.js";
import { composeTask } from "./tasks/dialog.js";
import { briefTime, capitalized, label } from "./words.js";

const PANELS = [drawAttention, drawAgents, drawTasks, drawMessages];

/** @type {Record<string, () => void>} */
const SHORTCUTS = { m: composeMessage, n: composeTask, g: toggleGraph, "/": focusSearch };

async function start() {
  /** @type {string[]} */
  const teams = await request("teams");
  const team = new URLSearchParams(location.search).get("team") ?? teams[0];
  if (!team) {
    byId("team").hidden = true;
    showConnection("idle", "There is no team yet. Run `clawteam team spawn-team NAME`, then reload.");
    return;
  }

  offerTeams(teams, team);
  follow(team);
}

/** Choosing another team loads the page anew. @param {string[]} teams @param {string} chosen */
function offerTeams(teams, chosen) {
  const menu = /** @type {HTMLSelectElement} */ (byId("team"));
  for (const name of new Set([...teams, chosen])) {
    menu.append(el("option", { selected: name === chosen }, name));
  }

  menu.addEventListener("change", () => {
    const parameters = new URLSearchParams(location.search);
    parameters.set("team", menu.value);
    location.search = parameters.toString();
  });
}

/** @param {string} team */
function follow(team) {
  const source = events(team);
  // The server says why it ends a stream just before the browser reports the end.
  let failure = "";

  source.addEventListener("message", (event) => {
    failure = "";
    setLatest(JSON.parse(event.data));
    drawHeader();
    for (const drawPanel of PANELS) drawPanel();
  });
  source.addEventListener("failure", (event) => {
    const error = JSON.parse(event.data);
    failure = `${capitalized(error.message)}.`;
  });
  source.addEventListener("error", async () => {
    // The browser tries again by itself unless it was refused, and then does not say why.
    if (source.readyState === EventSource.CLOSED) failure = await askWhyRefused(team);
    showConnection("offline", failure || "The board's server cannot be reached. This is the last that it sent.");
  });
}

/** @param {string} team */
async function askWhyRefused(team) {
  try {
    await request(`team/${team}`);
    return "";
  } catch (error) {
    return reasonOf(error);
  }
}

function drawHeader() {
  const { team, attention, stale } = latest();
  const badge = attention.length > 0 ? `(${attention.length}) ` : "";
  document.title = `${badge}${team.name} · clawteam`;
  byId("description").textContent = team.description;

  // These are of no use until the first overview has come.
  byId("overview").hidden = false;
  byId("new-message").removeAttribute("disabled");
  byId("new-task").removeAttribute("disabled");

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
  const isTyping = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (!shortcut || isTyping || hasModifier || !hasOverview()) return;

  event.preventDefault();
  shortcut();
}

byId("new-message").addEventListener("click", () => composeMessage());
byId("new-task").addEventListener("click", () => composeTask());
document.addEventListener("keydown", runShortcut);
start().catch((error) => showConnection("offline", reasonOf(error)));
