// The dialog that shows a task's diff, and approves it or sends it back.
//
// Both name the version of the task that the diff was read from, so nothing is approved that was not shown.

/** @import { Action } from "../form.js" */
/** @import { Task } from "../overview.js" */
/** @import { Comments, Diff } from "./diff.js" */
import { reasonOf, teamRequest } from "../api.js";
import { button, el, prose } from "../dom.js";
import { field, openDialog } from "../form.js";
import { workerOf } from "../overview.js";
import { capitalized } from "../words.js";
import { drawDiff } from "./diff.js";
import { taskWithId } from "./links.js";
import { stageLabel, stageOf } from "./parts.js";

/**
 * What has been written on each task's lines, and on which commit's. It outlasts the dialog.
 * @type {Map<string, { commit: unknown, comments: Comments }>}
 */
const commentsByTask = new Map();

/** @param {string} id */
export function reviewTask(id) {
  const task = taskWithId(id);
  if (!task) return;

  const path = `tasks/${encodeURIComponent(id)}`;
  const { commit } = task.metadata;
  const earlier = commentsByTask.get(id);
  const comments = earlier && earlier.commit === commit ? earlier.comments : new Map();
  commentsByTask.set(id, { commit, comments });

  const canSendBack = ["review", "landing", "completed", "set_aside"].includes(stageOf(task));
  const notice = el("div", { class: "task-notice", role: "status" });
  const files = el("div", "diff", el("p", "quiet", "Reading the diff…"));
  const reason = el("textarea", { name: "reason", rows: 1 });
  const written = () => [...comments.values()].filter((comment) => comment.text.trim());
  /** @type {Diff | undefined} */
  let diff;

  const onOverview = () => {
    const now = taskWithId(id);
    if (!now) return notice.replaceChildren("This task has been deleted or archived.");
    if (now.updatedAt === task.updatedAt || notice.hasChildNodes()) return;
    const reload = button({ click: () => reviewTask(id) }, "Show it as it is now");
    notice.replaceChildren(el("p", {}, "This task has changed since you opened it."), reload);
  };

  const approve = async () => {
    if (!diff) throw new Error("The diff has not been read, so there is nothing to approve.");
    if (written().length > 0 || reason.value.trim()) {
      throw new Error("Approving would drop what you wrote. Send it back, or clear that first.");
    }
    await teamRequest(`${path}/approve`, { seen: diff.seen });
    return `Approved task ${id}. It lands next.`;
  };

  const sendBack = async () => {
    const objections = { reason: reason.value.trim(), comments: written(), seen: diff?.seen ?? task.updatedAt };
    const reopened = await teamRequest(`${path}/send-back`, objections);
    commentsByTask.delete(id);
    const warning = reopened.ownerHasExited ? ", which has exited. It waits until that is spawned again" : "";
    return `Sent task ${id} back to ${reopened.owner || "the board"}${warning}.`;
  };

  /** @type {Action[]} */
  const actions = [];
  if (stageOf(task) === "review") actions.push({ name: "Approve", decides: true, run: approve });
  if (canSendBack) actions.push({ name: "Send back", decides: true, danger: true, run: sendBack });

  const body = [
    notice,
    summary(task),
    task.description && el("details", {}, el("summary", "quiet", "What was asked"), prose(task.description)),
    canSendBack && field("What to change, if you send it back", reason),
    files,
  ];
  openDialog(task.subject, body, actions, { wide: true, onOverview, draft: `review ${id}` });
  if (earlier && earlier.commit !== commit) moveInto(reason, earlier.comments);

  teamRequest(`${path}/diff`).then(
    (/** @type {Diff} */ read) => {
      diff = read;
      files.replaceChildren(...drawDiff(read, canSendBack ? comments : undefined));
    },
    (error) => files.replaceChildren(el("p", "problem", capitalized(reasonOf(error)))),
  );
}

/**
 * Comments on an earlier result are kept as text, since its lines may have moved.
 * @param {HTMLTextAreaElement} reason
 * @param {Comments} comments
 */
function moveInto(reason, comments) {
  const written = [...comments.values()].filter(({ text }) => text.trim());
  const lines = written.map(({ file, line, text }) => `${file}:${line} of the earlier result: ${text}`);
  reason.value = [reason.value, ...lines].filter(Boolean).join("\n");
  reason.rows = reason.value.split("\n").length;
  // This makes it part of the draft.
  reason.dispatchEvent(new Event("input"));
}

/** @param {Task} task */
function summary(task) {
  const worker = workerOf(task);
  return el("p", "line", stageLabel(task), el("code", "quiet", task.id), worker && el("span", "quiet", `by ${worker}`));
}
