// The panel "Tasks": the team's progress, what is landing, and the tasks as a kanban or as a graph.

/** @import { Overview } from "../overview.js" */
import { byId, el, redraw } from "../dom.js";
import { latest, STATUSES } from "../overview.js";
import { drawLanding } from "../tasks/landing.js";
import { drawToolbar, toolbar } from "../tasks/toolbar.js";
import { changeView, view, viewChanges } from "../tasks/view.js";
import { drawGraph } from "./graph.js";
import { drawKanban } from "./kanban.js";

export function drawTasks() {
  const overview = latest();
  redraw("progress", [overview.taskSummary, overview.cost], () => {
    if (overview.taskSummary.total === 0) return overview.cost.spent ? [el("span", "quiet", overview.cost.spent)] : [];
    return [progressBar(overview), el("span", "quiet", progressText(overview))];
  });

  drawLanding();
  drawToolbar();

  byId("show-graph").ariaPressed = String(view.showsGraph);
  byId("show-kanban").ariaPressed = String(!view.showsGraph);
  if (view.showsGraph) {
    drawGraph();
  } else {
    drawKanban();
  }
}

export function toggleGraph() {
  changeView({ showsGraph: !view.showsGraph });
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

byId("tasks").before(el("div", { id: "landing" }), toolbar);
viewChanges.addEventListener("change", drawTasks);
byId("show-kanban").addEventListener("click", () => changeView({ showsGraph: false }));
byId("show-graph").addEventListener("click", () => changeView({ showsGraph: true }));
