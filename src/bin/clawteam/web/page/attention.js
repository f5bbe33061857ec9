/** @import { Attention, Board } from "./api.js" */
import { reviewRequest, showAttention } from "./dialogs.js";
import { button, el, redraw } from "./dom.js";

const FIRST_SHOWN = 6;
let showsAll = false;

/** @param {() => Board} current */
export function drawAttention(current) {
  const { attention } = current();
  redraw("attention", [attention, showsAll], () => {
    if (attention.length === 0) return el("p", "calm", "Nothing needs you.");
    const toggle = () => {
      showsAll = !showsAll;
      drawAttention(current);
    };
    const more = attention.length > FIRST_SHOWN && (showsAll ? "Show fewer" : `Show all ${attention.length}`);
    const cards = attention.slice(0, showsAll ? undefined : FIRST_SHOWN).map((item) => card(item, current));
    return [
      el(
        "div",
        "heading",
        el("h2", {}, "Needs you"),
        el("span", "badge", attention.length),
        more && button({ class: "link", "data-key": "more", click: toggle }, more),
      ),
      el("div", "needs", cards),
    ];
  });
}

/** @param {Attention} item @param {() => Board} current */
function card(item, current) {
  const click = () => (item.requestId ? reviewRequest(current(), item) : showAttention(item));
  return button(
    { class: "need", "data-state": item.kind, "data-key": item.requestId ?? item.title, click },
    el("strong", "clip", item.title),
    el("span", "clip quiet", item.gist || item.command),
    el("span", "go", item.requestId ? "Review" : "Details"),
  );
}
