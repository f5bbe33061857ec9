// The panel "Needs you": a card for each thing that waits for a person.

/** @import { Attention } from "../overview.js" */
import { dealWith, wayToDealWith } from "../agents/needs.js";
import { button, el, redraw } from "../dom.js";
import { latest } from "../overview.js";

const FIRST_SHOWN = 6;
let showsAll = false;

export function drawAttention() {
  const { attention, conflicts } = latest();
  redraw("attention", [attention, conflicts.unseen, showsAll], () => {
    const unseen = conflicts.unseen.map((work) => el("p", "quiet", `Not checked for conflicts: ${work}`));
    if (attention.length === 0) return [el("p", "calm", "Nothing needs you."), ...unseen];

    const shown = showsAll ? attention : attention.slice(0, FIRST_SHOWN);
    return [heading(attention.length), el("div", "needs", shown.map(card)), ...unseen];
  });
}

/** @param {number} total */
function heading(total) {
  const toggleText = showsAll ? "Show fewer" : `Show all ${total}`;
  const toggle = total > FIRST_SHOWN && button({ class: "link", "data-key": "more", click: toggleAll }, toggleText);
  return el("div", "heading", el("h2", {}, "Needs you"), el("span", "badge", total), toggle);
}

function toggleAll() {
  showsAll = !showsAll;
  drawAttention();
}

/** @param {Attention} item */
function card(item) {
  return button(
    { class: "need", "data-state": item.kind, "data-key": item.key, click: () => dealWith(item) },
    el("strong", "clip", item.title),
    item.gist && el("span", "clip quiet", item.gist),
    el("span", "go", wayToDealWith(item).verb),
  );
}
