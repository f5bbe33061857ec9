// What the panels and dialogs of tasks have in common: a task's stage, and a list of tasks.

/** @import { Task } from "../overview.js" */
import { button, el } from "../dom.js";
import { workerOf } from "../overview.js";
import { label } from "../words.js";

export const PRIORITIES = ["urgent", "high", "medium", "low"];

const FIRST_LISTED = 8;

/** Its status, or a finer word where the lander has had a say. @param {Task} task */
export function stageOf(task) {
  const { landing, set_aside } = task.metadata;
  if (task.status === "blocked" && set_aside) return "set_aside";
  if (task.status === "in_progress" && !task.lockedBy && landing) return landing === "in_review" ? "review" : "landing";
  return task.status;
}

/** @param {Task} task */
export function stageLabel(task) {
  const stage = stageOf(task);
  return el("span", { class: "state", "data-state": stage }, stage === "review" ? "In review" : label(stage));
}

/** Whether any commit is on record for it. @param {Task} task */
export function hasDiff(task) {
  return Boolean(task.metadata.clawteam_attempts?.length);
}

/** All that a row or a node shows of a task, to tell when it has to be drawn again. @param {Task} task */
export function outline(task) {
  return [task.id, task.subject, stageOf(task), workerOf(task)];
}

/**
 * A row for each of the first tasks, and a button that says how many more there are and shows them.
 * @param {Task[]} tasks
 * @param {(id: string) => void} open
 * @param {{ isWhole: boolean }} extent The caller keeps this, so that a list which is drawn anew stays open.
 */
export function taskList(tasks, open, extent) {
  /** @param {Task} task */
  const row = (task) =>
    button(
      { class: "task-row", "data-key": `row-${task.id}`, click: () => open(task.id) },
      stageLabel(task),
      el("span", "subject", task.subject),
      el("span", "quiet", workerOf(task)),
    );

  const shown = extent.isWhole ? tasks : tasks.slice(0, FIRST_LISTED);
  const list = el("div", "task-list", shown.map(row));
  if (shown.length === tasks.length) return list;

  const more = button({ class: "link" }, `${(tasks.length - shown.length).toLocaleString("en")} more`);
  more.addEventListener("click", () => {
    extent.isWhole = true;
    const rest = tasks.slice(shown.length).map(row);
    more.replaceWith(...rest);
    rest[0]?.focus();
  });
  list.append(more);
  return list;
}
