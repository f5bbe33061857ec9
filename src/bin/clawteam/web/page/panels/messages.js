// The panel "Messages": the team's mail, newest first, or those messages that have the words in the search box.

/** @import { Message } from "../overview.js" */
import { showMessage } from "../dialogs.js";
import { avatar, button, byId, el, placeholder, redraw } from "../dom.js";
import { latest } from "../overview.js";
import { Timeline } from "../timeline.js";
import { briefTime, count, label, textsOf } from "../words.js";

const PREVIEW_CHARACTERS = 280;
const PREVIEW_LINES = 6;
const CHARACTERS_BEFORE_WORD = 60;
const TYPING_PAUSE_MS = 150;

/** @typedef {{ message: Message, recipients: Set<string> }} Row */

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("messages");

let timeline = new Timeline("", drawMessages);

export function drawMessages() {
  const { messageCount } = latest();
  byId("message-count").textContent = messageCount > 0 ? messageCount.toLocaleString("en") : "";

  timeline.update(list.scrollTop > 0);
  const { words, messages, hasOlder, isBusy, problem } = timeline;

  const restorePosition = rememberPosition();
  redraw("messages", [words, messages.map(({ id }) => id), hasOlder, isBusy, problem], () => {
    const isEmpty = messages.length === 0 && !isBusy && !problem;
    const older = button({ class: "link", "data-key": "older", click: showOlder }, "Older messages");
    return [
      problem && el("p", "problem", problem),
      el("ol", {}, groupBroadcasts(messages).map(listItem)),
      isEmpty && noMessages(words),
      hasOlder && older,
      isBusy && el("p", "quiet busy", "Searching…"),
    ];
  });
  restorePosition();
}

export function focusSearch() {
  searchBox.focus();
}

function showOlder() {
  timeline.askForOlder();
  drawMessages();
}

function startSearch() {
  const words = searchBox.value.trim();
  if (words === timeline.words) return;

  timeline.end();
  timeline = new Timeline(words, drawMessages);
  list.scrollTop = 0;
  drawMessages();
}

/** Gives a function that puts the first message in view back where it is. At the top, new mail comes into view. */
function rememberPosition() {
  if (list.scrollTop === 0) return () => {};

  const edge = list.getBoundingClientRect().top;
  const first = [...list.querySelectorAll("li")].find((item) => item.getBoundingClientRect().bottom > edge);
  const top = first?.getBoundingClientRect().top ?? 0;
  return () => {
    const redrawn = list.querySelector(`[data-id="${CSS.escape(first?.dataset.id ?? "")}"]`);
    const shift = redrawn ? redrawn.getBoundingClientRect().top - top : 0;
    if (shift !== 0) list.scrollTop += shift;
  };
}

/** The copies of one broadcast make one row. @param {Message[]} messages */
function groupBroadcasts(messages) {
  /** @type {Row[]} */
  const rows = [];
  for (const message of messages) {
    const last = rows.at(-1);
    if (last && isAnotherCopy(message, last)) {
      last.recipients.add(message.toLabel);
    } else {
      rows.push({ message, recipients: new Set([message.toLabel]) });
    }
  }
  return rows;
}

/** @param {Message} message @param {Row} row */
function isAnotherCopy(message, row) {
  const areBroadcasts = message.isBroadcast && row.message.isBroadcast;
  const sayTheSame = message.fromLabel === row.message.fromLabel && message.content === row.message.content;
  // The same words to the same member are a second broadcast.
  return areBroadcasts && sayTheSame && !row.recipients.has(message.toLabel);
}

/** @param {Row} row */
function listItem({ message, recipients }) {
  const to = recipients.size > 1 ? count(recipients.size, "member") : message.toLabel;
  const heading = el(
    "div",
    "line",
    el("span", "clip", el("strong", {}, message.fromLabel), el("span", "quiet", ` → ${to}`)),
    el("time", { class: "quiet", datetime: message.timestamp }, briefTime(message.timestamp)),
  );

  const texts = textsOf(message).map(({ text }) => text);
  const preview = previewOf(texts);
  const tag =
    message.type !== "message" && el("span", { class: "tag", "data-state": message.type }, label(message.type));
  const body = el("p", {}, tag, preview);
  if (texts.some((text) => text !== preview)) {
    const click = () => showMessage(`${message.fromLabel} → ${to}`, message);
    body.append("… ", button({ class: "link", "data-key": message.id, click }, "Read all"));
  }
  return el("li", { "data-id": message.id }, avatar(message.fromLabel), heading, body);
}

/** The start of the first text or, in a search, the place that has the first word. @param {string[]} texts */
function previewOf(texts) {
  const word = timeline.words.toLowerCase().split(/\s+/)[0] ?? "";
  const text = texts.find((candidate) => candidate.toLowerCase().includes(word)) ?? texts[0] ?? "";

  const start = shortened(text);
  const wordAt = text.toLowerCase().indexOf(word);
  if (wordAt < 0 || wordAt + word.length <= start.length) return start;

  const lineStart = text.lastIndexOf("\n", wordAt) + 1;
  return `…${shortened(text.slice(Math.max(lineStart, wordAt - CHARACTERS_BEFORE_WORD)))}`;
}

/** @param {string} text */
function shortened(text) {
  return text.slice(0, PREVIEW_CHARACTERS).split("\n").slice(0, PREVIEW_LINES).join("\n");
}

/** @param {string} words */
function noMessages(words) {
  if (words) return placeholder("Nothing found", "No message has all of those words.");

  const command = `clawteam inbox send ${latest().team.name} …`;
  return placeholder("No messages yet", "The whole team's mail appears here.", command);
}

/** @type {number | undefined} */
let typingTimer;

searchBox.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(startSearch, TYPING_PAUSE_MS);
});
