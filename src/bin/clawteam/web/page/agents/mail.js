// The person's own mail: replying to a question, and reading the rest.

/** @import { ValueOf } from "../form.js" */
/** @import { Attention } from "../overview.js" */
import { teamRequest, wholeMessage } from "../api.js";
import { deliveryWarning } from "../delivery.js";
import { el } from "../dom.js";
import { field, openDialog } from "../form.js";
import { latest } from "../overview.js";
import { briefTime, count, label } from "../words.js";
import { openItem } from "./item.js";

/** @param {Attention} item */
export async function replyToQuestion(item) {
  const question = latest().questions.find(({ id }) => id === item.requestId);
  if (!question) return;

  /** @param {ValueOf} value */
  const reply = async (value) => {
    await teamRequest("replies", { to: question.from, question: question.id, content: value("content") });
    // The reply is safe by now. If this fails, the question only stays among the unread mail.
    teamRequest("mail", { ids: [question.id] }).catch(() => {});
    return `Replied. ${deliveryWarning(question.from)}`;
  };

  const { content } = await wholeMessage(question);
  const body = [
    el("pre", "whole", content),
    field("Reply", el("textarea", { name: "content", rows: 4, required: true, autofocus: true })),
  ];
  openItem(item, body, [{ name: "Reply", run: reply }]);
}

/** @typedef {{ id: string, from: string, type: string, timestamp: string, content?: string }} Unread */

export async function readMail() {
  /** @type {Unread[]} */
  const messages = await teamRequest("mail");
  if (messages.length === 0) {
    openDialog("Your mail", [el("p", "quiet", "No unread mail can be reached from here.")]);
    return;
  }

  const clear = async () => {
    const cleared = await teamRequest("mail", { ids: messages.map(({ id }) => id) });
    return `Marked ${count(cleared, "message")} as read.`;
  };
  openDialog("Your mail", messages.map(letter), [{ name: "Mark as read", run: clear }]);
}

/** @param {Unread} message */
function letter(message) {
  const header = el(
    "div",
    "line",
    el("strong", "clip", message.from),
    el("time", "quiet", briefTime(message.timestamp)),
  );
  return el("article", "letter", header, el("pre", "whole", message.content || label(message.type)));
}
