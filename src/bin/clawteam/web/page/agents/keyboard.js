// Typing into an agent: a field for a line, and a button for each key that a phone lacks.

import { reasonOf, teamRequest } from "../api.js";
import { button, el } from "../dom.js";
import { capitalized } from "../words.js";

const KEYS = [
  { name: "Esc", sends: "\u001b" },
  { name: "Tab", sends: "\t" },
  { name: "Backspace", sign: "⌫", sends: "\u007f" },
  { name: "Ctrl-C", sends: "\u0003" },
  { name: "Enter", sends: "\r" },
  { name: "Left", sign: "←", sends: "\u001b[D" },
  { name: "Up", sign: "↑", sends: "\u001b[A" },
  { name: "Down", sign: "↓", sends: "\u001b[B" },
  { name: "Right", sign: "→", sends: "\u001b[C" },
];

/** @typedef {{ line: string } | { keys: string }} Typing */

/** @param {string} agent */
export function keyboard(agent) {
  const problem = el("p", { class: "problem", role: "alert" });
  const line = el("input", {
    "aria-label": "Line to type",
    placeholder: "Type a line",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    enterkeyhint: "send",
  });

  /** Ends when all that has been typed so far has arrived. @type {Promise<unknown>} */
  let typed = Promise.resolve();

  /**
   * Keys arrive in order, and a failure drops those that wait behind it: Enter without the Down before it would
   * choose the wrong thing. Says whether this has arrived.
   * @param {Typing} typing
   */
  async function type(typing) {
    const request = typed.then(() => teamRequest(`agents/${agent}/typing`, typing));
    typed = request;
    try {
      await request;
      problem.textContent = "";
      return true;
    } catch (error) {
      typed = Promise.resolve();
      problem.textContent = capitalized(reasonOf(error));
      return false;
    }
  }

  /** @param {boolean} withEnter */
  async function typeLine(withEnter) {
    const text = line.value;
    // A second press must not send a bare Enter, which would answer the agent's next prompt.
    if (!text) return;
    line.value = "";

    const hasArrived = await type(withEnter ? { line: text } : { keys: text });
    if (!hasArrived) line.value = text + line.value;
  }

  line.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    // The dialog's form must not take it for a press of one of its own buttons.
    event.preventDefault();
    event.stopPropagation();
    typeLine(true);
  });

  const send = button({ class: "primary", click: () => typeLine(true) }, "Send");
  const noEnter = button({ title: "Type it, and press no Enter", click: () => typeLine(false) }, "No Enter");
  const keys = KEYS.map(({ name, sign, sends }) =>
    button({ "aria-label": name, click: () => type({ keys: sends }) }, sign ?? name),
  );
  return el("div", "keyboard", el("div", "line", line, send), el("div", "keys", keys, noEnter), problem);
}
