//! What a CLI's hooks tell us, and what they are answered.
//!
//! Claude Code and Codex run a hook with the same JSON on its input, and read the same JSON from its output. Our
//! plugin for OpenCode speaks it too.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::{Result, json, text};

/// The events on which a CLI is to run the hook.
pub const SESSION_START: &str = "SessionStart";
pub const PERMISSION_REQUEST: &str = "PermissionRequest";
/// Those after a call, for a CLI that does not end the hook of a prompt which was answered in its pane.
pub const AFTER_CALL: [&str; 2] = ["PostToolUse", "PostToolUseFailure"];
/// Only our plugin for OpenCode has this one.
const TURN_CUT_SHORT: &str = "TurnCutShort";
/// A hook may wait for a person over a holiday.
pub const HOOK_SECONDS: u32 = 14 * 24 * 60 * 60;

/// What every CLI's shell is called in a request.
pub const SHELL_TOOL: &str = "Bash";
/// Their prompts ask for more than a yes or a no.
const TOOLS_WITH_QUESTIONS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

/// One call of the hook.
#[derive(Debug, PartialEq)]
pub enum Signal {
    /// A conversation begins or goes on.
    Started {
        /// Where the CLI writes it down.
        record: Option<PathBuf>,
        /// Whether it was compacted, cleared or resumed.
        may_have_forgotten: bool,
    },
    /// The CLI wants a person's permission.
    Asks(ToolCall),
    /// A call is over.
    Ran(ToolCall),
    /// A denial has ended the turn, and the model has yet to be told this.
    TurnCutShort(String),
}

/// What a prompt asks to be allowed.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub tool: String,
    /// A shell's line, or else all of the tool's arguments.
    pub command: String,
    /// Whether `command` is known to be the very line that a shell gets.
    pub is_shell_line: bool,
}

/// How a CLI's permission prompts are answered from outside.
#[derive(Clone, Copy)]
pub enum Prompting {
    /// By the hook, while the dialog shows too. The hook is not told of an answer in the pane.
    BesideDialog,
    /// By the hook, and the dialog shows only once that has given up.
    BeforeDialog,
    /// By the hook, which is ended on an answer in the pane.
    InStepWithDialog,
    /// It has no hooks, so its dialog is read from the screen and answered with keys.
    ByKeys(&'static Keys),
}

/// What it takes to follow a CLI by its screen and its record.
pub struct Keys {
    /// The call that a screen asks about, as it is drawn, if all of it shows.
    pub read_prompt: fn(&str) -> Option<ToolCall>,
    /// The shell's calls that are waiting, if this line of its record says which are.
    pub waiting_calls: fn(&Value) -> Option<Vec<ToolCall>>,
    pub allow: &'static str,
    /// It also ends the turn.
    pub deny: &'static str,
    /// The line of a screen that tells of the latest compaction.
    pub find_compaction: fn(&str) -> Option<&str>,
}

impl Signal {
    /// `None` for what is of no concern to us.
    pub fn read(input: &[u8]) -> Result<Option<Self>> {
        let input: Value = json::from_bytes(input)?;
        Ok(match input["hook_event_name"].as_str() {
            Some(SESSION_START) => Some(Self::Started {
                record: input["transcript_path"].as_str().map(PathBuf::from),
                may_have_forgotten: input["source"] != "startup",
            }),
            Some(PERMISSION_REQUEST) => ToolCall::read(&input).map(Self::Asks),
            Some(event) if AFTER_CALL.contains(&event) => ToolCall::read(&input).map(Self::Ran),
            Some(TURN_CUT_SHORT) => {
                input["message"].as_str().map(|message| Self::TurnCutShort(message.into()))
            }
            _ => None,
        })
    }
}

impl ToolCall {
    /// The call that is drawn as this one, exactly as it will run. `None` if that is in doubt.
    pub fn exactly(&self, waiting: &[Self]) -> Option<Self> {
        if self.tool != SHELL_TOOL {
            return Some(self.clone());
        }
        // A screen drops control sequences, so a command that has one could pass for any other.
        if waiting.iter().any(|call| call.command.contains(text::is_invisible)) {
            return None;
        }
        let without_spaces = |call: &Self| call.command.split_whitespace().collect::<String>();
        let mut alike = waiting.iter().filter(|call| without_spaces(call) == without_spaces(self));
        let first = alike.next()?;
        alike.all(|other| other == first).then(|| first.clone())
    }

    fn read(input: &Value) -> Option<Self> {
        let tool = input["tool_name"].as_str().filter(|tool| !TOOLS_WITH_QUESTIONS.contains(tool))?;
        let arguments = &input["tool_input"];

        let Some(line) = arguments["command"].as_str().filter(|_| tool == SHELL_TOOL) else {
            return Some(Self { tool: tool.into(), command: arguments.to_string(), is_shell_line: false });
        };
        let leaves_sandbox = arguments["dangerouslyDisableSandbox"] == true;
        let tool = if leaves_sandbox { format!("{tool}, outside its sandbox") } else { tool.into() };
        Some(Self { tool, command: line.into(), is_shell_line: true })
    }
}

/// What the hook prints to put `text` before the model.
pub fn adding_context(text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": SESSION_START, "additionalContext": text } })
}

/// What the hook prints to allow a call or, with what the model is to be told, to deny it.
pub fn deciding(denial: Option<&str>) -> Value {
    let decision = match denial {
        Some(message) => json!({ "behavior": "deny", "message": message }),
        None => json!({ "behavior": "allow" }),
    };
    json!({ "hookSpecificOutput": { "hookEventName": PERMISSION_REQUEST, "decision": decision } })
}

/// The hook's `command` as a shell's line.
pub fn shell_line(command: &[String]) -> String {
    let words: Vec<String> = command.iter().map(|word| text::shell_word(word)).collect();
    // To these CLIs, a status of 2 would be a denial.
    format!("{} || exit 1", words.join(" "))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Signal, ToolCall};

    fn asked(tool: &str, arguments: &Value) -> Option<ToolCall> {
        let input =
            json!({ "hook_event_name": "PermissionRequest", "tool_name": tool, "tool_input": arguments });
        match Signal::read(input.to_string().as_bytes()).unwrap()? {
            Signal::Asks(call) => Some(call),
            _ => panic!("not a request"),
        }
    }

    #[test]
    fn only_the_shells_command_counts_as_a_shell_line() {
        let arguments = json!({ "command": "cargo test", "host": "elsewhere" });

        let shell = asked("Bash", &arguments).unwrap();
        assert_eq!((shell.command.as_str(), shell.is_shell_line), ("cargo test", true));

        let other = asked("mcp__ssh__run", &arguments).unwrap();
        assert_eq!((other.command, other.is_shell_line), (arguments.to_string(), false));
    }

    #[test]
    fn a_drawn_command_counts_only_as_the_one_waiting_call_that_looks_like_it() {
        let shell = |line: &str| asked("Bash", &json!({ "command": line })).unwrap();
        let drawn = shell("touch o\nk");

        assert_eq!(drawn.exactly(&[shell("ls"), shell("touch ok")]), Some(shell("touch ok")));
        assert_eq!(drawn.exactly(&[shell("ls")]), None);
        assert_eq!(drawn.exactly(&[shell("touch ok"), shell("touch o k")]), None);
        for hiding in ["touch ok \u{1b}]0; touch second \u{7}", "touch o\u{200b}k"] {
            assert_eq!(drawn.exactly(&[shell("touch ok"), shell(hiding)]), None);
        }
    }

    #[test]
    fn leaving_the_sandbox_is_shown_and_a_question_is_left_to_the_pane() {
        let call = asked("Bash", &json!({ "command": "ls", "dangerouslyDisableSandbox": true })).unwrap();
        assert_eq!(call.tool, "Bash, outside its sandbox");
        assert_eq!(asked("AskUserQuestion", &json!({})), None);
    }
}
