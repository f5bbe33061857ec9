// The page's one dialog, which holds a form. It closes when an action has worked, and otherwise shows why not.

/** @import { Child } from "./dom.js" */
import { reasonOf } from "./api.js";
import { button, byId, el, toast } from "./dom.js";
import { capitalized } from "./words.js";

/** @typedef {(name: string) => string} ValueOf Gives what a field of the form holds. */

/**
 * A button that sends the form. `run` gives the words to show once that has worked.
 * @typedef {{ name: string, run: (value: ValueOf) => Promise<string> }} Action
 */

/** @typedef {{ value: string, text: string }} Choice */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** @param {string} title @param {Child[]} body @param {Action[]} actions The main one first. */
export function openDialog(title, body, actions = []) {
  const heading = el("h2", { id: "dialog-title" }, title);
  const problem = el("p", { class: "problem", role: "alert" });
  const buttons = actions.map(({ name }, index) =>
    el("button", { value: index, class: index === 0 && "primary" }, name),
  );
  const close = button({ click: () => dialog.close() }, "Close");
  const form = el("form", {}, heading, body, problem, el("footer", {}, buttons, close));

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // Ctrl-Enter presses no button, and means the main one.
    const pressed = Number(event.submitter?.getAttribute("value") ?? 0);
    submit(form, actions[pressed], problem);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  // One dialog may lead to another. Only opening it anew moves the focus into the new form.
  dialog.replaceChildren(form);
  dialog.close();
  dialog.showModal();
}

/** @param {HTMLFormElement} form @param {Action | undefined} action @param {HTMLElement} problem */
async function submit(form, action, problem) {
  // A second press must not send a message twice.
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";

  const data = new FormData(form);
  try {
    const done = await action?.run((name) => String(data.get(name) ?? ""));
    toast(done ?? "");
    // The person may have opened another form meanwhile, which must stay.
    if (form.isConnected) dialog.close();
  } catch (error) {
    problem.textContent = capitalized(reasonOf(error));
  }
  form.ariaBusy = "false";
}

/** @param {string} name @param {HTMLElement} control */
export function field(name, control) {
  control.ariaLabel = name;
  return el("label", {}, el("span", {}, name), control);
}

/** @param {string} name @param {Choice[]} choices @param {string} chosen */
export function select(name, choices, chosen = "") {
  const options = choices.map(({ value, text }) => el("option", { value, selected: value === chosen }, text));
  return el("select", { name }, options);
}

/** @param {string} value @param {string} text @returns {Choice} */
export function choice(value, text = value) {
  return { value, text };
}
