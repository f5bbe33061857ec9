// The tasks as a dependency graph, in layers from left to right. A task stands right of all that it waits for.
//
// It shows the whole plan, or is centred on one task and shows the chain that holds that up.
// It is made in three steps: choose the tasks to draw, give each a place, and draw.

import { button, el, placeholder, redraw, svg } from "../dom.js";
import { isCompleted, workerOf } from "../overview.js";
/** @import { Task } from "../overview.js" */
import { showTask } from "../tasks/dialog.js";
import { chainBefore, dependentsOf, links, prerequisitesOf, startsOf, taskWithId } from "../tasks/links.js";
import { outline, stageLabel, taskList } from "../tasks/parts.js";
import { changeView, isFiltered, passesFilter, view } from "../tasks/view.js";
import { count } from "../words.js";

// In pixels.
const NODE_WIDTH = 212;
const NODE_HEIGHT = 78;
const LANE_HEIGHT = 4;
const LAYER_GAP = 40;
const ROW_GAP = 14;
const MARGIN = 16;
const ARROWHEAD_LENGTH = 7;
const ARROWHEAD_SPREAD = 4;

const MOST_TASKS = 300;
const NEIGHBOURS_KEPT = 20;
/** Where there are too many tasks, this many of the completed ones are kept, to show where the work came from. */
const COMPLETED_KEPT = 20;
/** A longer arrow passes behind the tasks in its way. */
const MOST_LAYERS_ROUTED = 8;

/**
 * @typedef {object} Place
 * @property {Task} [task] With none, the place is a lane that keeps room for an arrow to cross its layer.
 * @property {number} layer
 * @property {number} y Of its middle.
 * @property {Place[]} sources The places from which an arrow comes straight here.
 */

/** @typedef {Place[]} Route The places that one arrow joins: a task, any lanes, and a task. */

/** @typedef {{ tasks: Task[], total: number }} Chosen The tasks to draw, out of a total that could be. */

/** What the person has asked to see more of. It starts afresh with each centre. */
let extent = freshExtent("");

/** @param {string} centre */
function freshExtent(centre) {
  return { centre, mostTasks: MOST_TASKS, starts: { isWhole: false }, matches: { isWhole: false } };
}

export function drawGraph() {
  const centre = taskWithId(view.centre);
  const hasMoved = extent.centre !== view.centre;
  if (hasMoved) extent = freshExtent(view.centre);

  const matches = isFiltered() ? [...links().all.values()].filter(passesFilter) : [];
  const chain = centre ? chainBefore(centre) : [];
  const starts = startsOf(chain);
  const { tasks, total } = centre ? chooseAround(centre, chain) : chooseAtFront();

  const nodes = tasks.map((task) => [outline(task), prerequisitesOf(task).map(({ id }) => id)]);
  const shown = ["graph", view.centre, total, chain.length, nodes, starts.map(outline), matches.map(outline)];
  const wasShown = document.querySelector(".graph") !== null;
  redraw("tasks", shown, () => [
    matches.length > 0 && offerCentres(matches),
    centre && describeCentre(centre, chain.length, starts),
    tasks.length < total && offerMore(tasks.length, total),
    total > 0 && picture(layOut(inDependencyOrder(tasks))),
    total === 0 && placeholder("No dependencies", "Tasks that wait for one another are drawn here."),
  ]);

  if (hasMoved || !wasShown) {
    document.querySelector(".node[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }
}

/** @param {string} id */
function centreOn(id) {
  changeView({ centre: id, words: "", owner: "", priority: "", status: "" });
}

/** @param {Task[]} matches */
function offerCentres(matches) {
  return el("div", "graph-note", el("h3", {}, "Centre on"), taskList(matches, centreOn, extent.matches));
}

/** @param {Task} centre @param {number} chainLength @param {Task[]} starts */
function describeCentre(centre, chainLength, starts) {
  const leave = button({ class: "link", click: () => centreOn("") }, "Show the whole plan");
  const cause = `It waits for ${count(chainLength, "unfinished task")}, starting with:`;
  return el(
    "div",
    "graph-note",
    el("div", "line", el("h3", {}, centre.subject), leave),
    el("p", "quiet", chainLength > 0 ? cause : "No other task holds it up."),
    starts.length > 0 && taskList(starts, centreOn, extent.starts),
  );
}

/** @param {number} drawn @param {number} total */
function offerMore(drawn, total) {
  const click = () => {
    extent.mostTasks *= 2;
    drawGraph();
  };
  const words = `The nearest ${drawn} of ${count(total, "linked task")}. Search for any task to centre on it. `;
  return el("p", "graph-cut quiet", words, button({ class: "link", "data-key": "more", click }, "Draw more"));
}

/**
 * A task, the chain that holds it up, and its other neighbours.
 * @param {Task} centre
 * @param {Task[]} chain The nearest first.
 * @returns {Chosen}
 */
function chooseAround(centre, chain) {
  const neighbours = [...dependentsOf(centre), ...prerequisitesOf(centre).filter(isCompleted)];
  // A few neighbours come first, so that neither a long chain nor a wide fan crowds the other out.
  const related = [...new Set([centre, ...neighbours.slice(0, NEIGHBOURS_KEPT), ...chain, ...neighbours])];
  return { tasks: related.slice(0, extent.mostTasks), total: related.length };
}

/** All linked tasks. Of too many, those about where the work has got to. @returns {Chosen} */
function chooseAtFront() {
  const { all, prerequisites, dependents } = links();
  const linked = [...all.values()].filter(({ id }) => prerequisites.has(id) || dependents.has(id));
  linked.sort((one, other) => one.createdAt.localeCompare(other.createdAt));
  const completed = linked.filter(isCompleted).sort((one, other) => one.updatedAt.localeCompare(other.updatedAt));
  const ordered = inDependencyOrder([...completed, ...linked]);

  const excess = linked.length - extent.mostTasks;
  const skipped = Math.max(0, Math.min(excess, completed.length - COMPLETED_KEPT));
  return { tasks: ordered.slice(skipped, skipped + extent.mostTasks), total: linked.length };
}

/** Each task once, after those of its prerequisites that are here. A cycle is cut. @param {Task[]} tasks */
function inDependencyOrder(tasks) {
  /** @type {Task[]} */
  const ordered = [];
  const unvisited = new Set(tasks);
  for (const start of unvisited) {
    // Depth first, with a stack of our own, since a chain can be any length.
    const stack = [start];
    for (let task = stack.pop(); task; task = stack.pop()) {
      unvisited.delete(task);
      const next = prerequisitesOf(task).find((earlier) => unvisited.has(earlier));
      if (next) {
        stack.push(task, next);
      } else {
        ordered.push(task);
      }
    }
  }
  return ordered;
}

/** @param {Task[]} tasks Each after its prerequisites. */
function layOut(tasks) {
  /** @type {Map<string, Place>} */
  const placeById = new Map();
  /** @type {Route[]} */
  const routes = [];
  for (const task of tasks) {
    const earlier = prerequisitesOf(task).flatMap(({ id }) => placeById.get(id) ?? []);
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

/** The arrows are one drawing, and the tasks are buttons over it. @param {ReturnType<typeof layOut>} layout */
function picture({ places, routes }) {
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
  const current = task.id === view.centre && "true";
  const box = button(
    { class: "node", "aria-current": current, "data-key": task.id, title: task.subject, click },
    el("span", "subject", task.subject),
    el("span", "line", stageLabel(task), el("span", "clip quiet", workerOf(task))),
  );
  box.style.left = `${leftEdge(place)}px`;
  box.style.top = `${place.y - NODE_HEIGHT / 2}px`;
  box.style.width = `${NODE_WIDTH}px`;
  box.style.height = `${NODE_HEIGHT}px`;
  return box;
}
