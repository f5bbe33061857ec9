// Approving or rejecting a plan, or a request to join.

/** @import { ValueOf } from "../form.js" */
/** @import { Attention, Message } from "../overview.js" */
import { teamRequest, wholeMessage } from "../api.js";
import { deliveryWarning } from "../delivery.js";
import { el } from "../dom.js";
import { field } from "../form.js";
import { latest } from "../overview.js";
import { lineInput, openItem } from "./item.js";

/** @param {Attention} item */
export async function reviewRequest(item) {
  const listed = latest().requests.find((request) => request.requestId === item.requestId);
  if (!listed) return;
  const request = { ...listed, ...(await wholeMessage(listed)) };

  const isJoin = item.kind === "join";
  const text = request.plan ?? item.detail;
  const warning = deliveryWarning(request.from);
  const body = [
    text && el("pre", "whole", text),
    // The name that it proposes may be a member's.
    isJoin && field("Name in the team", lineInput("name", request.proposedName ?? "")),
    field(isJoin ? "Reason, if you reject" : "Feedback", el("textarea", { name: "feedback", rows: 2 })),
    warning && el("p", "trouble", warning),
  ];
  openItem(item, body, [
    { name: "Approve", decides: true, run: (value) => answer(request, true, value) },
    { name: "Reject", decides: true, danger: true, run: (value) => answer(request, false, value) },
  ]);
}

/** @param {Message} request @param {boolean} approved @param {ValueOf} value */
async function answer(request, approved, value) {
  const name = value("name").trim() || null;
  await teamRequest("answers", { request: request.requestId, approved, feedback: value("feedback"), name });

  const verdict = approved ? "Approved." : "Rejected.";
  return `${verdict} ${deliveryWarning(request.from)}`;
}
