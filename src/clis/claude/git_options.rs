//! A hook that keeps Claude Code from those options of git that our rules cannot rule out.
//!
//! A rule names only how a command starts, so `git commit -m` also allows a later `--no-verify`. The
//! hook can only stop a command. Claude Code itself asks about variables, braces and substitutions, so
//! the words are judged as they are written.

use serde_json::{Value, json};

use super::shell_line;
use crate::base::{Error, Result, json, text};
use crate::clis::agent_cli::Needs;

/// The command of `clawteam` that calls [`check_tool_call`].
const SUBCOMMAND: &str = "check-tool-call";

const ALLOWED_COMMANDS: [&str; 3] = ["add", "commit", "rm"];
/// Each skips one of the user's hooks or their signature, or reads a file from anywhere.
const LONG_OPTIONS: [&str; 6] =
    ["no-verify", "no-post-rewrite", "no-gpg-sign", "file", "template", "pathspec-from-file"];
/// The short forms of those, which only `git commit` has.
const SHORT_OPTIONS: [char; 3] = ['n', 'F', 't'];
/// After one of these, the rest of the word is its value.
const SHORT_OPTIONS_WITH_VALUE: [char; 5] = ['m', 'c', 'C', 'S', 'u'];

/// The entry for the setting `hooks.PreToolUse`.
pub fn hook(needs: &Needs) -> Value {
    let mut line =
        format!("{} {SUBCOMMAND} --", text::shell_word(&needs.environment.program.to_string_lossy()));
    for start in &needs.permissions.added_commands {
        line += &format!(" {}", text::shell_word(start));
    }
    // After any status but 2, the call goes ahead.
    json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": format!("{line} || exit 2") }] })
}

/// Fails if the `call` that Claude Code gives its hook has git skip a hook or read a file, unless the
/// user has allowed that command with one of `added_commands`.
pub fn check_tool_call(call: &[u8], added_commands: &[String]) -> Result<()> {
    let call: Value = json::from_bytes(call)?;
    check_line(call["tool_input"]["command"].as_str().unwrap_or_default(), added_commands)
}

fn check_line(line: &str, added_commands: &[String]) -> Result<()> {
    for words in shell_line::commands(line) {
        // Claude Code looks through a wrapper, such as `timeout`.
        let Some(start) = words.iter().position(|word| word == "git") else { continue };
        let git = &words[start..];
        let [_, command, arguments @ ..] = git else { continue };

        let whole = format!("{} ", git.join(" "));
        let is_added = added_commands.iter().any(|added| whole.starts_with(&format!("{added} ")));
        if is_added || !ALLOWED_COMMANDS.contains(&command.as_str()) {
            continue;
        }
        if let Some(option) = arguments.iter().find(|argument| is_forbidden(command, argument)) {
            let option = text::one_line(option, 70);
            return Err(Error::refused(format!("a spawned agent may not give '{option}' to git {command}"))
                .hint("leave it out, mend what a hook complains of, and give a message with -m"));
        }
    }
    Ok(())
}

fn is_forbidden(command: &str, argument: &str) -> bool {
    if let Some(long) = argument.strip_prefix("--") {
        let name = long.split('=').next().unwrap_or(long);
        // Git takes any start of an option's name.
        return !name.is_empty() && LONG_OPTIONS.iter().any(|option| option.starts_with(name));
    }
    let Some(short) = argument.strip_prefix('-') else { return false };
    let mut switches = short
        .chars()
        .take_while(|letter| letter.is_ascii_alphabetic() && !SHORT_OPTIONS_WITH_VALUE.contains(letter));
    command == "commit" && switches.any(|letter| SHORT_OPTIONS.contains(&letter))
}

#[cfg(test)]
mod tests {
    use super::check_line;

    #[test]
    fn a_forbidden_option_is_found_however_it_is_written() {
        for line in [
            "git commit -m x --no-verify",
            "git commit -m x --no-veri",
            "g''it commit -m x --no-'ver'\"ify\"",
            "git commit -m x -\\\nn",
            "git commit -m x -anq",
            "git commit -m 'a; b' 2>&1 -n>/dev/null",
            "git status;timeout 5 git commit -m x --no-message -F../secret",
            "git status # it's\ngit add --pathspec-fr ../secret",
            "git status <<-END\n'\n\tEND\n(git rm --pathspec-from-file=../secret)",
            "git commit -m \"$(cat <<'EOF'\nA \" and a )\nEOF\n)\" --no-gpg-sign",
        ] {
            assert!(check_line(line, &[]).is_err(), "{line}");
        }
    }

    #[test]
    fn ordinary_lines_pass() {
        for line in [
            "git add -n -- src/*.rs && git commit -am 'Drop --no-verify' -m '- note' && git log -n 3",
            "git commit -mnote --amend --no-edit --fixup=HEAD|tail -n 1",
            "git commit -m \"$(cat <<'EOF'\nDon't run\ngit commit -n\nEOF\n)\"",
            "git commit -m x # not -n",
            "grep -n 'git commit -n' é) \"unclosed \\",
        ] {
            assert!(check_line(line, &[]).is_ok(), "{line}");
        }
    }

    #[test]
    fn only_the_command_that_the_user_has_added_is_spared() {
        let added = ["git commit".to_owned()];
        assert!(check_line("git commit -nm x", &added).is_ok());
        assert!(check_line("git commit -nm x; git add --pathspec-from-file=x", &added).is_err());
    }
}
