// Every string becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {(Child | Child[])[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  return filled(document.createElement(tag), all, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function button(attributes, ...children) {
  return el("button", { type: "button", ...attributes }, ...children);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {Map<string, string>} */
const drawnFrom = new Map();

/**
 * Draws a part again if what it shows has changed. Whatever has a `data-key` keeps its focus and
 * its scrolling.
 * @param {string} id @param {unknown} data @param {() => Child | Child[]} draw
 */
export function redraw(id, data, draw) {
  const [part, source] = [byId(id), JSON.stringify(data)];
  if (drawnFrom.get(id) === source) return;
  drawnFrom.set(id, source);
  const keyed = () => [...part.querySelectorAll("[data-key]")].filter((each) => each instanceof HTMLElement);
  const focused = part.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const scrolled = new Map(keyed().map((each) => [each.dataset.key, { left: each.scrollLeft, top: each.scrollTop }]));
  part.replaceChildren(...el("div", {}, draw()).childNodes);
  for (const each of keyed()) {
    const place = scrolled.get(each.dataset.key);
    if (place?.left || place?.top) each.scrollTo(place);
    if (each.dataset.key === focused) each.focus({ preventScroll: true });
  }
}

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} words */
export function sentence(words) {
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** `in_progress` becomes "In progress". @param {string} word */
export function label(word) {
  return sentence(word.replaceAll("_", " "));
}

const TIME = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** A stored time, with its day unless that is today. @param {string} stored */
export function when(stored) {
  const moment = new Date(stored);
  if (Number.isNaN(moment.getTime())) return "";
  const isToday = moment.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(moment) : `${DAY.format(moment)}, ${TIME.format(moment)}`;
}

/** An initial on a colour that the name decides. @param {string} name */
export function avatar(name) {
  const badge = el("span", { class: "avatar", "aria-hidden": "true" }, name.charAt(0).toUpperCase());
  const hue = [...name].reduce((sum, letter) => (sum * 47 + letter.charCodeAt(0) * 29) % 360, 0);
  badge.style.setProperty("--hue", String(hue));
  return badge;
}

/** @param {string} title @param {string} advice @param {string} [command] */
export function empty(title, advice, command) {
  return el("div", "empty", el("strong", {}, title), el("p", {}, advice), command && el("code", {}, command));
}

/** @type {number | undefined} */
let toastTimer;

/** @param {string} words */
export function toast(words) {
  byId("toast").textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 4000);
}
