// A narrow screen shows the board or the messages, with a bar at its foot that says what is new in the other.

import { byId } from "./dom.js";
import { latest } from "./overview.js";

/** How many messages there were when the person last had them in view. @type {number | undefined} */
let messagesSeen;

export function drawViews() {
  const { attention, messageCount } = latest();
  const areMessagesInView = getComputedStyle(byId("messages")).visibility === "visible";
  if (messagesSeen === undefined || areMessagesInView) messagesSeen = messageCount;

  drawBadge("needs-badge", attention.length);
  drawBadge("messages-badge", messageCount - messagesSeen);
}

/** @param {string} id @param {number} number */
function drawBadge(id, number) {
  byId(id).textContent = number > 0 ? number.toLocaleString("en") : "";
}

/** @param {"board" | "messages"} view */
export function showView(view) {
  document.body.dataset.view = view;
  byId("view-board").ariaPressed = String(view === "board");
  byId("view-messages").ariaPressed = String(view === "messages");
  drawViews();
}

byId("view-board").addEventListener("click", () => showView("board"));
byId("view-messages").addEventListener("click", () => showView("messages"));

// The messages start where the header ends, and a banner makes that taller.
const frame = byId("frame");
new ResizeObserver(() => document.body.style.setProperty("--top", `${frame.offsetHeight}px`)).observe(frame);
