// The dialogs that the items of "Needs you" open.

/** @import { Attention } from "../overview.js" */
import { teamRequest } from "../api.js";
import { el, prose } from "../dom.js";
import { field, openDialog } from "../form.js";
import { latest } from "../overview.js";
import { ABRIDGED_NOTE } from "../words.js";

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
