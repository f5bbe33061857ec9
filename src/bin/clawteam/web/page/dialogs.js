// The dialogs that write a message and show one.

/** @import { ValueOf } from "./form.js" */
import { teamRequest } from "./api.js";
import { el, prose } from "./dom.js";
import { choice, field, openDialog, select } from "./form.js";
import { latest } from "./overview.js";
import { ABRIDGED_NOTE } from "./words.js";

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

/** @param {string} title @param {string} text @param {boolean} isAbridged */
export function showMessage(title, text, isAbridged) {
  openDialog(title, [prose(text), isAbridged && el("p", "quiet", ABRIDGED_NOTE)]);
}
