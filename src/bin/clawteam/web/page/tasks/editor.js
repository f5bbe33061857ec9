// The dialogs that create a task and edit one.

/** @import { ValueOf } from "../form.js" */
/** @import { Task } from "../overview.js" */
import { teamRequest } from "../api.js";
import { button, el } from "../dom.js";
import { dropDraft } from "../drafts.js";
import { choice, field, openDialog, select } from "../form.js";
import { latest, workerOf } from "../overview.js";
import { label } from "../words.js";
import { taskWithId } from "./links.js";
import { PRIORITIES, stageOf } from "./parts.js";
import { pickTasks } from "./picker.js";

/** What the form has a field for, under the task's own names. */
const FIELDS = /** @type {const} */ (["subject", "description", "priority"]);

/** What a new task that was left unsaved is to wait for. @type {string[]} */
let unsavedBlockers = [];

/**
 * For each edit that was left unsaved, the task that it began from. It goes on from that, so that it cannot overwrite
 * a later change unnoticed.
 * @type {Map<string, { base: Task, blockers: string[] }>}
 */
const unsavedEdits = new Map();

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
  const blockers = pickTasks(unsavedBlockers.filter(taskWithId));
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
    blockers.choose([]);
    unsavedBlockers = [];
    return `Created task ${task.id}.`;
  };
  const onClose = () => {
    unsavedBlockers = blockers.chosen();
  };
  openDialog("New task", body, [{ name: "Create", run }], { onClose });
}

/**
 * Only what the person has changed is sent. If the task changes meanwhile, the dialog says how, and saving is refused
 * until the person has taken that in.
 * @param {string} id
 */
export function editTask(id) {
  const opened = taskWithId(id);
  if (!opened) return;

  const title = `Edit task ${id}`;
  const unsaved = unsavedEdits.get(id);
  let base = unsaved?.base ?? opened;
  let isSaved = false;
  const controls = makeControls(base);
  const blockers = pickTasks(unsaved?.blockers ?? base.blockedBy, id);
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
    isSaved = true;
    unsavedEdits.delete(id);
    return `Saved task ${id}.`;
  };

  const onClose = () => {
    const hasChanges = editedFields().length + added().length + removed().length > 0;
    if (hasChanges && !isSaved) {
      unsavedEdits.set(id, { base, blockers: blockers.chosen() });
    } else {
      unsavedEdits.delete(id);
      dropDraft(title);
    }
  };

  const body = [
    notice,
    field("Subject", controls.subject),
    field("Details", controls.description),
    field("Priority", controls.priority),
    blockers.element,
  ];
  openDialog(title, body, [{ name: "Save", run }], { onOverview, onClose });
  onOverview();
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
