// The tasks as a dependency graph, in layers from left to right. A task stands right of all that it waits for.
//
// It is made in four steps: find the links, choose the tasks to draw, give each a place, and draw.

import { button, el, placeholder, redraw, svg } from "../dom.js";
import { isCompleted, latest, tasksById, workerOf } from "../overview.js";
/** @import { Task } from "../overview.js" */
import { showTask } from "../tasks/dialog.js";
import { label } from "../words.js";

// In pixels.
const NODE_WIDTH = 168;
const NODE_HEIGHT = 56;
const LANE_HEIGHT = 4;
const LAYER_GAP = 40;
const ROW_GAP = 14;
const MARGIN = 16;
const ARROWHEAD_LENGTH = 7;
const ARROWHEAD_SPREAD = 4;

const MOST_TASKS = 200;
/** Where there are too many tasks, this many of the completed ones are kept, to show where the work came from. */
const COMPLETED_KEPT = 20;
/** A longer arrow passes behind the tasks in its way. */
const MOST_LAYERS_ROUTED = 8;

/** @typedef {Map<string, Set<string>>} Prerequisites For each task with any link, the tasks that it depends on. */

/**
 * @typedef {object} Place
 * @property {Task} [task] With none, the place is a lane that keeps room for an arrow to cross its layer.
 * @property {number} layer
 * @property {number} y Of its middle.
 * @property {Place[]} sources The places from which an arrow comes straight here.
 */

/** @typedef {Place[]} Route The places that one arrow joins: a task, any lanes, and a task. */

export function drawGraph() {
  redraw("tasks", ["graph", latest().tasks], () => {
    const all = tasksById();
    const prerequisites = findPrerequisites(all);
    const linkedCount = prerequisites.size;
    if (linkedCount === 0) return placeholder("No dependencies", "Tasks that wait for one another are drawn here.");

    const chosen = chooseTasks(all, prerequisites);
    const { places, routes } = layOut(chosen, prerequisites);
    const note = `The nearest ${chosen.length} of ${linkedCount} linked tasks.`;
    return [picture(places, routes), chosen.length < linkedCount && el("p", "quiet", note)];
  });
}

/** @param {Map<string, Task>} all */
function findPrerequisites(all) {
  /** @type {Prerequisites} */
  const prerequisites = new Map();

  /** @param {string} earlier @param {string} later */
  function link(earlier, later) {
    if (earlier === later || !all.has(earlier) || !all.has(later)) return;
    if (!prerequisites.has(earlier)) prerequisites.set(earlier, new Set());
    if (!prerequisites.has(later)) prerequisites.set(later, new Set());
    prerequisites.get(later)?.add(earlier);
  }

  // A link may be written on either of its tasks.
  for (const task of all.values()) {
    for (const id of task.blockedBy) link(id, task.id);
    for (const id of task.blocks) link(task.id, id);
  }
  return prerequisites;
}

/**
 * The tasks to draw, each after its prerequisites. Of too many, those about where the work has got to.
 * @param {Map<string, Task>} all
 * @param {Prerequisites} prerequisites
 */
function chooseTasks(all, prerequisites) {
  const linked = [...all.values()].filter((task) => prerequisites.has(task.id));
  linked.sort((one, other) => one.createdAt.localeCompare(other.createdAt));
  const completed = linked.filter(isCompleted);

  const completedFirst = [...completed, ...linked].map((task) => task.id);
  const ordered = inDependencyOrder(completedFirst, prerequisites).flatMap((id) => all.get(id) ?? []);

  const excess = linked.length - MOST_TASKS;
  const skipped = Math.max(0, Math.min(excess, completed.length - COMPLETED_KEPT));
  return ordered.slice(skipped, skipped + MOST_TASKS);
}

/**
 * Each id once, after its prerequisites. A cycle is cut where it is met.
 * @param {string[]} ids
 * @param {Prerequisites} prerequisites
 */
function inDependencyOrder(ids, prerequisites) {
  /** @type {string[]} */
  const ordered = [];
  const visited = new Set();
  for (const start of ids) {
    if (visited.has(start)) continue;

    // Depth first, with a stack of our own, since a chain can be any length.
    const stack = [start];
    for (let id = stack.pop(); id !== undefined; id = stack.pop()) {
      visited.add(id);
      const unvisited = [...(prerequisites.get(id) ?? [])].find((earlier) => !visited.has(earlier));
      if (unvisited) {
        stack.push(id, unvisited);
      } else {
        ordered.push(id);
      }
    }
  }
  return ordered;
}

/** @param {Task[]} tasks Each after its prerequisites. @param {Prerequisites} prerequisites */
function layOut(tasks, prerequisites) {
  /** @type {Map<string, Place>} */
  const placeById = new Map();
  /** @type {Route[]} */
  const routes = [];
  for (const task of tasks) {
    const earlier = [...(prerequisites.get(task.id) ?? [])].flatMap((id) => placeById.get(id) ?? []);
    const layer = Math.max(0, ...earlier.map((place) => place.layer + 1));
    const place = { task, layer, y: 0, sources: [] };
    for (const start of earlier) routes.push(connect(start, place));
    placeById.set(task.id, place);
  }

  // From left to right, since a place's height follows from those of its sources.
  const places = [...new Set([...placeById.values(), ...routes.flat()])];
  places.sort((one, other) => one.layer - other.layer);
  for (const layer of Map.groupBy(places, (place) => place.layer).values()) stackLayer(layer);
  return { places, routes };
}

/** Joins two tasks, through a new lane in each layer between. @param {Place} start @param {Place} end */
function connect(start, end) {
  const route = [start];
  let last = start;
  if (end.layer - start.layer <= MOST_LAYERS_ROUTED) {
    for (let layer = start.layer + 1; layer < end.layer; layer++) {
      last = { layer, y: 0, sources: [last] };
      route.push(last);
    }
  }
  end.sources.push(last);
  return [...route, end];
}

/** Puts each place level with its sources, as far as there is room. @param {Place[]} layer */
function stackLayer(layer) {
  const topFirst = layer.toSorted((one, other) => meanSourceY(one) - meanSourceY(other));
  let freeFrom = MARGIN;
  for (const place of topFirst) {
    const halfHeight = (place.task ? NODE_HEIGHT : LANE_HEIGHT) / 2;
    place.y = Math.max(meanSourceY(place), freeFrom + halfHeight);
    freeFrom = place.y + halfHeight + ROW_GAP;
  }
}

/** @param {Place} place */
function meanSourceY({ sources }) {
  if (sources.length === 0) return 0;
  return sources.reduce((sum, source) => sum + source.y, 0) / sources.length;
}

/** @param {Place} place */
function leftEdge(place) {
  return MARGIN + place.layer * (NODE_WIDTH + LAYER_GAP);
}

/** The arrows are one drawing, and the tasks are buttons over it. @param {Place[]} places @param {Route[]} routes */
function picture(places, routes) {
  const width = Math.max(...places.map(leftEdge)) + NODE_WIDTH + MARGIN;
  const height = Math.max(...places.map((place) => place.y)) + NODE_HEIGHT / 2 + MARGIN;
  const arrows = svg("svg", { width, height }, routes.flatMap(arrow));
  const nodes = places.map((place) => place.task && node(place.task, place));
  return el("div", { class: "graph", "data-key": "graph" }, arrows, nodes);
}

/** A line and its head. @param {Route} route */
function arrow([start, ...stops]) {
  if (!start) return [];

  let x = leftEdge(start) + NODE_WIDTH;
  let y = start.y;
  let line = `M${x} ${y}`;
  for (const stop of stops) {
    // It curves to each stop. Then it runs straight through a lane, or leaves room for its head before a task.
    const curveEnd = stop.task ? leftEdge(stop) - ARROWHEAD_LENGTH : leftEdge(stop);
    line += `C${x + LAYER_GAP / 2} ${y} ${curveEnd - LAYER_GAP / 2} ${stop.y} ${curveEnd} ${stop.y}`;
    x = stop.task ? curveEnd : curveEnd + NODE_WIDTH;
    y = stop.y;
    line += `H${x}`;
  }
  const head = `M${x} ${y - ARROWHEAD_SPREAD}L${x + ARROWHEAD_LENGTH} ${y}L${x} ${y + ARROWHEAD_SPREAD}z`;

  const state = start.task && isCompleted(start.task) ? "met" : "unmet";
  return [svg("path", { class: `edge ${state}`, d: line }), svg("path", { class: state, d: head })];
}

/** @param {Task} task @param {Place} place */
function node(task, place) {
  const click = () => showTask(task.id);
  const box = button(
    { class: "node", "data-state": task.status, "data-key": task.id, title: task.subject, click },
    el("span", "clip subject", task.subject),
    el("span", "line", el("span", "state", label(task.status)), el("span", "clip quiet", workerOf(task))),
  );
  box.style.left = `${leftEdge(place)}px`;
  box.style.top = `${place.y - NODE_HEIGHT / 2}px`;
  box.style.width = `${NODE_WIDTH}px`;
  box.style.height = `${NODE_HEIGHT}px`;
  return box;
}
