// Making elements, and replacing them without disturbing the person who is using them.
//
// Agents write most of the text, so every string becomes a text node or an attribute's value, never markup.

/**
 * What is false, null, undefined or empty is left out, so `condition && child` is an optional child.
 * @typedef {Node | string | number | false | null | undefined} Child
 */

/**
 * A function is a listener for the event of that name. What is false or undefined is left out.
 * @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes
 */

const TOAST_MS = 3500;
const TOAST_MS_PER_CHARACTER = 50;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, typeof attributes === "string" ? { class: attributes } : attributes);
  appendChildren(element, children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  appendChildren(element, children);
  return element;
}

/** A button that sends no form. @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function button(attributes, ...children) {
  return el("button", { type: "button", ...attributes }, ...children);
}

/** @param {Element} element @param {Attributes} attributes */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }
}

/** @param {Element} element @param {(Child | Child[])[]} children */
function appendChildren(element, children) {
  for (const child of children.flat()) {
    if (child instanceof Node) {
      element.append(child);
    } else if (child || child === 0) {
      element.append(String(child));
    }
  }
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** For each element's id, the JSON of the data that it shows. @type {Map<string, string>} */
const drawnFrom = new Map();

/**
 * Fills an element anew if `data` has changed. Whatever in it has a `data-key` keeps its focus and its scrolling.
 * @param {string} id
 * @param {unknown} data All that the drawing depends on.
 * @param {() => Child | Child[]} draw
 */
export function redraw(id, data, draw) {
  const json = JSON.stringify(data);
  if (drawnFrom.get(id) === json) return;
  drawnFrom.set(id, json);

  const container = byId(id);
  const focusedKey = container.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  /** @type {Map<string | undefined, { left: number, top: number }>} */
  const scrollByKey = new Map();
  for (const element of keyedElements(container)) {
    scrollByKey.set(element.dataset.key, { left: element.scrollLeft, top: element.scrollTop });
  }

  const drawn = el("div", {}, draw());
  container.replaceChildren(...drawn.childNodes);

  for (const element of keyedElements(container)) {
    const scroll = scrollByKey.get(element.dataset.key);
    if (scroll?.left || scroll?.top) element.scrollTo(scroll);
    if (element.dataset.key === focusedKey) element.focus({ preventScroll: true });
  }
}

/** @param {HTMLElement} container */
function keyedElements(container) {
  return [...container.querySelectorAll("[data-key]")].filter((element) => element instanceof HTMLElement);
}

/** An initial on a colour that the name decides. @param {string} name */
export function avatar(name) {
  let hue = 0;
  for (const letter of name) {
    hue = (hue * 47 + letter.charCodeAt(0) * 29) % 360;
  }

  const badge = el("span", { class: "avatar", "aria-hidden": "true" }, name.charAt(0).toUpperCase());
  badge.style.setProperty("--hue", String(hue));
  return badge;
}

/** Text as it was written, with its lines. @param {string} text */
export function prose(text) {
  return el("pre", {}, text);
}

/** What a panel shows while it has nothing. @param {string} title @param {string} advice @param {string} [command] */
export function placeholder(title, advice, command) {
  return el("div", "empty", el("strong", {}, title), el("p", {}, advice), command && el("code", {}, command));
}

/** @type {number | undefined} */
let toastTimer;

/** Says for a moment that something has worked. @param {string} text */
export function toast(text) {
  const element = byId("toast");
  element.textContent = text;
  // Only what is shown anew comes in front of an open dialog.
  element.hidePopover();
  element.showPopover();

  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), TOAST_MS + text.length * TOAST_MS_PER_CHARACTER);
}
