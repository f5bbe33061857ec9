// The dialogs that write a message and show one.

/** @import { ValueOf } from "./form.js" */
/** @import { Message } from "./overview.js" */
import { reasonOf, teamRequest, wholeMessage } from "./api.js";
import { deliveryWarning } from "./delivery.js";
import { button, el, prose } from "./dom.js";
import { choice, field, openDialog, select } from "./form.js";
import { latest } from "./overview.js";
import { label, textsOf } from "./words.js";

/** @param {string} [to] An inbox; by default the first member's. */
export function composeMessage(to) {
  const inboxes = latest().members.map((agent) => agent.inboxName);
  const recipients = [...inboxes.map((inbox) => choice(inbox)), choice("", "Everyone")];
  const body = [
    field("To", select("to", recipients, to ?? inboxes[0])),
    field("Text", el("textarea", { name: "content", rows: 6, required: true, autofocus: true })),
  ];
  openDialog("New message", body, [{ name: "Send", run: sendMessage }], { draft: `message to ${to ?? ""}` });
}

/** @param {ValueOf} value */
async function sendMessage(value) {
  /** @type {{ to: string, queued: boolean }[]} */
  const copies = await teamRequest("messages", { to: value("to") || null, content: value("content") });
  if (copies.length === 0) throw new Error("The team has no other members.");

  const warnings = new Set(copies.map((copy) => deliveryWarning(copy.to)).filter(Boolean));
  if (warnings.size > 0) return ["Sent.", ...warnings].join(" ");
  return copies.some((copy) => copy.queued) ? "On its way to another host." : "Sent.";
}

/** Shows the start at once, and the rest when it has come. @param {string} title @param {Message} message */
export function showMessage(title, message) {
  const texts = el("div", "texts", sections(message));
  const status = el("p", { class: "quiet", role: "status", hidden: !message.isAbridged });

  async function fetchRest() {
    status.replaceChildren("Fetching the rest…");
    try {
      texts.replaceChildren(...sections(await wholeMessage(message)));
      status.hidden = true;
    } catch (error) {
      const again = button({ class: "link", click: fetchRest }, "Try again");
      status.replaceChildren(el("span", "problem", `This is only the start. ${reasonOf(error)} `), again);
    }
  }

  openDialog(title, [status, texts]);
  fetchRest();
}

/** @param {Message} message */
function sections(message) {
  const texts = textsOf(message);
  if (texts.length === 1) return texts.map(({ text }) => prose(text));
  return texts.flatMap(({ name, text }) => [el("h3", "quiet", label(name)), prose(text)]);
}
