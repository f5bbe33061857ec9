// Answering an agent that waits to be allowed something.

/** @import { Action, ValueOf } from "../form.js" */
/** @import { Attention } from "../overview.js" */
import { teamRequest } from "../api.js";
import { el } from "../dom.js";
import { field } from "../form.js";
import { count } from "../words.js";
import { findAgent } from "./facts.js";
import { lineInput, openItem } from "./item.js";

/** @param {Attention} item */
export function answerPermission(item) {
  const allow = async () => {
    await answer(item, { answer: "allow" });
    return "Allowed.";
  };
  /** @param {ValueOf} value */
  const deny = async (value) => {
    await answer(item, { answer: "deny", reason: value("reason") });
    return "Denied.";
  };
  const offerAlways = async () => {
    allowAlways(item);
    return "";
  };

  /** @type {Action[]} */
  const actions = [
    { name: "Allow", decides: true, run: allow },
    { name: "Deny", decides: true, danger: true, run: deny },
  ];
  // An answer for always covers only lines of a shell.
  const request = findAgent(item.agent)?.requests?.find(({ id }) => id === item.requestId);
  if (request?.isShellLine) actions.push({ name: "Always allow…", decides: true, run: offerAlways });

  const reason = field("Reason, if you deny", el("textarea", { name: "reason", rows: 2 }));
  openItem(item, [...wholeCommand(item), reason], actions);
}

/** @param {Attention} item */
function allowAlways(item) {
  /** @param {ValueOf} value */
  const run = async (value) => {
    await answer(item, { answer: "always", start: value("start") });
    return "Allowed, now and always.";
  };

  // The whole of the first line is the narrowest start. It is for the person to widen it.
  const [firstLine = ""] = item.detail.trim().split("\n");
  const body = [
    ...wholeCommand(item),
    field("Also allow every command that starts with", lineInput("start", firstLine)),
    el("p", "quiet", "This holds for all of the team's agents on that host."),
  ];
  openItem(item, body, [{ name: "Always allow", decides: true, run }]);
}

/** The item's detail spells out each character that would not show. @param {Attention} item */
function wholeCommand(item) {
  // The end of a long command is below the fold, so its length is said first.
  const lines = item.detail.split("\n").length;
  const size = `${count(lines, "line")}, ${count([...item.detail].length, "character")}`;
  const host = findAgent(item.agent)?.host;
  return [el("p", "quiet", host ? `On host ${host} · ${size}` : size), el("pre", "whole", item.detail)];
}

/** @param {Attention} item @param {object} body */
function answer(item, body) {
  return teamRequest("permissions", { request: item.requestId, ...body });
}
