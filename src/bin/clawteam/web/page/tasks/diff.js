// A diff, file by file, with a box for a comment under any line that is chosen. All of it is text.

import { button, el } from "../dom.js";
import { count } from "../words.js";

/**
 * @typedef {{ kind: "added" | "removed" | "kept" | "mark", number: number, text: string, isCut?: boolean }} Line
 * @typedef {{ name: string, notes: string[], lines: Line[], linesLeftOut: number }} File
 * @typedef {{ seen: string, files: File[], isCut: boolean }} Diff
 * @typedef {Map<string, { file: string, line: number, text: string }>} Comments By their place in the diff.
 */

const SIGNS = { added: "+", removed: "−", kept: " ", mark: " " };
/** After this many lines, further files are drawn only when they are opened. */
const MOST_LINES_OPEN = 1500;

/** @param {Diff} diff @param {Comments | undefined} comments With none, it is only to be read. */
export function drawDiff(diff, comments) {
  if (diff.files.length === 0) return [el("p", "quiet", "It changes no file.")];

  const advice = comments ? " Choose a line's number to comment on it." : "";
  const parts = [el("p", "quiet", `${count(diff.files.length, "file")}.${advice}`)];
  const isPartial = (/** @type {File} */ file) => file.linesLeftOut > 0 || file.lines.some((line) => line.isCut);
  if (diff.isCut || diff.files.some(isPartial)) {
    const command = el("code", {}, "clawteam task diff");
    parts.push(el("p", "problem", "Part of this diff is too large to show. ", command, " has all of it."));
  }

  let linesSoFar = 0;
  const sections = diff.files.map((file, index) => {
    const hasComment = [...(comments?.values() ?? [])].some((comment) => comment.file === file.name);
    const isOpen = linesSoFar < MOST_LINES_OPEN || hasComment;
    linesSoFar += file.lines.length;
    return drawFile(file, index, isOpen, comments);
  });
  return [...parts, ...sections, ...(diff.isCut ? [el("p", "problem", "The diff goes on from here.")] : [])];
}

/** @param {File} file @param {number} index @param {boolean} isOpen @param {Comments | undefined} comments */
function drawFile(file, index, isOpen, comments) {
  /** @param {"added" | "removed"} kind */
  const tally = (kind) => el("span", kind, SIGNS[kind], file.lines.filter((line) => line.kind === kind).length);
  const isWhole = file.linesLeftOut === 0;
  const heading = el("summary", {}, el("code", {}, file.name), isWhole && [tally("added"), tally("removed")]);
  const section = el("details", { class: "file", open: isOpen }, heading);

  const fill = () => {
    if (section.childElementCount > 1) return;
    const notes = file.notes.map((note) => el("p", "quiet", note));
    const lines = file.lines.map((line, place) => drawLine(file, line, `${index} ${place}`, comments));
    const rest = !isWhole && el("p", "problem", `Not shown: ${count(file.linesLeftOut, "more line")}.`);
    section.append(el("div", {}, notes, lines, rest));
  };
  if (isOpen) fill();
  section.addEventListener("toggle", fill);
  return section;
}

/** @param {File} file @param {Line} line @param {string} place @param {Comments | undefined} comments */
function drawLine(file, line, place, comments) {
  const text = el("code", {}, `${SIGNS[line.kind]} ${line.text}`, line.isCut && el("span", "problem", " … cut"));
  if (line.kind === "mark") return el("div", "diff-line mark", el("span"), text);

  const isRemoved = line.kind === "removed";
  const number = isRemoved ? "−" : line.number;
  if (!comments) return el("div", `diff-line ${line.kind}`, el("span", "number", number), text);

  const where = `${isRemoved ? "the line removed at " : ""}${file.name}:${line.number}`;
  // The author's file no longer has a removed line, so the comment quotes it.
  const quote = isRemoved ? `(on the removed line \`${line.text.trim()}\`) ` : "";
  const opener = button({ class: "number", "aria-label": `Comment on ${where}` }, number);
  const row = el("div", `diff-line ${line.kind}`, opener, text);

  const addBox = () => {
    const draft = comments.get(place)?.text.slice(quote.length);
    const box = el("textarea", { rows: 2, "aria-label": `Your comment on ${where}`, placeholder: "Comment" }, draft);
    box.addEventListener("input", () => {
      if (box.value.trim()) {
        comments.set(place, { file: file.name, line: line.number, text: quote + box.value });
      } else {
        comments.delete(place);
      }
    });
    row.append(box);
    return box;
  };
  opener.addEventListener("click", () => {
    const box = row.querySelector("textarea");
    if (box && !comments.has(place)) {
      box.remove();
    } else {
      (box ?? addBox()).focus();
    }
  });
  if (comments.has(place)) addBox();
  return row;
}
