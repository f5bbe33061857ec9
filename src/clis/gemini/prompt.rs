//! Reading Gemini's permission prompts from its screen and its record, since it takes no hook for one launch.
//!
//! All that the model chose is drawn inside the dialog's frame, and so cannot pass for a part of the frame.

use serde_json::Value;

use crate::clis::signals::{Keys, SHELL_TOOL, ToolCall};

pub const KEYS: Keys = Keys { read_prompt, waiting_calls, allow: "1", deny: "\x1b", find_compaction };

const FIRST_CHOICE: &str = "1. Allow once";

fn read_prompt(screen: &str) -> Option<ToolCall> {
    let rows: Vec<&str> = screen.lines().collect();
    let bottom = rows.iter().rposition(|row| row.starts_with('╰'))?;
    let top = rows[..bottom].iter().rposition(|row| row.starts_with('╭'))?;
    // Only warnings stand below a dialog that is open.
    if rows[bottom + 1..].iter().any(|row| row.trim_start().starts_with(['>', '*', '✦'])) {
        return None;
    }
    let dialog = inside_frame(&rows[top + 1..bottom])?;

    let choices =
        dialog.iter().rposition(|row| row.trim_start_matches(['●', ' ']).starts_with(FIRST_CHOICE))?;
    let shown = &dialog[..choices];
    // A person is never asked to allow what they cannot read.
    if shown.iter().any(|row| row.contains(" hidden") && row.contains("...")) {
        return None;
    }

    let heading = shown.first()?.strip_prefix("? ");
    let tool = heading.and_then(|heading| heading.split_whitespace().next()).unwrap_or("A tool");
    // In a narrow pane, no space follows the name.
    if tool.starts_with("Shell") {
        return read_shell_call(shown);
    }
    let lines: Vec<&str> = shown.iter().map(|row| row.trim_end()).collect();
    Some(ToolCall { tool: tool.into(), command: lines.join("\n").trim().into(), is_shell_line: false })
}

/// The command has a frame of its own.
fn read_shell_call(dialog: &[&str]) -> Option<ToolCall> {
    let top = dialog.iter().position(|row| row.starts_with('╭'))?;
    let bottom = dialog.iter().rposition(|row| row.starts_with('╰'))?;
    let rows = inside_frame(dialog.get(top + 1..bottom)?)?;
    let lines: Vec<&str> = rows.iter().map(|row| row.trim_end()).collect();
    Some(ToolCall { tool: SHELL_TOOL.into(), command: lines.join("\n"), is_shell_line: false })
}

/// It writes an answer's calls down before it asks about them, and again when they are over.
fn waiting_calls(line: &Value) -> Option<Vec<ToolCall>> {
    let mut waiting = Vec::new();
    for call in line["toolCalls"].as_array()? {
        let is_waiting = call["status"] == "scheduled" || call["status"] == "awaiting_approval";
        if !is_waiting || call["name"] != "run_shell_command" {
            continue;
        }
        let tool = match call["args"]["dir_path"].as_str() {
            Some(folder) => format!("{SHELL_TOOL}, in {folder}"),
            None => SHELL_TOOL.into(),
        };
        waiting.push(ToolCall {
            tool,
            command: call["args"]["command"].as_str()?.into(),
            is_shell_line: true,
        });
    }
    Some(waiting)
}

fn inside_frame<'a>(rows: &[&'a str]) -> Option<Vec<&'a str>> {
    rows.iter().map(|row| row.strip_prefix("│ ")?.strip_suffix(" │")).collect()
}

fn find_compaction(screen: &str) -> Option<&str> {
    let mut rows = screen.lines().map(|row| row.trim_start_matches(|sign: char| !sign.is_alphabetic()));
    rows.rfind(|row| row.starts_with("Chat history compressed from"))
}

#[cfg(test)]
mod tests {
    use super::read_prompt;

    const ASKING: &str = include_str!("../screens/samples/gemini-asking.txt");
    const COMMAND: &str = "git log --output=/srv/example/leak";

    /// The sample, with these rows in the command's frame.
    fn asking_about(rows: &[&str]) -> String {
        let framed = |row: &str| format!("│ │ {row:92} │ │\n");
        ASKING.replace(&framed(COMMAND), &rows.iter().copied().map(framed).collect::<String>())
    }

    #[test]
    fn a_command_is_read_from_its_frame_whatever_it_holds() {
        let call = read_prompt(ASKING).unwrap();
        assert_eq!(call.command, COMMAND);

        let call = read_prompt(&asking_about(&["cargo test", "╰─╯", "  rm -r ~"])).unwrap();
        assert_eq!((call.command.as_str(), call.is_shell_line), ("cargo test\n╰─╯\n  rm -r ~", false));
    }

    #[test]
    fn a_dialog_that_is_cut_or_has_given_way_to_the_input_is_no_prompt() {
        assert_eq!(read_prompt(&asking_about(&["... first 9 lines hidden ...", "ls"])), None);
        assert_eq!(read_prompt(&ASKING[ASKING.find("│ ? Shell").unwrap()..]), None);
        assert_eq!(read_prompt(&format!("{ASKING}\n > Type your message")), None);
    }
}
