// The page's one dialog, which holds a form. It closes when an action has worked, and otherwise shows why not.

/** @import { Child } from "./dom.js" */
import { reasonOf } from "./api.js";
import { button, byId, el, toast } from "./dom.js";
import { dropDraft, dropSaved, keepDraft } from "./drafts.js";
import { capitalized } from "./words.js";

/** @typedef {(name: string) => string} ValueOf Gives what a field of the form holds. */

/**
 * A button that sends the form.
 * @typedef {object} Action
 * @property {string} name
 * @property {(value: ValueOf) => Promise<string>} run Gives the words to show once it has worked.
 * @property {boolean} [danger] It destroys or refuses something.
 * @property {boolean} [keepsOpen]
 * @property {boolean} [decides] It takes a decision, so no key in a field runs it.
 */

/**
 * @typedef {object} Options
 * @property {() => void} [onClose] Runs once, when the dialog closes or another takes its place.
 * @property {() => void} [onOverview] Runs after each new overview while it is open.
 * @property {boolean} [wide]
 * @property {string} [draft] The name under which its draft is kept, if its title does not tell it from others.
 */

/**
 * One press of an action's button, with what the form held then.
 * @typedef {{ action: Action, data: FormData, title: string, draft: string }} Submission
 */

/** @typedef {{ value: string, text: string }} Choice */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** @type {{ form: HTMLFormElement, options: Options } | undefined} */
let shown;

/** What had the focus before the dialog, and the part of the page that it was in. */
let opener = { element: document.activeElement, part: document.querySelector("main") };

/**
 * @param {string} title
 * @param {Child[]} body
 * @param {Action[]} actions The main one first. Ctrl-Enter runs it, unless it decides or destroys something.
 * @param {Options} options
 */
export function openDialog(title, body, actions = [], options = {}) {
  const draft = options.draft ?? title;
  const content = el("div", "content", body);
  const problem = el("p", { class: "problem", role: "alert" });
  const footer = el("footer", {});
  const form = el("form", {}, el("h2", { id: "dialog-title" }, title), content, problem, footer);

  for (const action of actions) {
    const isDefault = action === actions[0] && !action.decides && !action.danger;
    const look = action.danger ? "danger" : action === actions[0] && "primary";
    const control = button({ class: look, type: isDefault ? "submit" : "button" }, action.name);
    control.addEventListener("click", () => submit(form, control, { action, data: new FormData(form), title, draft }));
    footer.append(control);
  }
  footer.append(button({ class: "close", click: closeDialog }, "Close"));

  // A browser turns Enter in a field into a click on the submit button, so the form's own event has nothing to do.
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    // Otherwise it would press whichever button has the focus.
    event.preventDefault();
    /** @type {HTMLElement | null} */ (footer.querySelector("[type=submit]"))?.click();
  });

  if (keepDraft(draft, form)) content.append(draftNote(form, draft));
  show(form, options);
}

/** @param {HTMLFormElement} form @param {string} draft */
function draftNote(form, draft) {
  const note = el("p", "quiet", "This is your draft from before. ");
  const discard = () => {
    dropDraft(draft);
    form.reset();
    note.remove();
  };
  note.append(button({ class: "link", click: discard }, "Discard"));
  return note;
}

/** @param {HTMLFormElement} form @param {Options} options */
function show(form, options) {
  // One dialog may lead to another, and the focus then goes back to what opened the first.
  if (!shown)
    opener = { element: document.activeElement, part: document.activeElement?.closest("main, aside") ?? null };
  leaveForm();
  shown = { form, options };

  dialog.classList.toggle("wide", options.wide === true);
  dialog.replaceChildren(form);
  dialog.close();
  dialog.showModal();

  // The browser would pick the first control, which may be far down, or a button that decides something.
  if (!form.querySelector("[autofocus]")) {
    const content = /** @type {HTMLElement} */ (form.querySelector(".content"));
    content.tabIndex = -1;
    content.focus();
    content.scrollTop = 0;
  }
}

export function closeDialog() {
  if (!shown) return;
  dialog.close();
  leaveForm();
  restoreFocus();
}

function leaveForm() {
  const left = shown;
  shown = undefined;
  left?.options.onClose?.();
}

/** The opener may have been drawn anew meanwhile, or be gone. */
function restoreFocus() {
  const key = opener.element?.getAttribute("data-key");
  const redrawn = key ? document.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
  const target = opener.element?.isConnected ? opener.element : (redrawn ?? opener.part);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** Tells the open dialog of a new overview. */
export function drawDialog() {
  shown?.options.onOverview?.();
}

/** @param {HTMLFormElement} form @param {HTMLElement} pressed @param {Submission} submission */
async function submit(form, pressed, submission) {
  // A second press must not send a message twice.
  if (form.ariaBusy === "true") return;
  if (!form.reportValidity()) return;

  const problem = /** @type {HTMLElement} */ (form.querySelector(":scope > .problem"));
  problem.textContent = "";
  form.ariaBusy = "true";
  pressed.classList.add("busy");

  const failure = await carryOut(submission);
  form.ariaBusy = "false";
  pressed.classList.remove("busy");

  // The person may have closed the form meanwhile, or opened another, which must stay.
  const isShown = shown?.form === form;
  if (failure && isShown) {
    problem.textContent = failure;
  } else if (failure) {
    reportFailure(submission, failure);
  } else if (isShown && !submission.action.keepsOpen) {
    closeDialog();
  }
}

/** Gives the reason why it failed, or nothing if it worked. @param {Submission} submission */
async function carryOut({ action, data, title, draft }) {
  const progress = el("p", "notice progress", el("span", "busy", `${title}: saving…`));
  byId("notices").append(progress);
  try {
    const done = await action.run((name) => String(data.get(name) ?? ""));
    dropSaved(draft, data);
    toast(done);
    return "";
  } catch (error) {
    return capitalized(reasonOf(error)) || "It failed.";
  } finally {
    progress.remove();
  }
}

/** A notice that stays until the person has dealt with it. @param {Submission} submission @param {string} failure */
function reportFailure(submission, failure) {
  const tryAgain = async () => {
    notice.remove();
    const nextFailure = await carryOut(submission);
    if (nextFailure) reportFailure(submission, nextFailure);
  };
  /** @type {HTMLElement} */
  const notice = el(
    "div",
    { class: "notice failure", role: "alert" },
    el("strong", {}, `${submission.title}: “${submission.action.name}” failed`),
    el("p", {}, failure),
    el("div", "line", button({ click: tryAgain }, "Try again"), button({ click: () => notice.remove() }, "Dismiss")),
  );
  byId("notices").append(notice);
}

// This event comes late, by when another form may have opened.
dialog.addEventListener("close", () => {
  if (!dialog.open) closeDialog();
});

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
