// The dialogs that create a task and show one.

/** @import { Child } from "../dom.js" */
/** @import { ValueOf } from "../form.js" */
/** @import { Task } from "../overview.js" */
import { teamRequest } from "../api.js";
import { button, el, prose } from "../dom.js";
import { choice, field, openDialog, select } from "../form.js";
import { isCompleted, latest, tasksById, workerOf } from "../overview.js";
import { briefTime, label } from "../words.js";

const PRIORITIES = ["urgent", "high", "medium", "low"];
const LONGEST_CHOICE = 80;
const MOST_LINKED_TASKS = 50;

export function composeTask() {
  const unfinished = [...tasksById().values()].filter((task) => !isCompleted(task));
  const blockers = unfinished.map((task) => choice(task.id, task.subject.slice(0, LONGEST_CHOICE)));
  const priorities = PRIORITIES.map((priority) => choice(priority, label(priority)));
  const body = [
    field("Subject", el("input", { name: "subject", required: true, autofocus: true, autocomplete: "off" })),
    field("Details", el("textarea", { name: "description", rows: 4 })),
    el("div", "pair", field("Owner", selectOwner()), field("Priority", select("priority", priorities, "medium"))),
    field("Waits for", select("blocker", [choice("", "Nothing"), ...blockers])),
  ];
  openDialog("New task", body, [{ name: "Create", run: createTask }]);
}

/** @param {ValueOf} value */
async function createTask(value) {
  const task = await teamRequest("tasks", {
    subject: value("subject"),
    description: value("description"),
    owner: value("owner"),
    priority: value("priority"),
    // The server passes over an empty id.
    blocked_by: [value("blocker")],
  });
  return `Created task ${task.id}.`;
}

/** @param {string} chosen It is offered even if it is no member's name. */
function selectOwner(chosen = "") {
  const names = new Set(latest().members.map((agent) => agent.name));
  if (chosen) names.add(chosen);

  const owners = [...names].map((name) => choice(name));
  return select("owner", [choice("", "Anyone"), ...owners], chosen);
}

/** @param {string} id */
export function showTask(id) {
  const task = tasksById().get(id);
  if (!task) return;

  /** @type {Child[]} */
  const body = [task.description && prose(task.description), taskFacts(task)];
  if (isCompleted(task)) {
    openDialog(task.subject, body);
    return;
  }

  body.push(field("Give it to", selectOwner(workerOf(task))));
  if (task.lockedBy) body.push(el("p", "quiet", `Giving it to another takes it from ${task.lockedBy}, who is told.`));
  openDialog(task.subject, body, [{ name: "Reassign", run: (value) => reassign(id, value("owner")) }]);
}

/** @param {string} id @param {string} owner */
async function reassign(id, owner) {
  const task = await teamRequest("owners", { task: id, owner });
  const warning = task.ownerHasExited ? `, which has exited. It waits until ${owner} is spawned again` : "";
  return `Task ${id} is now for ${owner || "anyone"}${warning}.`;
}

/** @param {Task} task */
function taskFacts(task) {
  const all = [...tasksById().values()];
  const blockers = all.filter((other) => task.blockedBy.includes(other.id));
  const blocked = all.filter((other) => task.blocks.includes(other.id) || other.blockedBy.includes(task.id));
  return el(
    "dl",
    {},
    fact("Status", el("span", { class: "state", "data-state": task.status }, label(task.status))),
    fact("Id", el("code", {}, task.id)),
    fact("Priority", label(task.priority)),
    fact(task.lockedBy ? "Held by" : "Owner", workerOf(task)),
    fact("Waits for", ...taskLinks(blockers)),
    fact("Blocks", ...taskLinks(blocked)),
    fact("Created", briefTime(task.createdAt)),
    fact("Started", briefTime(task.startedAt)),
  );
}

/** A row of a description list, or nothing if there is no value. @param {string} name @param {Child[]} values */
function fact(name, ...values) {
  return values[0] ? [el("dt", {}, name), el("dd", {}, values)] : [];
}

/** @param {Task[]} tasks */
function taskLinks(tasks) {
  const first = tasks.slice(0, MOST_LINKED_TASKS);
  return first.map((task) => button({ class: "link", click: () => showTask(task.id) }, task.subject));
}
