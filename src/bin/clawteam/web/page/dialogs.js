// What a click opens: each function fills the dialog, and says what its buttons ask of the server.

/** @import { Child } from "./dom.js" */
/** @import { ValueOf } from "./form.js" */
/** @import { Attention, Task } from "./overview.js" */
import { teamRequest } from "./api.js";
import { button, el } from "./dom.js";
import { choice, field, openDialog, select } from "./form.js";
import { isCompleted, latest, tasksById, workerOf } from "./overview.js";
import { ABRIDGED_NOTE, briefTime, label } from "./words.js";

const PRIORITIES = ["urgent", "high", "medium", "low"];
const LONGEST_CHOICE = 80;
const MOST_LINKED_TASKS = 50;

/** @param {string} [to] An inbox; by default the first member's. */
export function composeMessage(to) {
  const inboxes = latest().members.map((agent) => agent.inboxName);
  const recipients = [...inboxes.map((inbox) => choice(inbox)), choice("", "Everyone")];
  const body = [
    field("To", select("to", recipients, to ?? inboxes[0])),
    field("Text", el("textarea", { name: "content", rows: 6, required: true, autofocus: true })),
  ];
  openDialog("New message", body, [{ name: "Send", run: sendMessage }]);
}

/** @param {ValueOf} value */
async function sendMessage(value) {
  /** @type {{ queued: boolean }[]} */
  const copies = await teamRequest("messages", { to: value("to") || null, content: value("content") });
  if (copies.length === 0) throw new Error("The team has no other members.");
  return copies.some((copy) => copy.queued) ? "On its way to another host." : "Sent.";
}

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

/** For a plan or a join request. @param {Attention} item */
export function reviewRequest(item) {
  const message = latest().requests.find((request) => request.requestId === item.requestId);
  const text = message?.plan ?? item.detail;
  const feedbackName = item.kind === "plan" ? "Feedback" : "Reason, if you reject";
  const body = [
    text && prose(text),
    message?.isAbridged && el("p", "problem", ABRIDGED_NOTE),
    field(feedbackName, el("textarea", { name: "feedback", rows: 2 })),
  ];
  openDialog(item.title, body, [
    { name: "Approve", run: (value) => answer(item, true, value("feedback")) },
    { name: "Reject", run: (value) => answer(item, false, value("feedback")) },
  ]);
}

/** @param {Attention} item @param {boolean} approved @param {string} feedback */
async function answer(item, approved, feedback) {
  await teamRequest("answers", { request: item.requestId, approved, feedback });
  return approved ? "Approved." : "Rejected.";
}

/** For what takes a command in a shell. @param {Attention} item */
export function showAttention({ title, detail, command, host }) {
  const body = [
    detail && prose(detail),
    el("p", "quiet", host ? `On host ${host}, run:` : "Run:"),
    el("code", "block", command),
  ];
  const copy = async () => {
    await navigator.clipboard.writeText(command);
    return "Copied.";
  };
  // Over plain HTTP, a browser gives only localhost a clipboard.
  openDialog(title, body, navigator.clipboard ? [{ name: "Copy command", run: copy }] : []);
}

/** @param {string} title @param {string} text @param {boolean} isAbridged */
export function showMessage(title, text, isAbridged) {
  openDialog(title, [prose(text), isAbridged && el("p", "quiet", ABRIDGED_NOTE)]);
}

/** @param {string} text */
function prose(text) {
  return el("pre", {}, text);
}
