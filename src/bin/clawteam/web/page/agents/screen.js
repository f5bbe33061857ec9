// An agent's live screen, or its output if it has none, always as text.
//
// Each look at a screen is one request, which the server holds until the screen changes or a few seconds have
// passed. A browser has only six connections to a server for all its tabs, so a hidden tab does not look.

import { reasonOf, teamRequest } from "../api.js";
import { el } from "../dom.js";
import { capitalized } from "../words.js";

/** Keeps a flood of output to about 30 drawings a second. */
const SCREEN_PAUSE_MS = 30;
/** Between two reads of the output, and after a failure. */
const LONG_PAUSE_MS = 1500;
const END_SLACK_PIXELS = 24;

/**
 * Draws what `agent` shows until `signal` ends it.
 * @param {string} agent
 * @param {AbortSignal} signal
 * @param {(hasScreen: boolean) => void} onLook Is told after each look whether there is a screen to type into.
 */
export function watchScreen(agent, signal, onLook) {
  const screen = el("pre", { class: "screen", tabindex: 0, "aria-label": `Screen of ${agent}` }, "Loading…");
  const problem = el("p", { class: "problem", role: "alert" });

  /** The version of the screen on show. @type {string | undefined} */
  let seen;
  let hasShown = false;

  async function look() {
    const query = seen ? `?seen=${seen}` : "";
    /** @type {{ version: string, text: string } | null} */
    const shown = await teamRequest(`agents/${agent}/screen${query}`);
    seen = shown?.version;

    /** @type {string} */
    const text = shown ? shown.text : await teamRequest(`agents/${agent}/output`);
    screen.hidden = false;
    screen.classList.toggle("output", !shown);
    draw(screen, text.trimEnd() || "It has printed nothing.");
    hasShown = true;
  }

  async function keepLooking() {
    while (!signal.aborted) {
      try {
        await look();
        problem.textContent = "";
      } catch (error) {
        seen = undefined;
        screen.hidden = !hasShown;
        const reason = capitalized(reasonOf(error));
        if (problem.textContent !== reason) problem.textContent = reason;
      }
      screen.classList.toggle("outdated", problem.textContent !== "");
      onLook(seen !== undefined);

      await new Promise((resolve) => setTimeout(resolve, seen ? SCREEN_PAUSE_MS : LONG_PAUSE_MS));
      await untilVisible(signal);
    }
  }

  keepLooking();
  return [screen, problem];
}

/** It follows the end, unless the person has scrolled away from there. @param {HTMLElement} screen @param {string} text */
function draw(screen, text) {
  // Setting the same text would drop the person's selection.
  if (screen.textContent === text) return;

  const isAtEnd = screen.scrollHeight - screen.scrollTop - screen.clientHeight < END_SLACK_PIXELS;
  screen.textContent = text;
  if (isAtEnd) screen.scrollTop = screen.scrollHeight;
}

/** @param {AbortSignal} signal */
async function untilVisible(signal) {
  if (!document.hidden) return;
  await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
}
