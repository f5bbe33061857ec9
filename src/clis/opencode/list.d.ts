/** The allow list, which clawteam writes ahead of the plugin. */
declare const LIST: {
  starts: string[];
  forms: string[];
  anyArguments: string;
  separator: string;
  guardedNames: string[];
  leftBehind: (Permission | string)[];
  makesItAsk: string;
};

/** OpenCode's setting `permission`: for each kind, one action, or an action for each wildcard. */
type Permission = Record<string, string | Record<string, string>>;

type Rule = { wildcard: string; action: string };

/** The arguments that the plugin reads, of all tools together. */
type ToolArguments = { command: string; workdir?: string; filePath: string; patchText?: string; url?: string };

/** As much of OpenCode's interface for plugins as ours uses. */
type OpenCodePlugin = (place: { directory: string; worktree: string }) => Promise<{
  config(config: { permission?: Permission | string }): Promise<void>;
  "tool.execute.before"(call: { tool: string }, input: { args: ToolArguments }): Promise<void>;
}>;
