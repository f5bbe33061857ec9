// The panel "Messages": the team's mail, newest first.
//
// An overview holds only the latest messages. Older ones, and those that have the words in the search box, are
// fetched a page at a time and listed after them.

/** @import { Message } from "../overview.js" */
import { reasonOf, teamRequest } from "../api.js";
import { showMessage } from "../dialogs.js";
import { avatar, button, byId, el, placeholder, redraw } from "../dom.js";
import { latest } from "../overview.js";
import { briefTime, count, label } from "../words.js";

const PREVIEW_CHARACTERS = 280;
const PREVIEW_LINES = 6;
const FETCHED_AT_ONCE = 50;
const TYPING_PAUSE_MS = 150;

/**
 * A walk back through the history.
 * @typedef {object} Search
 * @property {string} words With none, every message is found.
 * @property {Message[]} found
 * @property {string | null} next Where to go on, or null at the start and at the end.
 * @property {boolean} isBusy
 * @property {string} problem
 */

/** @typedef {{ messages: Message[], next: string | null, damaged: unknown[] }} Page */

/** @typedef {{ message: Message, recipients: Set<string> }} Row */

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Search | undefined} */
let search;

export function drawMessages() {
  const { messages, messageCount } = latest();
  byId("message-count").textContent = messageCount > 0 ? messageCount.toLocaleString("en") : "";

  const words = searchBox.value.trim();
  if (words !== (search?.words ?? "")) restartSearch(words);

  const listed = listedMessages(words);
  const hasOlder = search ? search.next !== null : messageCount > messages.length;
  const isBusy = search?.isBusy;
  const problem = search?.problem;

  redraw("messages", [listed.map(({ id }) => id), hasOlder, isBusy, problem], () => {
    const parts = [el("ol", {}, groupBroadcasts(listed).map(listItem)), problem && el("p", "problem", problem)];
    if (isBusy) return [...parts, el("p", "quiet", "Searching…")];

    const hasNothingToSay = listed.length === 0 && !problem;
    const click = () => fetchOlder(listed.length);
    return [
      ...parts,
      hasNothingToSay && noMessages(words),
      hasOlder && button({ class: "link", "data-key": "older", click }, "Older messages"),
    ];
  });
}

export function focusSearch() {
  searchBox.focus();
}

/** The overview's matches and then the search's, of which some are the same. @param {string} words */
function listedMessages(words) {
  const newestFirst = latest().messages.toReversed();
  const all = [...newestFirst.filter((message) => mentions(message, words)), ...(search?.found ?? [])];
  const onceEach = new Map(all.map((message) => [message.id, message]));
  return [...onceEach.values()];
}

/** @param {Message} message @param {string} words */
function mentions(message, words) {
  const text = [message.fromLabel, message.toLabel, message.type, gist(message)].join("\n").toLowerCase();
  return words.split(/\s+/).every((word) => text.includes(word.toLowerCase()));
}

/** The first text that it has. @param {Message} message */
function gist({ content, summary, plan, feedback, reason, capabilities, status }) {
  return String(content || summary || plan || feedback || reason || capabilities || status || "");
}

/** @param {string} words @returns {Search} */
function newSearch(words) {
  return { words, found: [], next: null, isBusy: true, problem: "" };
}

/** @param {string} words */
function restartSearch(words) {
  if (!words) {
    search = undefined;
    return;
  }

  const started = newSearch(words);
  search = started;
  // If another key comes meanwhile, this search is replaced before it has asked anything.
  setTimeout(() => fetchPages(started, FETCHED_AT_ONCE), TYPING_PAUSE_MS);
}

/** @param {number} alreadyListed */
function fetchOlder(alreadyListed) {
  search ??= newSearch("");
  fetchPages(search, alreadyListed + FETCHED_AT_ONCE);
}

/** Goes on until it has found enough, or another search has replaced it. @param {Search} own @param {number} enough */
async function fetchPages(own, enough) {
  own.isBusy = true;
  while (own === search && own.isBusy) {
    const query = new URLSearchParams({ words: own.words });
    if (own.next) query.set("before", own.next);

    try {
      /** @type {Page} */
      const page = await teamRequest(`messages?${query}`);
      own.found.push(...page.messages);
      own.next = page.next;
      own.isBusy = page.next !== null && own.found.length < enough;
      if (page.damaged.length > 0) own.problem = "Some messages cannot be read. `clawteam doctor` names them.";
    } catch (error) {
      own.isBusy = false;
      own.problem = reasonOf(error);
    }
    drawMessages();
  }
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

  const text = gist(message);
  const preview = text.slice(0, PREVIEW_CHARACTERS).split("\n").slice(0, PREVIEW_LINES).join("\n");
  const tag =
    message.type !== "message" && el("span", { class: "tag", "data-state": message.type }, label(message.type));
  const body = el("p", {}, tag, preview);
  if (preview !== text) {
    const click = () => showMessage(`${message.fromLabel} → ${to}`, text, message.isAbridged);
    body.append("… ", button({ class: "link", "data-key": message.id, click }, "Read all"));
  }
  return el("li", {}, avatar(message.fromLabel), heading, body);
}

/** @param {string} words */
function noMessages(words) {
  if (words) return placeholder("Nothing found", "No message has all of those words.");

  const command = `clawteam inbox send ${latest().team.name} …`;
  return placeholder("No messages yet", "The whole team's mail appears here.", command);
}

searchBox.addEventListener("input", drawMessages);
