// The dependency graph, in layers from left to right. A task stands right of all that it waits for.

/** @import { Board, Task } from "./api.js" */
import { tasksById } from "./api.js";
import { showTask } from "./dialogs.js";
import { button, el, empty, label, redraw, svg } from "./dom.js";

const [WIDTH, HEIGHT, LANE, ACROSS, DOWN, MARGIN] = [168, 56, 4, 40, 14, 16];
const MOST_TASKS = 200;
/** A longer arrow passes behind the tasks in its way. */
const MOST_LAYERS_ROUTED = 8;

/**
 * A task, or with none a lane that keeps room for an arrow to cross a layer.
 * @typedef {{ task?: Task, layer: number, middle: number, before: Place[] }} Place
 */

/** @param {() => Board} current */
export function drawGraph(current) {
  const board = current();
  redraw("tasks", ["graph", board.tasks], () => {
    const all = tasksById(board);
    const needs = dependencies(all);
    if (needs.size === 0) return empty("No dependencies", "Tasks that wait for one another are drawn here.");
    const chosen = choose(all, needs);
    const { places, arrows } = lay(chosen, needs);
    const width = left(Math.max(...places.map((place) => place.layer))) + WIDTH + MARGIN;
    const height = Math.max(...places.map((place) => place.middle)) + HEIGHT / 2 + MARGIN;
    const nodes = places.map((place) => place.task && node(place.task, place, current));
    return [
      el("div", { class: "graph", "data-key": "graph" }, svg("svg", { width, height }, arrows.flatMap(arrow)), nodes),
      chosen.length < needs.size && el("p", "quiet", `The nearest ${chosen.length} of ${needs.size} linked tasks.`),
    ];
  });
}

/** For each task with any link, the tasks that it depends on. @param {Map<string, Task>} all */
function dependencies(all) {
  /** @type {Map<string, Set<string>>} */
  const needs = new Map();
  const link = (/** @type {string} */ first, /** @type {string} */ then) => {
    if (first === then || !all.has(first) || !all.has(then)) return;
    needs.set(first, needs.get(first) ?? new Set()).set(then, (needs.get(then) ?? new Set()).add(first));
  };
  for (const task of all.values()) {
    for (const id of task.blockedBy) link(id, task.id);
    for (const id of task.blocks) link(task.id, id);
  }
  return needs;
}

/**
 * The tasks to draw, each after those that it needs. Of too many, those about where the work is now.
 * @param {Map<string, Task>} all @param {Map<string, Set<string>>} needs
 */
function choose(all, needs) {
  const linked = [...all.values()].filter((task) => needs.has(task.id));
  linked.sort((one, other) => one.createdAt.localeCompare(other.createdAt));
  const done = (/** @type {Task} */ task) => task.status === "completed";
  /** @type {Map<string, Task>} */
  const ordered = new Map();
  const entered = new Set();
  for (const start of [...linked.filter(done), ...linked]) {
    // No recursion, since a chain can be any length. A cycle is cut where it is met.
    for (const path = [start.id]; path.length > 0; ) {
      const id = path.at(-1) ?? "";
      entered.add(id);
      const next = ordered.has(id) ? undefined : [...(needs.get(id) ?? [])].find((need) => !entered.has(need));
      const task = next ? undefined : all.get(path.pop() ?? "");
      if (next) path.push(next);
      if (task) ordered.set(id, task);
    }
  }
  const first = Math.min(linked.filter(done).length - MOST_TASKS / 10, linked.length - MOST_TASKS);
  return [...ordered.values()].slice(Math.max(first, 0)).slice(0, MOST_TASKS);
}

/** @param {Task[]} tasks @param {Map<string, Set<string>>} needs */
function lay(tasks, needs) {
  /** @type {Map<string, Place>} */
  const placeOf = new Map();
  /** @type {Place[][]} */
  const arrows = [];
  for (const task of tasks) {
    const sources = [...(needs.get(task.id) ?? [])].flatMap((id) => placeOf.get(id) ?? []);
    const layer = Math.max(-1, ...sources.map((source) => source.layer)) + 1;
    /** @type {Place} */
    const place = { task, layer, middle: 0, before: [] };
    for (const source of sources) {
      const route = [source];
      for (let at = source.layer + 1; at < layer && layer - source.layer <= MOST_LAYERS_ROUTED; at++) {
        route.push({ layer: at, middle: 0, before: route.slice(-1) });
      }
      place.before.push(...route.slice(-1));
      arrows.push([...route, place]);
    }
    placeOf.set(task.id, place);
  }
  const places = [...new Set([...placeOf.values(), ...arrows.flat()])].sort((one, other) => one.layer - other.layer);
  for (const layer of Map.groupBy(places, (place) => place.layer).values()) stack(layer);
  return { places, arrows };
}

/** Puts each place level with what leads to it, as far as there is room. @param {Place[]} layer */
function stack(layer) {
  const wish = (/** @type {Place} */ { before }) =>
    before.reduce((sum, place) => sum + place.middle, 0) / Math.max(before.length, 1);
  let free = MARGIN;
  for (const place of layer.toSorted((one, other) => wish(one) - wish(other))) {
    const half = (place.task ? HEIGHT : LANE) / 2;
    place.middle = Math.max(wish(place), free + half);
    free = place.middle + half + DOWN;
  }
}

/** @param {number} layer */
function left(layer) {
  return MARGIN + layer * (WIDTH + ACROSS);
}

/** @param {Place[]} route */
function arrow([source, ...rest]) {
  if (!source) return [];
  let [x, y] = [left(source.layer) + WIDTH, source.middle];
  let line = `M${x} ${y}`;
  for (const place of rest) {
    const end = left(place.layer) - (place.task ? 7 : 0);
    line += `C${x + ACROSS / 2} ${y} ${end - ACROSS / 2} ${place.middle} ${end} ${place.middle}`;
    [x, y] = [place.task ? end : end + WIDTH, place.middle];
    line += `H${x}`;
  }
  const kind = source.task?.status === "completed" ? "met" : "unmet";
  return [svg("path", { class: `edge ${kind}`, d: line }), svg("path", { class: kind, d: `M${x} ${y - 4}l7 4-7 4z` })];
}

/** @param {Task} task @param {Place} place @param {() => Board} current */
function node(task, place, current) {
  const click = () => showTask(current, task.id);
  const box = button(
    { class: "node", "data-state": task.status, "data-key": task.id, title: task.subject, click },
    el("span", "clip subject", task.subject),
    el("span", "line", el("span", "state", label(task.status)), el("span", "clip quiet", task.lockedBy || task.owner)),
  );
  const frame = { left: left(place.layer), top: place.middle - HEIGHT / 2, width: WIDTH, height: HEIGHT };
  for (const [side, pixels] of Object.entries(frame)) box.style.setProperty(side, `${pixels}px`);
  return box;
}
