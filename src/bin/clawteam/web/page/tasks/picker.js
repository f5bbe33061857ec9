// The part of a form that chooses the tasks to wait for: those chosen, a search, and a menu of what that finds.

import { button, el } from "../dom.js";
import { isCompleted } from "../overview.js";
import { count } from "../words.js";
import { links, taskWithId } from "./links.js";
import { hasWords } from "./view.js";

const MOST_OFFERED = 100;
const LONGEST_CHOICE = 80;

/** @param {string[]} initial @param {string} [ownId] That of the task which is to wait. */
export function pickTasks(initial, ownId) {
  let chosen = new Set(initial);
  const chips = el("div", "chips");
  const search = el("input", { placeholder: "Find a task", "aria-label": "Find a task", autocomplete: "off" });
  const menu = el("select", { "aria-label": "Waits for" });

  function matches() {
    const offered = [...links().all.values()].filter(
      (task) => !isCompleted(task) && task.id !== ownId && !chosen.has(task.id) && hasWords(task, search.value),
    );
    return offered.sort((one, other) => other.createdAt.localeCompare(one.createdAt));
  }

  function drawMenu() {
    const found = matches();
    const prompt = found.length > 0 ? `Choose from ${count(found.length, "task")}…` : "No task to add";
    const first = found.slice(0, MOST_OFFERED);
    const options = first.map((task) => el("option", { value: task.id }, task.subject.slice(0, LONGEST_CHOICE)));
    menu.replaceChildren(el("option", { value: "" }, prompt), ...options);
    if (found.length > first.length) {
      menu.append(el("option", { disabled: true }, `Search for the other ${found.length - first.length}`));
    }
  }

  /** @param {string} id */
  function chip(id) {
    const subject = taskWithId(id)?.subject ?? id;
    const click = () => {
      choose([...chosen].filter((other) => other !== id));
      menu.focus();
    };
    return button({ class: "chip", "aria-label": `Remove ${subject}`, click }, el("span", "clip", subject), "×");
  }

  /** @param {string[]} ids */
  function choose(ids) {
    chosen = new Set(ids);
    chips.replaceChildren(...[...chosen].map(chip));
    drawMenu();
  }

  /** @param {string | undefined} id */
  function add(id) {
    if (!id) return;
    search.value = "";
    choose([...chosen, id]);
  }

  menu.addEventListener("change", () => add(menu.value));
  search.addEventListener("input", drawMenu);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
    // Enter here must not send the form.
    event.preventDefault();
    const [only, another] = matches();
    if (another) {
      menu.focus();
    } else {
      add(only?.id);
    }
  });
  choose(initial);

  const element = el("div", "picker", el("span", "quiet", "Waits for"), chips, el("div", "pair", search, menu));
  return { element, choose, chosen: () => [...chosen] };
}
