// Numbers, names and times as a person reads them.

/** @import { Message } from "./overview.js" */

const TEXT_FIELDS = /** @type {const} */ ([
  "content",
  "summary",
  "plan",
  "feedback",
  "reason",
  "capabilities",
  "status",
]);

const TIME = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  const ending = number === 1 ? "" : "s";
  return `${number.toLocaleString("en")} ${noun}${ending}`;
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `in_progress` becomes "In progress". @param {string} word */
export function label(word) {
  return capitalized(word.replaceAll("_", " "));
}

/** A stored time, with its day unless that is today. @param {string} stored */
export function briefTime(stored) {
  const moment = new Date(stored);
  if (Number.isNaN(moment.getTime())) return "";

  const isToday = moment.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(moment) : `${DAY.format(moment)}, ${TIME.format(moment)}`;
}

/** All that a message says to a person, the best first. @param {Message} message */
export function textsOf(message) {
  const texts = TEXT_FIELDS.map((name) => ({ name, text: String(message[name] ?? "") }));
  return texts.filter(({ text }) => text);
}
