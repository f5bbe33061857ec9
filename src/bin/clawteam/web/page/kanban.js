/** @import { Board, Status, Task } from "./api.js" */
import { STATUSES, tasksById } from "./api.js";
import { showTask } from "./dialogs.js";
import { avatar, button, count, el, empty, label, redraw } from "./dom.js";

const MORE_AT_ONCE = 100;
/** @type {Record<Status, number>} */
const shown = { blocked: 12, pending: 12, in_progress: 24, completed: 6 };

/** @param {() => Board} current */
export function drawKanban(current) {
  const board = current();
  const visible = STATUSES.map((status) => board.tasks[status].slice(0, shown[status]));
  redraw("tasks", ["kanban", board.taskSummary, visible], () => {
    if (board.taskSummary.total === 0) {
      const command = `clawteam task create ${board.team.name} "Write the routes"`;
      return empty("No tasks yet", "Add one with New task, or from a shell:", command);
    }
    const all = tasksById(board);
    const columns = STATUSES.map((status) => column(status, all, current));
    return el("div", "kanban", columns);
  });
}

/** @param {Status} status @param {Map<string, Task>} all @param {() => Board} current */
function column(status, all, current) {
  const tasks = current().tasks[status];
  const hidden = tasks.length - shown[status];
  const showMore = () => {
    shown[status] += MORE_AT_ONCE;
    drawKanban(current);
  };
  return el(
    "section",
    { class: "column", "data-state": status, "aria-label": label(status) },
    el("h3", {}, el("span", "state", label(status)), el("span", "quiet", tasks.length)),
    tasks.slice(0, shown[status]).map((task) => card(task, all, current)),
    hidden > 0 && button({ class: "link", "data-key": status, click: showMore }, `${hidden} more`),
  );
}

/** @param {Task} task @param {Map<string, Task>} all @param {() => Board} current */
function card(task, all, current) {
  const [first, ...others] = task.blockedBy;
  const blocker =
    others.length > 0 ? count(task.blockedBy.length, "task") : first && (all.get(first)?.subject ?? first);
  const agent = task.lockedBy || task.owner;
  const isNotable = task.priority !== "medium" && task.status !== "completed";
  return button(
    { class: "task", "data-key": task.id, click: () => showTask(current, task.id) },
    el("span", "subject", task.subject),
    blocker && el("span", "clip quiet", `Waits for ${blocker}`),
    el(
      "span",
      "line quiet",
      el("code", {}, task.id),
      isNotable && el("span", { class: "tag", "data-state": task.priority }, task.priority),
      agent && el("span", "owner", avatar(agent), el("span", "clip", agent)),
    ),
  );
}
