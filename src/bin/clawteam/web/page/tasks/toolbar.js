// What stands over the tasks: a search and filters, and the tasks that were last created and finished.

/** @import { Task } from "../overview.js" */
import { button, el, redraw } from "../dom.js";
import { choice, select } from "../form.js";
import { latest, STATUSES, workerOf } from "../overview.js";
import { count, label } from "../words.js";
import { showTask } from "./dialog.js";
import { links } from "./links.js";
import { outline, PRIORITIES } from "./parts.js";
import { changeView, isFiltered, NOBODY, passesFilter, view } from "./view.js";

const RECENT_SHOWN = 3;
/** With no more than this, every task is in view anyway. */
const FEW_TASKS = 6;

// It is made once, so that typing is never disturbed.
const search = el("input", { placeholder: "Search tasks", "aria-label": "Search tasks", autocomplete: "off" });
search.addEventListener("input", () => changeView({ words: search.value }));

const filters = el("div", "task-filters", search, el("div", { id: "task-menus" }), el("div", { id: "task-matches" }));
export const toolbar = el("div", {}, filters, el("div", { id: "recent-tasks" }));

export function drawToolbar() {
  const tasks = [...links().all.values()];
  filters.hidden = tasks.length === 0;
  if (search.value !== view.words) search.value = view.words;

  const owners = [...new Set([...tasks.map(workerOf), view.owner])].filter((name) => name && name !== NOBODY).sort();
  redraw("task-menus", [owners, view.status, view.owner, view.priority], () => [
    menu("status", STATUSES, label),
    menu("owner", [...owners, NOBODY], String),
    menu("priority", PRIORITIES, label),
  ]);

  const matches = isFiltered() && `${tasks.filter(passesFilter).length} of ${count(tasks.length, "task")}`;
  const click = () => changeView({ words: "", owner: "", priority: "", status: "" });
  redraw("task-matches", matches, () =>
    matches ? [el("span", "quiet", matches), button({ class: "link", click }, "Clear")] : [],
  );
  drawRecent(tasks.length > FEW_TASKS && !isFiltered() ? tasks : []);
}

/** @param {"status" | "owner" | "priority"} name @param {string[]} values @param {(value: string) => string} word */
function menu(name, values, word) {
  const choices = values.map((value) => choice(value, word(value)));
  const control = select(name, [choice("", `Any ${name}`), ...choices], view[name]);
  control.ariaLabel = `Filter by ${name}`;
  control.dataset.key = name;
  control.addEventListener("change", () => changeView({ [name]: control.value }));
  return control;
}

/** A long column or a large graph may have no room for these. @param {Task[]} tasks */
function drawRecent(tasks) {
  const newest = tasks.toSorted((one, other) => other.createdAt.localeCompare(one.createdAt)).slice(0, RECENT_SHOWN);
  const finished = tasks.length > 0 ? latest().tasks.completed.slice(0, RECENT_SHOWN) : [];

  /** @param {string} name @param {Task[]} recent */
  const group = (name, recent) => {
    const chips = recent.map(({ id, subject }) =>
      button({ class: "chip", "data-key": name + id, click: () => showTask(id) }, el("span", "clip", subject)),
    );
    const attributes = { class: "chips", role: "group", "aria-label": name };
    return chips.length > 0 && el("div", attributes, el("span", "quiet", name), chips);
  };
  redraw("recent-tasks", [newest.map(outline), finished.map(outline)], () => [
    group("Newest", newest),
    group("Last finished", finished),
  ]);
}
