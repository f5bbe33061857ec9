// The way to the server. Each request carries the token from the page's own link.

import { latest } from "./overview.js";

const token = new URLSearchParams(location.search).get("token") ?? "";

/**
 * Gets a path, or posts `body` to it. What it throws is worded for a person.
 * @param {string} path
 * @param {object} [body]
 */
export async function request(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };

  let response;
  try {
    response = await fetch(`/api/${path}`, options);
  } catch (cause) {
    throw new Error("The board's server cannot be reached.", { cause });
  }

  if (!response.ok) throw new Error(await describeFailure(response));
  return response.json();
}

/**
 * The same, about the team on show.
 * @param {string} path
 * @param {object} [body]
 */
export function teamRequest(path, body) {
  return request(`team/${latest().team.name}/${path}`, body);
}

/** The library's errors come as JSON, and the server's own refusals as text. @param {Response} response */
async function describeFailure(response) {
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (!isJson) return response.text();

  const { error, hint } = await response.json();
  return hint ? `${error}: ${hint}` : error;
}

/** An event stream cannot be given a header, so the token goes in its address. @param {string} team */
export function events(team) {
  return new EventSource(`/api/events/${encodeURIComponent(team)}?token=${encodeURIComponent(token)}`);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
