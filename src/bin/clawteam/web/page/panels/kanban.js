// The tasks as a kanban: a column for each status. A long column shows its first tasks until more are asked for.

import { avatar, button, el, placeholder, redraw } from "../dom.js";
import { isCompleted, latest, STATUSES, tasksById, workerOf } from "../overview.js";
/** @import { Status, Task } from "../overview.js" */
import { showTask } from "../tasks/dialog.js";
import { count, label } from "../words.js";

const MORE_AT_ONCE = 100;
/** @type {Record<Status, number>} */
const mostShown = { blocked: 12, pending: 12, in_progress: 24, completed: 6 };

export function drawKanban() {
  const { team, taskSummary } = latest();
  redraw("tasks", ["kanban", taskSummary, STATUSES.map(shownTasks)], () => {
    if (taskSummary.total === 0) {
      const command = `clawteam task create ${team.name} "Write the routes"`;
      return placeholder("No tasks yet", "Add one with New task, or from a shell:", command);
    }

    const all = tasksById();
    const columns = STATUSES.map((status) => column(status, all));
    return el("div", "kanban", columns);
  });
}

/** @param {Status} status */
function shownTasks(status) {
  return latest().tasks[status].slice(0, mostShown[status]);
}

/** @param {Status} status @param {Map<string, Task>} all */
function column(status, all) {
  const total = latest().tasks[status].length;
  const cards = shownTasks(status).map((task) => card(task, all));
  const hidden = total - cards.length;
  return el(
    "section",
    { class: "column", "data-state": status, "aria-label": label(status) },
    el("h3", {}, el("span", "state", label(status)), el("span", "quiet", total)),
    cards,
    hidden > 0 && button({ class: "link", "data-key": status, click: () => showMore(status) }, `${hidden} more`),
  );
}

/** @param {Status} status */
function showMore(status) {
  mostShown[status] += MORE_AT_ONCE;
  drawKanban();
}

/** @param {Task} task @param {Map<string, Task>} all */
function card(task, all) {
  const worker = workerOf(task);
  const showsPriority = task.priority !== "medium" && !isCompleted(task);
  const facts = el(
    "span",
    "line quiet",
    el("code", {}, task.id),
    showsPriority && el("span", { class: "tag", "data-state": task.priority }, task.priority),
    worker && el("span", "owner", avatar(worker), el("span", "clip", worker)),
  );

  const blockers = describeBlockers(task, all);
  return button(
    { class: "task", "data-key": task.id, click: () => showTask(task.id) },
    el("span", "subject", task.subject),
    blockers && el("span", "clip quiet", `Waits for ${blockers}`),
    facts,
  );
}

/**
 * The subject of the one task that it waits for, or the number of several.
 * @param {Task} task
 * @param {Map<string, Task>} all
 */
function describeBlockers(task, all) {
  if (task.blockedBy.length > 1) return count(task.blockedBy.length, "task");

  const [id] = task.blockedBy;
  if (!id) return "";
  return all.get(id)?.subject ?? id;
}
