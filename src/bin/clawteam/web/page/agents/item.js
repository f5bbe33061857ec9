// What the dialogs of the items of "Needs you" share.

/** @import { Child } from "../dom.js" */
/** @import { Action } from "../form.js" */
/** @import { Attention } from "../overview.js" */
import { el } from "../dom.js";
import { openDialog } from "../form.js";
import { latest } from "../overview.js";

/**
 * Opens a dialog that says so if its item is dealt with elsewhere.
 * @param {Attention} item
 * @param {Child[]} body
 * @param {Action[]} actions
 */
export function openItem(item, body, actions) {
  const notice = el("p", { class: "trouble", role: "status", hidden: true }, "This no longer waits for you.");
  const onOverview = () => {
    notice.hidden = latest().attention.some(({ key }) => key === item.key);
  };
  openDialog(item.title, [notice, ...body], actions, { onOverview, draft: item.key });
}

/** A field for a name or a command, which a phone must not correct. @param {string} name @param {string} value */
export function lineInput(name, value) {
  return el("input", { name, value, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
}
