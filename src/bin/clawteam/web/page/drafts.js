// What a person has put in a form and not saved. It is back when that form opens again.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** For each form's name, its changed fields by their names. @typedef {Map<string, { from: string, to: string }>} Draft */

/** @type {Map<string, Draft>} */
const drafts = new Map();

const CONTROLS = "textarea[name], select[name], input[name]:not([type=hidden], [type=checkbox], [type=radio])";

/**
 * Fills a form from its draft, and keeps each later change. Says whether anything was filled in.
 * @param {string} name
 * @param {HTMLFormElement} form
 */
export function keepDraft(name, form) {
  let isRestored = false;
  for (const control of /** @type {NodeListOf<Control>} */ (form.querySelectorAll(CONTROLS))) {
    const from = control.value;
    const change = drafts.get(name)?.get(control.name);
    // A choice was made against what the form showed then. Typed words are always worth having back.
    const isOutdated = control instanceof HTMLSelectElement && change?.from !== from;
    if (change && change.to !== from && !isOutdated) {
      control.value = change.to;
      isRestored = true;
    }

    control.addEventListener("input", () => {
      const draft = drafts.get(name) ?? new Map();
      drafts.set(name, draft.set(control.name, { from, to: control.value }));
    });
  }
  return isRestored;
}

/** @param {string} name */
export function dropDraft(name) {
  drafts.delete(name);
}

/** Drops what has been saved, and keeps what was typed since. @param {string} name @param {FormData} saved */
export function dropSaved(name, saved) {
  const draft = drafts.get(name);
  for (const [field, change] of draft ?? []) {
    if (saved.get(field) === change.to) draft?.delete(field);
  }
}
