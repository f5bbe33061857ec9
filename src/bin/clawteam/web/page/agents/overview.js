// The overview, with the fields that only agents' cards and the dialogs of "Needs you" read.

/** @import * as Common from "../overview.js" */
import { latest as latestInCommon } from "../overview.js";

/**
 * @typedef {Common.Attention & { agent: string | null, task?: string }} Attention
 * @typedef {Common.Agent & { outage?: { reason: string }, requests?: { id: string, isShellLine: boolean }[] }} Agent
 * @typedef {Common.Message & { from: string, proposedName?: string }} Message
 */

/**
 * @typedef {object} Fields
 * @property {Attention[]} attention
 * @property {Agent[]} members
 * @property {Message[]} requests
 * @property {Message[]} questions Those to the person that have no reply.
 * @property {{ spentByAgent?: Record<string, string> }} cost
 */

export function latest() {
  return /** @type {Omit<Common.Overview, keyof Fields> & Fields} */ (/** @type {unknown} */ (latestInCommon()));
}
