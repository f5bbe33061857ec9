// Browser notifications: one for each new thing that needs a person, once the person has asked for them.

import { byId, toast } from "./dom.js";
import { latest } from "./overview.js";

const SETTING = "clawteam-notifies";

const toggle = byId("notify");

/** The keys of the last overview. What is there when the page opens is not news. @type {Set<string> | undefined} */
let knownKeys;

export function notifyOfNewNeeds() {
  const { team, attention } = latest();
  const fresh = attention.filter(({ key }) => knownKeys && !knownKeys.has(key));
  knownKeys = new Set(attention.map(({ key }) => key));
  if (!isOn()) return;

  for (const item of fresh) {
    // With the same tag, several tabs raise one notification between them.
    const options = { body: item.gist, tag: `${team.name} ${item.key}`, icon: "/icon.svg" };
    try {
      new Notification(`${team.name}: ${item.title}`, options).addEventListener("click", () => window.focus());
    } catch {
      // A phone's browser may grant the permission, and still leave notifications to installed apps.
      turn(false);
      toast("This browser does not let a page raise notifications.");
    }
  }
}

/** Over plain HTTP, a browser lets only localhost notify. */
function isPossible() {
  return isSecureContext && "Notification" in window;
}

function isOn() {
  return isPossible() && Notification.permission === "granted" && localStorage.getItem(SETTING) === "true";
}

/** @param {boolean} on */
function turn(on) {
  localStorage.setItem(SETTING, String(on));
  drawToggle();
}

function drawToggle() {
  toggle.hidden = !isPossible();
  toggle.ariaPressed = String(isOn());
}

toggle.addEventListener("click", async () => {
  if (isOn()) {
    turn(false);
    toast("Notifications are off.");
    return;
  }

  const isGranted = (await Notification.requestPermission()) === "granted";
  turn(isGranted);
  toast(
    isGranted ? "You are notified of each new thing that needs you." : "The browser blocks this page's notifications.",
  );
});
addEventListener("storage", drawToggle);
drawToggle();
