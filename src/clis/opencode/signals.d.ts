/** What clawteam writes ahead of the plugin. */
declare const SETUP: {
  hook: string[];
  record: string;
  waitsForAnswers: boolean;
  makesItAsk: string;
  passingVariables: string[];
};

/** What the hook prints. */
type HookOutput = { additionalContext?: string; decision?: { behavior: string; message?: string } };

/** The properties that the plugin reads, of all events together. */
type EventProperties = {
  id: string;
  requestID: string;
  permission: string;
  patterns: string[];
  metadata: { command?: string };
  info?: { role?: string };
};

type OpenCodeClient = { _client: { post(request: { url: string; body: object }): Promise<unknown> } };

/** As much of OpenCode's interface for plugins as this one uses. */
type SignalsPlugin = (given: { client: OpenCodeClient }) => Promise<{
  event(given: { event: { type: string; properties: EventProperties } }): Promise<void>;
  "experimental.chat.system.transform"(request: unknown, prompt: { system: string[] }): Promise<void>;
}>;
