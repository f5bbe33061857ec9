// The server's answers, as far as the page reads them, and the way to ask for them.

/** @typedef {"blocked" | "pending" | "in_progress" | "completed"} Status */
/**
 * @typedef {{ id: string, subject: string, description: string, status: Status, priority: string, owner: string,
 *   lockedBy: string, blocks: string[], blockedBy: string[], createdAt: string, startedAt: string }} Task
 * @typedef {{ name: string, state: string, host: string | null, agentType: string, inboxName: string,
 *   task: string | null, taskSubject: string | null, unread: number | null, unmergedCommits: number | null }} Agent
 * @typedef {{ name: string, online: boolean, home: boolean, local: boolean, queued: number,
 *   roundTripMs: number | null }} Host
 * @typedef {{ id: string, type: string, fromLabel: string, toLabel: string, timestamp: string, isBroadcast: boolean,
 *   isAbridged: boolean, requestId?: string, content?: string, summary?: string, plan?: string, feedback?: string,
 *   reason?: string, capabilities?: string, status?: string }} Message
 * @typedef {{ kind: string, title: string, gist: string, detail: string, command: string, host: string | null,
 *   requestId: string | null }} Attention
 * @typedef {{ team: { name: string, description: string, budgetCents: number },
 *   stale: { asOf: string | null, reason: string } | null, attention: Attention[], members: Agent[], hosts: Host[],
 *   tasks: Record<Status, Task[]>, taskSummary: Record<Status | "total", number>, messages: Message[],
 *   messageCount: number, requests: Message[], cost: { totalCostCents: number } }} Board
 * @typedef {{ messages: Message[], next: string | null, damaged: unknown[] }} Page
 */

/** @type {Status[]} */
export const STATUSES = ["blocked", "pending", "in_progress", "completed"];

const token = new URLSearchParams(location.search).get("token") ?? "";

/** @param {Board} board */
export function tasksById(board) {
  return new Map(STATUSES.flatMap((status) => board.tasks[status]).map((task) => [task.id, task]));
}

/** Gets a path, or posts `body` to it. @param {string} path @param {object} [body] */
export async function ask(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The board's server cannot be reached.");
  });
  if (response.ok) return response.json();
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(await response.text());
  const { error, hint } = await response.json();
  throw new Error(hint ? `${error}: ${hint}` : error);
}

/** @param {string} team */
export function events(team) {
  return new EventSource(`/api/events/${encodeURIComponent(team)}?token=${encodeURIComponent(token)}`);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
