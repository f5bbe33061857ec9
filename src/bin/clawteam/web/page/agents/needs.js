// What each item of "Needs you" opens. To deal with a new kind in place, give it a row in WAYS.

/** @import { Attention } from "../overview.js" */
import { reasonOf } from "../api.js";
import { el, prose } from "../dom.js";
import { openDialog } from "../form.js";
import { reviewTask, showTask } from "../tasks/dialog.js";
import { capitalized } from "../words.js";
import { raiseBudget } from "./budget.js";
import { showAgent } from "./dialog.js";
import { readMail, replyToQuestion } from "./mail.js";
import { answerPermission } from "./permission.js";
import { reviewRequest } from "./request.js";

/** @typedef {{ verb: string, open: (item: Attention) => unknown }} Way */

/** @type {Way} */
const SCREEN = { verb: "Screen", open: (item) => showAgent(item.agent ?? "") };

/** @type {Record<string, Way>} */
const WAYS = {
  permission: { verb: "Decide", open: answerPermission },
  question: { verb: "Reply", open: replyToQuestion },
  plan: { verb: "Review", open: reviewRequest },
  join: { verb: "Review", open: reviewRequest },
  review: { verb: "Review", open: (item) => reviewTask(item.task ?? "") },
  mail: { verb: "Read", open: readMail },
  crashed: { ...SCREEN, verb: "Output" },
  over_budget: { verb: "Raise", open: raiseBudget },
};

/** @param {Attention} item @returns {Way} */
export function wayToDealWith(item) {
  const way = WAYS[item.kind];
  if (way) return way;
  if (item.task) return { verb: "Task", open: () => showTask(item.task ?? "") };
  return item.agent ? SCREEN : { verb: "Details", open: showCommand };
}

/** @param {Attention} item */
export async function dealWith(item) {
  try {
    await wayToDealWith(item).open(item);
  } catch (error) {
    // What the dialog was to show could not be fetched.
    openDialog(item.title, [el("p", "problem", capitalized(reasonOf(error)))]);
  }
}

/** For what only a shell can mend. @param {Attention} item */
function showCommand({ title, detail, command, host }) {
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
