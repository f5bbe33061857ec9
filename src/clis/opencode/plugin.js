// Adds clawteam's allow list to the user's own rules. Of two rules that match, the later wins.
//
// OpenCode's rules are wildcards, which cannot tell a safe command from one that only starts like it. So
// the rules allow the starts, and a line that is not safe is given one more command, which no rule allows.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const MAKES_IT_ASK = ": this line is not on the allow list of clawteam\n";
// It means the shell too, and as a key of its own it comes after all of the user's.
const OUR_KEY = "bash*";

const SAFE_FORMS = LIST.forms.map((form) => new RegExp(`^(${form})$`));
const FIRST_COMMAND = new RegExp(`^(?<command>[\\w./-]+${LIST.anyArguments})($|${LIST.separator})`);
const CHANGE_OF_FOLDER = /^cd [\w./][\w./-]*$/;
const GUARDED_NAMES = new Set(LIST.guardedNames.map((name) => name.toLowerCase()));

function matches(wildcard, text) {
  const atHome = wildcard.replace(/^(~|\$HOME)(?=\/|$)/, os.homedir());
  const escaped = atHome.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const pattern = escaped.replaceAll("*", ".*").replaceAll("?", ".").replace(/ \.\*$/, "( .*)?");
  return new RegExp(`^${pattern}$`, "s").test(text);
}

// The user's rules for one kind of permission, in their order.
function rulesFor(kind, permissions) {
  const rules = [];
  for (const [kinds, value] of Object.entries(permissions)) {
    if (!matches(kinds, kind)) continue;
    const actions = typeof value === "string" ? { "*": value } : value;
    for (const [wildcard, action] of Object.entries(actions)) rules.push({ wildcard, action });
  }
  return rules;
}

function allows(rules, text) {
  return rules.findLast((rule) => matches(rule.wildcard, text))?.action === "allow";
}

// Ours go after the user's rule for all commands, if that is to ask, and before their particular ones.
function withOurRules(permissions) {
  const theirs = rulesFor("bash", permissions);
  const general = theirs.findLastIndex((rule) => rule.wildcard === "*");
  if (general >= 0 && theirs[general].action !== "ask") return permissions;

  const shell = { "*": "ask" };
  for (const start of LIST.starts) shell[`${start} *`] = "allow";
  for (const { wildcard, action } of theirs.slice(general + 1)) {
    // A key that is only set again would keep its earlier place.
    delete shell[wildcard];
    shell[wildcard] = action;
  }
  return { ...permissions, [OUR_KEY]: shell };
}

function isSafe(line, theirRules, folder, root) {
  let rest = line.trim();
  while (rest !== "") {
    const first = FIRST_COMMAND.exec(rest);
    if (!first?.groups) return false;

    const command = first.groups.command;
    if (CHANGE_OF_FOLDER.test(command)) {
      folder = path.resolve(folder, command.slice("cd ".length));
    } else if (!allows(theirRules, command)) {
      if (!SAFE_FORMS.some((form) => form.test(command))) return false;
      if (partsBelow(root, realPath(folder)) === null) return false;
    }
    rest = rest.slice(first[0].length);
  }
  return true;
}

// Where a write to `file` would land. It throws for a link that leads nowhere.
function realPath(file) {
  if (fs.lstatSync(file, { throwIfNoEntry: false })) return fs.realpathSync(file);
  return path.join(realPath(path.dirname(file)), path.basename(file));
}

function partsBelow(root, file) {
  const parts = path.relative(root, file).split(path.sep);
  return parts[0] === ".." ? null : parts;
}

function filesWrittenBy(tool, args) {
  if (["write", "edit", "multiedit"].includes(tool)) return [args.filePath];
  const headers = (args.patchText ?? "").matchAll(/^\s*\*\*\* (?:\w+ File|Move to):([^\n]*)/gm);
  return Array.from(headers, (header) => header[1].trim());
}

// OpenCode's own check goes by the path as it is written, and so follows links out of the worktree.
function requireOrdinaryFile(typed, folder, root, theirOutsideRules) {
  // After a link, `..` leads elsewhere than it seems to.
  if (typed.split("/").includes("..")) throw new Error(`Name ${typed} by a path without "..".`);

  const file = realPath(path.resolve(folder, typed));
  const parts = partsBelow(root, file);
  if (parts === null) {
    if (allows(theirOutsideRules, path.join(path.dirname(file), "*"))) return;
    throw new Error(`${typed} is outside your working directory, so you may not write it.`);
  }
  if (parts.some((part) => GUARDED_NAMES.has(part.toLowerCase()))) {
    throw new Error(`${typed} decides which commands run, so ask the user to change it.`);
  }
}

export const Clawteam = async ({ directory, worktree }) => {
  for (const name of LIST.passingVariables) delete process.env[name];

  // Outside a repository, its worktree is the root of the file system.
  const root = fs.realpathSync(worktree === "/" ? directory : worktree);
  let theirs = {};

  return {
    config: async (config) => {
      theirs = typeof config.permission === "string" ? { "*": config.permission } : (config.permission ?? {});
      config.permission = withOurRules(theirs);
    },

    "tool.execute.before": async ({ tool }, { args }) => {
      if (tool === "bash") {
        const folder = path.resolve(directory, args.workdir ?? ".");
        if (!isSafe(args.command, rulesFor("bash", theirs), folder, root)) {
          args.command = MAKES_IT_ASK + args.command;
        }
        return;
      }
      for (const file of filesWrittenBy(tool, args)) {
        requireOrdinaryFile(file, directory, root, rulesFor("external_directory", theirs));
      }
    },
  };
};
