// The dialogs that create a task and edit one.

/** @import { ValueOf } from "../form.js" */
/** @import { Task } from "../overview.js" */
import { teamRequest } from "../api.js";
import { button, el } from "../dom.js";
import { choice, field, openDialog, select } from "../form.js";
import { latest, workerOf } from "../overview.js";
import { label } from "../words.js";
import { taskWithId } from "./links.js";
import { PRIORITIES, stageOf } from "./parts.js";
import { pickTasks } from "./picker.js";

/** What the form has a field for, under the task's own names. */
const FIELDS = /** @type {const} */ (["subject", "description", "priority"]);

/** @param {Pick<Task, "subject" | "description" | "priority">} task */
function makeControls({ subject, description, priority }) {
  const priorities = PRIORITIES.map((one) => choice(one, label(one)));
  return {
    subject: el("input", { name: "subject", value: subject, required: true, autofocus: true, autocomplete: "off" }),
    description: el("textarea", { name: "description", rows: 5 }, description),
    priority: select("priority", priorities, priority),
  };
}

/** @param {string} chosen It is offered even if it is no member's name. */
export function selectOwner(chosen = "") {
  const names = new Set(latest().members.map((agent) => agent.name));
  if (chosen) names.add(chosen);

  const owners = [...names].map((name) => choice(name));
  return select("owner", [choice("", "Anyone"), ...owners], chosen);
}

export function composeTask() {
  const controls = makeControls({ subject: "", description: "", priority: "medium" });
  const blockers = pickTasks([]);
  const body = [
    field("Subject", controls.subject),
    field("Details", controls.description),
    el("div", "pair", field("Owner", selectOwner()), field("Priority", controls.priority)),
    blockers.element,
  ];

  /** @param {ValueOf} value */
  const run = async (value) => {
    const fields = Object.fromEntries(FIELDS.map((name) => [name, value(name)]));
    const task = await teamRequest("tasks", { ...fields, owner: value("owner"), blocked_by: blockers.chosen() });
    return `Created task ${task.id}.`;
  };
  openDialog("New task", body, [{ name: "Create", run }]);
}

/**
 * Only what the person has changed is sent. If the task changes meanwhile, the dialog says how, and saving is refused
 * until the person has taken that in.
 * @param {string} id
 */
export function editTask(id) {
  const opened = taskWithId(id);
  if (!opened) return;

  let base = opened;
  const controls = makeControls(base);
  const blockers = pickTasks(base.blockedBy, id);
  const notice = el("div", { class: "task-notice", role: "status" });

  // A control tidies line breaks, so what it holds is compared with what it would hold untouched.
  const editedFields = () => FIELDS.filter((name) => controls[name].value !== makeControls(base)[name].value);
  const added = () => blockers.chosen().filter((other) => !base.blockedBy.includes(other));
  const removed = () => base.blockedBy.filter((other) => !blockers.chosen().includes(other));

  /** @param {Task} newer */
  const rebase = (newer) => {
    const edited = editedFields();
    for (const name of FIELDS) {
      if (!edited.includes(name)) controls[name].value = newer[name];
    }
    const dropped = removed();
    blockers.choose([...newer.blockedBy.filter((other) => !dropped.includes(other)), ...added()]);
    base = newer;
    notice.replaceChildren();
    controls.subject.focus();
  };

  let lastNoticed = base.updatedAt;
  const onOverview = () => {
    const task = taskWithId(id);
    if (!task) return notice.replaceChildren("This task has been deleted or archived.");
    if (task.updatedAt === lastNoticed) return;

    lastNoticed = task.updatedAt;
    const accept = button({ click: () => rebase(task) }, "Keep my changes on top");
    notice.replaceChildren(el("p", {}, `This task has changed meanwhile. ${describeChanges(base, task)}`), accept);
  };

  const run = async () => {
    const fields = Object.fromEntries(editedFields().map((name) => [name, controls[name].value]));
    const edit = { ...fields, add_blocked_by: added(), remove_blocked_by: removed(), seen: base.updatedAt };
    await teamRequest(`tasks/${encodeURIComponent(id)}/edit`, edit);
    return `Saved task ${id}.`;
  };

  const body = [
    notice,
    field("Subject", controls.subject),
    field("Details", controls.description),
    field("Priority", controls.priority),
    blockers.element,
  ];
  openDialog(`Edit task ${id}`, body, [{ name: "Save", run }], { onOverview });
}

/** @param {Task} before @param {Task} after */
function describeChanges(before, after) {
  const sentences = [
    before.subject !== after.subject && `Its subject is “${after.subject}”.`,
    before.description !== after.description && `Its details are “${after.description}”.`,
    before.priority !== after.priority && `Its priority is ${after.priority}.`,
    stageOf(before) !== stageOf(after) && `Its status is “${label(stageOf(after))}”.`,
    workerOf(before) !== workerOf(after) && `It is for ${workerOf(after) || "anyone"}.`,
    String(before.blockedBy) !== String(after.blockedBy) && "It waits for other tasks than before.",
  ];
  return sentences.filter(Boolean).join(" ");
}
