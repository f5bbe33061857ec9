// Which tasks depend on which, and what holds a task up.

/** @import { Overview, Task } from "../overview.js" */
import { isCompleted, latest, tasksById } from "../overview.js";

/**
 * @typedef {object} Links
 * @property {Map<string, Task>} all
 * @property {Map<string, Set<Task>>} prerequisites For each task that has any, finished or not.
 * @property {Map<string, Set<Task>>} dependents
 */

/** @type {WeakMap<Overview, Links>} */
const linksByOverview = new WeakMap();

/** Those of the latest overview. */
export function links() {
  const found = linksByOverview.get(latest()) ?? findLinks();
  linksByOverview.set(latest(), found);
  return found;
}

/** @returns {Links} */
function findLinks() {
  const all = tasksById();
  const prerequisites = new Map();
  const dependents = new Map();

  /** @param {Task | undefined} earlier @param {Task | undefined} later */
  function link(earlier, later) {
    if (!earlier || !later || earlier === later) return;
    prerequisites.set(later.id, (prerequisites.get(later.id) ?? new Set()).add(earlier));
    dependents.set(earlier.id, (dependents.get(earlier.id) ?? new Set()).add(later));
  }

  // A link may be written on either of its tasks.
  for (const task of all.values()) {
    for (const id of task.blockedBy) link(all.get(id), task);
    for (const id of task.blocks) link(task, all.get(id));
  }
  return { all, prerequisites, dependents };
}

/** @param {string} id */
export function taskWithId(id) {
  return links().all.get(id);
}

/** @param {Task} task */
export function prerequisitesOf(task) {
  return [...(links().prerequisites.get(task.id) ?? [])];
}

/** @param {Task} task */
export function dependentsOf(task) {
  return [...(links().dependents.get(task.id) ?? [])];
}

/** Every unfinished task that has to be done before this one, the nearest first. @param {Task} task */
export function chainBefore(task) {
  const chain = new Set([task]);
  // A loop over a set also visits what is added meanwhile.
  for (const later of chain) {
    for (const earlier of prerequisitesOf(later)) {
      if (!isCompleted(earlier)) chain.add(earlier);
    }
  }
  chain.delete(task);
  return [...chain];
}

/** Those of a chain that wait for no other task, and so hold up the rest. @param {Task[]} chain */
export function startsOf(chain) {
  return chain.filter((task) => prerequisitesOf(task).every(isCompleted));
}
