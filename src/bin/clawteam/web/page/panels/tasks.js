// The panel "Tasks": the team's progress, over the tasks as a kanban or as a graph.

/** @import { Overview } from "../overview.js" */
import { byId, el, redraw } from "../dom.js";
import { latest, STATUSES } from "../overview.js";
import { drawGraph } from "./graph.js";
import { drawKanban } from "./kanban.js";

let showsGraph = false;

export function drawTasks() {
  const overview = latest();
  redraw("progress", [overview.taskSummary, overview.cost], () => {
    if (overview.taskSummary.total === 0) return overview.cost.spent ? [el("span", "quiet", overview.cost.spent)] : [];
    return [progressBar(overview), el("span", "quiet", progressText(overview))];
  });

  if (showsGraph) {
    drawGraph();
  } else {
    drawKanban();
  }
}

export function toggleGraph() {
  showGraph(!showsGraph);
}

/** @param {boolean} isWanted */
function showGraph(isWanted) {
  showsGraph = isWanted;
  byId("show-graph").ariaPressed = String(isWanted);
  byId("show-kanban").ariaPressed = String(!isWanted);
  drawTasks();
}

/** It fills from the left, so what is completed comes first. @param {Overview} overview */
function progressBar({ taskSummary }) {
  const bar = el("div", { class: "bar", "aria-hidden": "true" });
  for (const status of STATUSES.toReversed()) {
    if (taskSummary[status] === 0) continue;
    const share = el("span", { "data-state": status });
    share.style.flexGrow = String(taskSummary[status]);
    bar.append(share);
  }
  return bar;
}

/** @param {Overview} overview */
function progressText({ taskSummary, cost }) {
  const done = `${taskSummary.completed} of ${taskSummary.total} done`;
  return cost.spent ? `${done} · spent ${cost.spent}` : done;
}

byId("show-kanban").addEventListener("click", () => showGraph(false));
byId("show-graph").addEventListener("click", () => showGraph(true));
