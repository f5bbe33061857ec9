// Adds clawteam's allow list to the user's own rules. Of two rules that match, the later wins.
//
// OpenCode's rules are wildcards, which cannot tell a safe command from one that only starts like it. So
// the rules allow the starts, and a line that is not safe is given one more command, which no rule allows.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

// It means the shell too, and as a key of its own it comes after all of the user's.
const OUR_KEY = "bash*";

const SAFE_FORMS = LIST.forms.map((form) => new RegExp(`^(${form})$`));
const FIRST_COMMAND = new RegExp(`^(?<command>[\\w./-]+${LIST.anyArguments})($|${LIST.separator})`);
const CHANGE_OF_FOLDER = /^cd [\w./][\w./-]*$/;
const GUARDED_NAMES = new Set(LIST.guardedNames.map((name) => name.toLowerCase()));

/**
 * @param {string} wildcard
 * @param {string} text
 */
function matches(wildcard, text) {
  const atHome = wildcard.replace(/^(~|\$HOME)(?=\/|$)/, os.homedir());
  const escaped = atHome.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const pattern = escaped.replaceAll("*", ".*").replaceAll("?", ".").replace(/ \.\*$/, "( .*)?");
  return new RegExp(`^${pattern}$`, "s").test(text);
}

/**
 * A single action stands for a rule about everything.
 * @param {Permission | string | undefined} setting
 * @returns {Permission}
 */
function spelledOut(setting) {
  return typeof setting === "string" ? { "*": setting } : (setting ?? {});
}

/**
 * The user's rules for one kind of permission, in their order.
 * @param {string} kind
 * @param {Permission} permissions
 */
function rulesFor(kind, permissions) {
  const rules = [];
  for (const [kinds, value] of Object.entries(permissions)) {
    if (!matches(kinds, kind)) continue;
    const actions = typeof value === "string" ? { "*": value } : value;
    for (const [wildcard, action] of Object.entries(actions)) rules.push({ wildcard, action });
  }
  return rules;
}

/**
 * @param {Rule[]} rules
 * @param {string} text
 */
function actionFor(rules, text) {
  return rules.findLast((rule) => matches(rule.wildcard, text))?.action;
}

/**
 * Each of the project's files that the worktree lacks is asked by itself, so that it can only forbid.
 * @param {string} kind
 * @param {string} text
 */
function requireNotDenied(kind, text) {
  for (const setting of LIST.leftBehind) {
    if (actionFor(rulesFor(kind, spelledOut(setting)), text) === "deny") {
      throw new Error(`The user's rules for this project deny it (${kind}: ${text}).`);
    }
  }
}

/**
 * The commands of a line, as far as they are plain, and then the rest in one piece.
 * @param {string} line
 */
function commandsIn(line) {
  const plain = [];
  let rest = line.trim();
  for (let first = FIRST_COMMAND.exec(rest); first?.groups; first = FIRST_COMMAND.exec(rest)) {
    plain.push(first.groups.command);
    rest = rest.slice(first[0].length);
  }
  return { plain, rest };
}

/**
 * Ours go after the user's rule for all commands, if that is to ask, and before their particular ones.
 * @param {Permission} permissions
 */
function withOurRules(permissions) {
  const theirs = rulesFor("bash", permissions);
  const general = theirs.findLastIndex((rule) => rule.wildcard === "*");
  if (general >= 0 && theirs[general].action !== "ask") return permissions;

  /** @type {Record<string, string>} */
  const shell = { "*": "ask" };
  for (const start of LIST.starts) shell[`${start} *`] = "allow";
  for (const { wildcard, action } of theirs.slice(general + 1)) {
    // A key that is only set again would keep its earlier place.
    delete shell[wildcard];
    shell[wildcard] = action;
  }
  return { ...permissions, [OUR_KEY]: shell };
}

/**
 * @param {string} line
 * @param {Rule[]} theirRules
 * @param {string} folder
 * @param {string} root
 */
function isSafe(line, theirRules, folder, root) {
  const { plain, rest } = commandsIn(line);
  for (const command of plain) {
    if (CHANGE_OF_FOLDER.test(command)) {
      folder = path.resolve(folder, command.slice("cd ".length));
    } else if (actionFor(theirRules, command) !== "allow") {
      if (!SAFE_FORMS.some((form) => form.test(command))) return false;
      if (partsBelow(root, realPath(folder)) === null) return false;
    }
  }
  return rest === "";
}

/**
 * Where a write to `file` would land. It throws for a link that leads nowhere.
 * @param {string} file
 * @returns {string}
 */
function realPath(file) {
  if (fs.lstatSync(file, { throwIfNoEntry: false })) return fs.realpathSync(file);
  return path.join(realPath(path.dirname(file)), path.basename(file));
}

/**
 * @param {string} root
 * @param {string} file
 */
function partsBelow(root, file) {
  const parts = path.relative(root, file).split(path.sep);
  return parts[0] === ".." ? null : parts;
}

/**
 * @param {string} tool
 * @param {ToolArguments} args
 */
function filesWrittenBy(tool, args) {
  if (["write", "edit", "multiedit"].includes(tool)) return [args.filePath];
  const headers = (args.patchText ?? "").matchAll(/^\s*\*\*\* (?:\w+ File|Move to):([^\n]*)/gm);
  return Array.from(headers, (header) => header[1].trim());
}

/**
 * OpenCode's own check goes by the path as it is written, and so follows links out of the worktree.
 * @param {string} typed
 * @param {string} folder
 * @param {string} root
 * @param {Rule[]} theirOutsideRules
 */
function requireOrdinaryFile(typed, folder, root, theirOutsideRules) {
  // After a link, `..` leads elsewhere than it seems to.
  if (typed.split("/").includes("..")) throw new Error(`Name ${typed} by a path without "..".`);

  const file = realPath(path.resolve(folder, typed));
  const parts = partsBelow(root, file);
  if (parts === null) {
    if (actionFor(theirOutsideRules, path.join(path.dirname(file), "*")) === "allow") return;
    throw new Error(`${typed} is outside your working directory, so you may not write it.`);
  }
  if (parts.some((part) => GUARDED_NAMES.has(part.toLowerCase()))) {
    throw new Error(`${typed} decides which commands run, so ask the user to change it.`);
  }
  requireNotDenied("edit", parts.join("/"));
}

/** @type {OpenCodePlugin} */
export const Clawteam = async ({ directory, worktree }) => {
  // Outside a repository, its worktree is the root of the file system.
  const root = fs.realpathSync(worktree === "/" ? directory : worktree);
  /** @type {Permission} */
  let theirs = {};

  return {
    config: async (config) => {
      theirs = spelledOut(config.permission);
      config.permission = withOurRules(theirs);
    },

    "tool.execute.before": async ({ tool }, { args }) => {
      if (tool === "bash") {
        const { plain, rest } = commandsIn(args.command);
        const others = rest.split(/[;&|\n]/).filter((part) => part.trim() !== "");
        for (const command of [...plain, ...others]) requireNotDenied("bash", command.trim());

        const folder = path.resolve(directory, args.workdir ?? ".");
        if (!isSafe(args.command, rulesFor("bash", theirs), folder, root)) {
          args.command = LIST.makesItAsk + args.command;
        }
        return;
      }
      if (tool === "read") {
        requireNotDenied("read", path.relative(root, realPath(path.resolve(directory, args.filePath))));
        return;
      }

      const files = filesWrittenBy(tool, args);
      if (files.length === 0) requireNotDenied(tool, args.url ?? "*");
      for (const file of files) {
        requireOrdinaryFile(file, directory, root, rulesFor("external_directory", theirs));
      }
    },
  };
};
