// The tasks as a kanban: a column for each status. A long column shows its first tasks until more are asked for.

import { avatar, button, el, placeholder, redraw } from "../dom.js";
import { isCompleted, latest, STATUSES, workerOf } from "../overview.js";
/** @import { Status, Task } from "../overview.js" */
import { showTask } from "../tasks/dialog.js";
import { taskWithId } from "../tasks/links.js";
import { stageLabel, stageOf } from "../tasks/parts.js";
import { isFiltered, passesFilter, view } from "../tasks/view.js";
import { count, label } from "../words.js";

const MORE_AT_ONCE = 100;
/** @type {Record<Status, number>} */
const mostShown = { blocked: 12, pending: 12, in_progress: 24, completed: 6 };

export function drawKanban() {
  const { team, tasks, taskSummary } = latest();
  const statuses = STATUSES.filter((status) => !view.status || status === view.status);
  const columns = statuses.map((status) => {
    const matches = tasks[status].filter(passesFilter);
    const shown = matches.slice(0, mostShown[status]);
    return { status, total: matches.length, shown, blockers: shown.map(describeBlockers) };
  });

  redraw("tasks", ["kanban", taskSummary.total, columns], () => {
    if (taskSummary.total === 0) {
      const command = `clawteam task create ${team.name} "Write the routes"`;
      return placeholder("No tasks yet", "Add one with New task, or from a shell:", command);
    }
    if (isFiltered() && columns.every(({ total }) => total === 0)) {
      return placeholder("No task matches", "Try other words, or clear the filters.");
    }
    return el("div", "kanban", columns.map(column));
  });
}

/** @param {{ status: Status, total: number, shown: Task[] }} content */
function column({ status, total, shown }) {
  const hidden = total - shown.length;
  return el(
    "section",
    { class: "column", "data-state": status, "aria-label": label(status) },
    el("h3", {}, el("span", "state", label(status)), el("span", "quiet", total)),
    shown.map(card),
    hidden > 0 && button({ class: "link", "data-key": status, click: () => showMore(status) }, `${hidden} more`),
  );
}

/** @param {Status} status */
function showMore(status) {
  mostShown[status] += MORE_AT_ONCE;
  drawKanban();
}

/** @param {Task} task */
function card(task) {
  const worker = workerOf(task);
  const showsPriority = task.priority !== "medium" && !isCompleted(task);
  const facts = el(
    "span",
    "line quiet",
    el("code", {}, task.id),
    showsPriority && el("span", { class: "tag", "data-state": task.priority }, task.priority),
    worker && el("span", "owner", avatar(worker), el("span", "clip", worker)),
  );

  const blockers = describeBlockers(task);
  return button(
    { class: "task", "data-key": task.id, click: () => showTask(task.id) },
    el("span", "subject", task.subject),
    blockers && el("span", "clip quiet", `Waits for ${blockers}`),
    stageOf(task) !== task.status && stageLabel(task),
    facts,
  );
}

/**
 * The subject of the one task that it waits for, or the number of several.
 * @param {Task} task
 */
function describeBlockers(task) {
  if (task.blockedBy.length > 1) return count(task.blockedBy.length, "task");

  const [id] = task.blockedBy;
  if (!id) return "";
  return taskWithId(id)?.subject ?? id;
}
