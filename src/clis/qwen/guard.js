// Qwen Code's hook for each command and edit. It reads the call as JSON, and exits with 2 to stop it.
// Qwen replaces variables in its settings, which hold this text, so no dollar sign may appear here.

const fs = require("node:fs");
const path = require("node:path");

/** @type {{ commandLine: string, folder: string, guardedNames: string[] }} */
const limits = JSON.parse(process.env.CLAWTEAM_QWEN_LIMITS ?? "");
const call = JSON.parse(fs.readFileSync(0, "utf8"));

/** @param {string} reason */
function stop(reason) {
  console.error(reason);
  process.exit(2);
}

/**
 * Where a file is, or would be, once links are followed. It throws at a link that leads nowhere.
 * @param {string} file
 * @returns {string}
 */
function resolved(file) {
  if (fs.lstatSync(file, { throwIfNoEntry: false })) {
    return fs.realpathSync.native(file);
  }
  return path.join(resolved(path.dirname(file)), path.basename(file));
}

/** @param {string} line */
function checkCommand(line) {
  if (!new RegExp(limits.commandLine).test(line.trim())) {
    stop("Only the commands of clawteam and git that a worker needs may run, with plain words and quoted text.");
  }
}

/** @param {string} file */
function checkEdit(file) {
  // Qwen tidies a path before it writes, and might then reach another file than the one judged here.
  if (file !== file.trim() || file.includes("\\") || file.split("/").includes("..")) {
    stop("Give the file's plain, full path.");
  }

  const root = resolved(limits.folder);
  const place = resolved(path.resolve(root, file));
  const names = path.relative(root, place).split(path.sep);
  if (names[0] === "..") {
    stop("Only files in the working directory may be edited.");
  }

  // Some file systems ignore case.
  const guarded = limits.guardedNames.map((name) => name.toLowerCase());
  if (names.some((name) => guarded.includes(name.toLowerCase()))) {
    stop("That file decides what may run, so only a person may edit it.");
  }
}

if (call.permission_mode === "plan") {
  stop("The user keeps Qwen Code in plan mode, so nothing may be run or edited.");
}
const input = call.tool_input;
if (["run_shell_command", "monitor"].includes(call.tool_name)) {
  checkCommand(input.command);
} else {
  checkEdit(call.tool_name === "notebook_edit" ? input.notebook_path : input.file_path);
}
