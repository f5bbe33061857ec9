/** @import { Attention, Board, Task } from "./api.js" */
/** @import { Child } from "./dom.js" */
import { ask, reasonOf, tasksById } from "./api.js";
import { button, byId, el, label, sentence, toast, when } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/**
 * A button that sends the form. It gives the words to show once that has worked.
 * @typedef {{ name: string, run: (field: (name: string) => string) => Promise<string> }} Action
 */

/** @param {string} title @param {(Child | Child[])[]} body @param {Action[]} actions The main one first. */
function open(title, body, actions = []) {
  const problem = el("p", { class: "problem", role: "alert" });
  const buttons = actions.map(({ name }, at) => el("button", { value: at, class: at === 0 && "primary" }, name));
  const close = button({ click: () => dialog.close() }, "Close");
  const form = el(
    "form",
    {},
    el("h2", { id: "dialog-title" }, title),
    ...body,
    problem,
    el("footer", {}, buttons, close),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    const [data, action] = [new FormData(form), actions[Number(event.submitter?.getAttribute("value") ?? 0)]];
    try {
      toast((await action?.run((name) => String(data.get(name) ?? ""))) ?? "");
      if (form.isConnected) dialog.close();
    } catch (error) {
      problem.textContent = sentence(reasonOf(error));
    }
    form.ariaBusy = "false";
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  dialog.replaceChildren(form);
  dialog.close();
  dialog.showModal();
}

/** @param {string} name @param {HTMLElement} control */
function field(name, control) {
  control.ariaLabel = name;
  return el("label", {}, el("span", {}, name), control);
}

/** @param {string} name @param {[value: string, shown: string][]} options @param {string} chosen */
function select(name, options, chosen = "") {
  const option = (/** @type {[string, string]} */ [value, shown]) =>
    el("option", { value, selected: value === chosen }, shown);
  return el("select", { name }, options.map(option));
}

/** @param {Board} board @param {string} chosen */
function owners(board, chosen = "") {
  const names = new Set([...board.members.map((agent) => agent.name), chosen].filter(Boolean));
  return select("owner", [["", "Anyone"], ...pairs([...names], String)], chosen);
}

/** @param {string[]} values @param {(value: string) => string} show @returns {[string, string][]} */
function pairs(values, show) {
  return values.map((value) => [value, show(value)]);
}

/** @param {Board} board @param {string} [to] */
export function composeMessage(board, to) {
  const inboxes = board.members.map((agent) => agent.inboxName);
  /** @type {Action["run"]} */
  const run = async (value) => {
    const sent = await ask(`team/${board.team.name}/messages`, { to: value("to") || null, content: value("content") });
    if (sent.length === 0) throw new Error("The team has no other members.");
    return sent.some((/** @type {{ queued: boolean }} */ each) => each.queued)
      ? "On its way to another host."
      : "Sent.";
  };
  const body = [
    field("To", select("to", [...pairs(inboxes, String), ["", "Everyone"]], to ?? inboxes[0])),
    field("Text", el("textarea", { name: "content", rows: 6, required: true, autofocus: true })),
  ];
  open("New message", body, [{ name: "Send", run }]);
}

/** @param {Board} board */
export function composeTask(board) {
  const all = tasksById(board);
  const unfinished = [...all.values()].filter((task) => task.status !== "completed").map((task) => task.id);
  const blockers = pairs(unfinished, (id) => all.get(id)?.subject.slice(0, 80) ?? id);
  /** @type {Action["run"]} */
  const run = async (value) => {
    const fields = ["subject", "description", "owner", "priority"].map((name) => [name, value(name)]);
    const task = { ...Object.fromEntries(fields), blocked_by: [value("blocker")] };
    return `Created task ${(await ask(`team/${board.team.name}/tasks`, task)).id}.`;
  };
  const priority = select("priority", pairs(["urgent", "high", "medium", "low"], label), "medium");
  const body = [
    field("Subject", el("input", { name: "subject", required: true, autofocus: true, autocomplete: "off" })),
    field("Details", el("textarea", { name: "description", rows: 4 })),
    el("div", "pair", field("Owner", owners(board)), field("Priority", priority)),
    field("Waits for", select("blocker", [["", "Nothing"], ...blockers])),
  ];
  open("New task", body, [{ name: "Create", run }]);
}

/** @param {() => Board} current @param {string} id */
export function showTask(current, id) {
  const [board, all] = [current(), tasksById(current())];
  const task = all.get(id);
  if (!task) return;
  const links = (/** @type {Task[]} */ tasks) =>
    tasks
      .slice(0, 50)
      .map((other) => button({ class: "link", click: () => showTask(current, other.id) }, other.subject));
  const others = [...all.values()];
  /** @type {[string, Child[]][]} */
  const facts = [
    ["Status", [el("span", { class: "state", "data-state": task.status }, label(task.status))]],
    ["Id", [el("code", {}, task.id)]],
    ["Priority", [label(task.priority)]],
    [task.lockedBy ? "Held by" : "Owner", [task.lockedBy || task.owner]],
    ["Waits for", links(others.filter((other) => task.blockedBy.includes(other.id)))],
    ["Blocks", links(others.filter((other) => task.blocks.includes(other.id) || other.blockedBy.includes(id)))],
    ["Created", [when(task.createdAt)]],
    ["Started", [when(task.startedAt)]],
  ];
  const rows = facts
    .filter(([, [first]]) => first)
    .flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  /** @type {Action["run"]} */
  const run = async (value) => {
    await ask(`team/${board.team.name}/owners`, { task: id, owner: value("owner") });
    return `Task ${id} is now for ${value("owner") || "anyone"}.`;
  };
  const body = [task.description && prose(task.description), el("dl", {}, rows)];
  if (task.status === "completed") return open(task.subject, body);
  const warning =
    task.lockedBy && el("p", "quiet", `Giving it to another takes it from ${task.lockedBy}, who is told.`);
  const choice = field("Give it to", owners(board, task.lockedBy || task.owner));
  open(task.subject, [...body, choice, warning], [{ name: "Reassign", run }]);
}

/** @param {Board} board @param {Attention} item */
export function reviewRequest(board, item) {
  const request = board.requests.find((each) => each.requestId === item.requestId);
  /** @param {boolean} approved @returns {Action["run"]} */
  const decide = (approved) => async (value) => {
    await ask(`team/${board.team.name}/answers`, { request: item.requestId, approved, feedback: value("feedback") });
    return approved ? "Approved." : "Rejected.";
  };
  const text = request?.plan ?? item.detail;
  const body = [
    text && prose(text),
    request?.isAbridged && el("p", "problem", "This is only the start. `clawteam inbox log` has all of it."),
    field(item.kind === "plan" ? "Feedback" : "Reason, if you reject", el("textarea", { name: "feedback", rows: 2 })),
  ];
  open(item.title, body, [
    { name: "Approve", run: decide(true) },
    { name: "Reject", run: decide(false) },
  ]);
}

/** @param {Attention} item */
export function showAttention({ title, detail, command, host }) {
  const run = () => navigator.clipboard.writeText(command).then(() => "Copied.");
  const body = [
    detail && prose(detail),
    el("p", "quiet", host ? `On host ${host}, run:` : "Run:"),
    el("code", "block", command),
  ];
  open(title, body, navigator.clipboard ? [{ name: "Copy command", run }] : []);
}

/** @param {string} title @param {string} text @param {string} note */
export function showText(title, text, note) {
  open(title, [prose(text), note && el("p", "quiet", note)]);
}

/** @param {string} text */
function prose(text) {
  return el("pre", {}, text);
}
