// What is on its way to the landed branch, and what the check has printed.

/** @import { CheckRun } from "../overview.js" */
import { el, redraw } from "../dom.js";
import { latest } from "../overview.js";
import { briefTime } from "../words.js";
import { reviewTask, showTask } from "./dialog.js";
import { taskWithId } from "./links.js";
import { outline, stageOf, taskList } from "./parts.js";

const extent = { isWhole: false };
let showsOutput = false;

export function drawLanding() {
  const { landing } = latest();
  const ids = landing ? [...landing.inReview, ...landing.waiting] : [];
  const tasks = ids.flatMap((id) => taskWithId(id) ?? []);

  redraw("landing", [landing, tasks.map(outline)], () => {
    if (!landing) return [];
    const words = tasks.length > 0 ? "Landing on " : "Nothing waits to land on ";
    return el(
      "section",
      { "aria-label": "Landing" },
      el("h3", {}, words, el("code", {}, landing.branch)),
      tasks.length > 0 && taskList(tasks, open, extent),
      landing.check && check(landing.check),
    );
  });
}

/** @param {string} id */
function open(id) {
  const task = taskWithId(id);
  if (task && stageOf(task) === "review") {
    reviewTask(id);
  } else {
    showTask(id);
  }
}

/** @param {CheckRun} run */
function check(run) {
  const subjects = run.tasks.map((id) => taskWithId(id)?.subject ?? id);
  const facts = [run.failure, subjects.join(", ") || "the branch itself", briefTime(run.startedAt)];
  const heading = el(
    "summary",
    { "data-key": "check" },
    el("span", { class: "state", "data-state": `check_${run.state}` }, `Check ${run.state}`),
    el("span", "clip quiet", facts.filter(Boolean).join(" · ")),
  );

  // The style keeps the end in view, which is where a check complains.
  const output = el("div", { class: "check-output", "data-key": "output" }, el("pre", {}, run.output || "(no output)"));
  const details = el("details", { open: showsOutput }, heading, el("code", "quiet", `$ ${run.command}`), output);
  details.addEventListener("toggle", () => {
    showsOutput = details.open;
  });
  return details;
}
