// How the person has chosen to look at the tasks: which picture, about which task, and through which filter.

/** @import { Task } from "../overview.js" */
import { workerOf } from "../overview.js";

/** The owner to filter by for the tasks that have none. No name has a space. */
export const NOBODY = "no one";

export const view = {
  showsGraph: false,
  /** The task that the graph is about, if any. */
  centre: "",
  // Each of these is empty to let every task through.
  words: "",
  owner: "",
  priority: "",
  status: "",
};

/** Fires `change` when the view has. */
export const viewChanges = new EventTarget();

/** @param {Partial<typeof view>} change */
export function changeView(change) {
  Object.assign(view, change);
  viewChanges.dispatchEvent(new Event("change"));
}

export function isFiltered() {
  return Boolean(view.words.trim() || view.owner || view.priority || view.status);
}

/** @param {Task} task */
export function passesFilter(task) {
  if (view.owner && view.owner !== (workerOf(task) || NOBODY)) return false;
  if (view.priority && view.priority !== task.priority) return false;
  if (view.status && view.status !== task.status) return false;
  return hasWords(task, view.words);
}

/** Whether each word starts its id, or is in its subject, details or owner. @param {Task} task @param {string} words */
export function hasWords(task, words) {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  if (wanted.length === 0) return true;

  const text = `${task.subject}\n${task.description}\n${workerOf(task)}`.toLowerCase();
  // A short number would start the ids of many tasks by chance.
  return wanted.every((word) => text.includes(word) || (word.length > 4 && task.id.startsWith(word)));
}
