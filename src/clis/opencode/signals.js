// Passes OpenCode's events on to clawteam, as the hooks of other CLIs do, and writes down those that tell of
// tokens and failures.

import { execFile } from "node:child_process";
import fs from "node:fs";

const RECORDED_EVENTS = ["message.updated", "session.status", "session.error", "session.idle"];
const OTHERS_CANCELLED = "The user denied one of your calls, which cancelled the others. Go on without that one.";

/**
 * Runs the hook. If it fails or is aborted, OpenCode goes on as it would without one.
 * @param {object} input
 * @param {AbortSignal} [signal]
 * @returns {Promise<HookOutput>}
 */
function runHook(input, signal) {
  const [program, ...words] = SETUP.hook;
  return new Promise((resolve) => {
    const hook = execFile(program, words, { signal }, (error, output) => {
      resolve(error || output.trim() === "" ? {} : JSON.parse(output).hookSpecificOutput);
    });
    hook.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

/** @param {string} source */
function tellOfStart(source) {
  return runHook({ hook_event_name: "SessionStart", source, transcript_path: SETUP.record });
}

/** @param {EventProperties} request */
function toolCallOf({ permission, patterns, metadata }) {
  const isMarked = metadata.command?.startsWith(SETUP.makesItAsk);
  const command = isMarked ? metadata.command?.slice(SETUP.makesItAsk.length) : metadata.command;
  if (permission === "bash" && command !== undefined) return { tool_name: "Bash", tool_input: { command } };
  return { tool_name: permission, tool_input: { patterns, ...metadata, command } };
}

/** @type {SignalsPlugin} */
export const ClawteamSignals = async ({ client }) => {
  for (const name of SETUP.passingVariables) delete process.env[name];
  await tellOfStart("startup");

  /** @type {Map<string, AbortController>} */
  const openRequests = new Map();
  let wasCompacted = false;

  /** @param {EventProperties} request */
  async function ask(request) {
    const controller = new AbortController();
    openRequests.set(request.id, controller);
    const input = { hook_event_name: "PermissionRequest", ...toolCallOf(request) };
    const { decision } = await runHook(input, controller.signal);
    openRequests.delete(request.id);
    if (decision === undefined) return;

    // A denial rejects all the turn's other requests, and those end the turn.
    const endsTurn = decision.behavior !== "allow" && openRequests.size > 0;

    // The client's own method for this takes no message, without which a denial ends the turn.
    const reply = decision.behavior === "allow" ? "once" : "reject";
    await client._client.post({ url: `/permission/${request.id}/reply`, body: { reply, message: decision.message } });
    if (endsTurn) await runHook({ hook_event_name: "TurnCutShort", message: OTHERS_CANCELLED });
  }

  return {
    event: async ({ event }) => {
      const { type, properties } = event;
      if (RECORDED_EVENTS.includes(type) && properties.info?.role !== "user") {
        fs.appendFileSync(SETUP.record, `${JSON.stringify(event)}\n`, { mode: 0o600 });
      }
      if (type === "permission.asked" && SETUP.waitsForAnswers) ask(properties).catch(() => {});
      if (type === "permission.replied") openRequests.get(properties.requestID)?.abort();
      if (type === "session.compacted") wasCompacted = true;
    },

    "experimental.chat.system.transform": async (_, { system }) => {
      if (!wasCompacted) return;
      const { additionalContext } = await tellOfStart("compact");
      if (additionalContext !== undefined) system.push(additionalContext);
    },
  };
};
