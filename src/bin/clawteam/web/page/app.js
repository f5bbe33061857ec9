/** @import { Board } from "./api.js" */
import { ask, events, reasonOf, STATUSES } from "./api.js";
import { drawAttention } from "./attention.js";
import { composeMessage, composeTask } from "./dialogs.js";
import { byId, el, label, redraw, sentence, when } from "./dom.js";
import { drawGraph } from "./graph.js";
import { drawKanban } from "./kanban.js";
import { drawMap } from "./map.js";
import { drawTimeline } from "./timeline.js";

/** @type {Board | undefined} */
let board;
let showsGraph = false;

/** The latest board, for handlers that outlive the one they were drawn from. */
function current() {
  if (!board) throw new Error("no board has come yet");
  return board;
}

function draw() {
  if (!board) return;
  const { team, attention, stale } = board;
  document.title = `${attention.length ? `(${attention.length}) ` : ""}${team.name} · clawteam`;
  byId("description").textContent = team.description;
  byId("board").hidden = false;
  for (const id of ["new-message", "new-task"]) byId(id).removeAttribute("disabled");
  if (stale) {
    const age = stale.asOf ? `This is the board as of ${when(stale.asOf)}.` : "This host has yet to see the board.";
    showLink("stale", `${sentence(stale.reason)}. ${age}`);
  } else showLink("live");
  drawAttention(current);
  drawMap(current);
  drawProgress(board);
  (showsGraph ? drawGraph : drawKanban)(current);
  drawTimeline(current);
}

/** @param {Board} board */
function drawProgress({ taskSummary: counts, cost, team }) {
  redraw("progress", [counts, cost, team], () => {
    const shares = STATUSES.toReversed().map((status) => {
      const share = el("span", { "data-state": status });
      share.style.flexGrow = String(counts[status]);
      return counts[status] > 0 && share;
    });
    const dollars = (/** @type {number} */ cents) => `$${(cents / 100).toFixed(2)}`;
    const budget = team.budgetCents > 0 ? ` of ${dollars(team.budgetCents)}` : "";
    const spent = cost.totalCostCents > 0 || budget ? ` · ${dollars(cost.totalCostCents)}${budget} spent` : "";
    const summary = el("span", "quiet", `${counts.completed} of ${counts.total} done${spent}`);
    return counts.total > 0 && [el("div", { class: "bar", "aria-hidden": "true" }, shares), summary];
  });
}

/** @param {"live" | "stale" | "offline" | "idle"} state @param {string} warning */
function showLink(state, warning = "") {
  const [link, banner] = [byId("link"), byId("banner")];
  document.body.dataset.link = link.dataset.state = state;
  if (link.textContent !== label(state)) link.textContent = label(state);
  if (banner.textContent !== warning) banner.textContent = warning;
  banner.hidden = !warning;
}

/** @param {string} team */
function follow(team) {
  const source = events(team);
  let failure = "";
  source.addEventListener("message", (event) => {
    board = JSON.parse(event.data);
    failure = "";
    draw();
  });
  source.addEventListener("failure", (event) => {
    failure = `${sentence(JSON.parse(event.data).message)}.`;
  });
  source.addEventListener("error", async () => {
    // The browser tries again by itself unless it was refused, and then does not say why.
    if (source.readyState === EventSource.CLOSED) failure = await ask(`team/${team}`).then(() => "", reasonOf);
    showLink("offline", failure || "The board's server cannot be reached. This is the last that it sent.");
  });
}

/** @param {boolean} graph */
function showGraph(graph) {
  showsGraph = graph;
  byId("show-graph").ariaPressed = String(graph);
  byId("show-kanban").ariaPressed = String(!graph);
  draw();
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  m: () => composeMessage(current()),
  n: () => composeTask(current()),
  g: () => showGraph(!showsGraph),
  "/": () => byId("search").focus(),
};

/** @param {KeyboardEvent} event */
function useShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  const shortcut = SHORTCUTS[event.key.toLowerCase()];
  if (!board || !shortcut || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
}

async function start() {
  const parameters = new URLSearchParams(location.search);
  /** @type {string[]} */
  const teams = await ask("teams");
  const [team, choice] = [parameters.get("team") ?? teams[0], /** @type {HTMLSelectElement} */ (byId("team"))];
  choice.hidden = !team;
  if (!team) return showLink("idle", "There is no team yet. Run `clawteam team spawn-team NAME`, then reload.");
  choice.append(...[...new Set([...teams, team])].map((name) => el("option", { selected: name === team }, name)));
  choice.addEventListener("change", () => {
    parameters.set("team", choice.value);
    location.search = parameters.toString();
  });
  follow(team);
}

byId("new-message").addEventListener("click", () => composeMessage(current()));
byId("new-task").addEventListener("click", () => composeTask(current()));
byId("show-kanban").addEventListener("click", () => showGraph(false));
byId("show-graph").addEventListener("click", () => showGraph(true));
byId("search").addEventListener("input", () => drawTimeline(current));
document.addEventListener("keydown", useShortcut);
start().catch((error) => showLink("offline", reasonOf(error)));
