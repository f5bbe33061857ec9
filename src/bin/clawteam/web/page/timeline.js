/** @import { Board, Message, Page } from "./api.js" */
import { ask, reasonOf } from "./api.js";
import { showText } from "./dialogs.js";
import { avatar, button, byId, count, el, empty, label, redraw, when } from "./dom.js";

const LONG = 280;
const ENOUGH_FOUND = 50;
const TYPING_PAUSE_MS = 150;

/**
 * A walk back through the history. While there is none, the board's latest messages are shown.
 * @typedef {{ words: string, found: Message[], next: string | null, busy: boolean, problem: string }} Search
 * @type {Search | undefined}
 */
let search;

/** @param {() => Board} current */
export function drawTimeline(current) {
  const { messages, messageCount, team } = current();
  const words = /** @type {HTMLInputElement} */ (byId("search")).value.trim();
  if (words !== (search?.words ?? "")) {
    const begun = words ? begin(words) : undefined;
    search = begun;
    if (begun) setTimeout(() => extend(begun, ENOUGH_FOUND, current), TYPING_PAUSE_MS);
  }
  byId("message-count").textContent = messageCount > 0 ? messageCount.toLocaleString("en") : "";
  const latest = messages.toReversed().filter((message) => mentions(message, words));
  const all = [...new Map([...latest, ...(search?.found ?? [])].map((message) => [message.id, message])).values()];
  const hasMore = search ? search.next !== null : messageCount > messages.length;
  redraw("timeline", [all.map(({ id }) => id), hasMore, search?.busy, search?.problem], () => {
    const older = () => {
      search ??= begin("");
      extend(search, all.length + ENOUGH_FOUND, current);
    };
    const none = words
      ? empty("Nothing found", "No message has all of those words.")
      : empty("No messages yet", "The whole team's mail appears here.", `clawteam inbox send ${team.name} …`);
    return [
      el("ol", {}, merged(all).map(row)),
      search?.problem && el("p", "problem", search.problem),
      search?.busy ? el("p", "quiet", "Searching…") : all.length === 0 && !search?.problem && none,
      hasMore && !search?.busy && button({ class: "link", "data-key": "older", click: older }, "Older messages"),
    ];
  });
}

/** @param {string} words @returns {Search} */
function begin(words) {
  return { words, found: [], next: null, busy: true, problem: "" };
}

/** Goes on until there are enough, or another search begins. @param {Search} own @param {number} enough @param {() => Board} current */
async function extend(own, enough, current) {
  own.busy = true;
  while (own === search && own.busy) {
    const query = new URLSearchParams({ words: own.words, ...(own.next && { before: own.next }) });
    try {
      /** @type {Page} */
      const page = await ask(`team/${current().team.name}/messages?${query}`);
      own.found.push(...page.messages);
      own.next = page.next;
      own.busy = page.next !== null && own.found.length < enough;
      if (page.damaged.length > 0) own.problem = "Some messages cannot be read. `clawteam doctor` names them.";
    } catch (error) {
      [own.busy, own.problem] = [false, reasonOf(error)];
    }
    drawTimeline(current);
  }
}

/** @param {Message} message */
function gist({ content, summary, plan, feedback, reason, capabilities, status }) {
  return String(content || summary || plan || feedback || reason || capabilities || status || "");
}

/** @param {Message} message @param {string} words */
function mentions(message, words) {
  const text = [message.fromLabel, message.toLabel, message.type, gist(message)].join("\n").toLowerCase();
  return words.split(/\s+/).every((word) => text.includes(word.toLowerCase()));
}

/** The copies of one broadcast make one row. @param {Message[]} messages */
function merged(messages) {
  /** @type {{ message: Message, to: Set<string> }[]} */
  const rows = [];
  for (const message of messages) {
    const last = rows.at(-1);
    const isCopy = (/** @type {Message} */ other) =>
      other.isBroadcast && other.fromLabel === message.fromLabel && other.content === message.content;
    if (message.isBroadcast && last && isCopy(last.message) && !last.to.has(message.toLabel))
      last.to.add(message.toLabel);
    else rows.push({ message, to: new Set([message.toLabel]) });
  }
  return rows;
}

/** @param {{ message: Message, to: Set<string> }} row */
function row({ message, to }) {
  const [text, recipient] = [gist(message), to.size > 1 ? count(to.size, "member") : message.toLabel];
  const start = text.slice(0, LONG).split("\n").slice(0, 6).join("\n");
  const note = message.isAbridged ? "This is only the start. `clawteam inbox log` has all of it." : "";
  const click = () => showText(`${message.fromLabel} → ${recipient}`, text, note);
  return el(
    "li",
    {},
    avatar(message.fromLabel),
    el(
      "div",
      "line",
      el("span", "clip", el("strong", {}, message.fromLabel), el("span", "quiet", ` → ${recipient}`)),
      el("time", { class: "quiet", datetime: message.timestamp }, when(message.timestamp)),
    ),
    el(
      "p",
      {},
      message.type !== "message" && el("span", { class: "tag", "data-state": message.type }, label(message.type)),
      start,
      start === text ? [] : ["… ", button({ class: "link", "data-key": message.id, click }, "Read all")],
    ),
  );
}
