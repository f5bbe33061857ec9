//! The samples are `tmux capture-pane` of the versions in `.ci/agents.sh`.

use super::screens::{DOWN, ENTER, Reading, read_any_screen};
use crate::process::screen::Screen;

const EMPTY: Reading = Reading::Idle { is_empty: true };
const TYPED_IN: Reading = Reading::Idle { is_empty: false };

fn sample(name: &str) -> String {
    let path = format!("{}/src/clis/screens/samples/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn read_text(cli: &str, text: String, may_bypass: bool) -> Reading {
    let screens = super::of(&[cli.into()]).screens().unwrap();
    screens.read(&Screen { text, cursor_row: None }, may_bypass)
}

/// A sample's name starts with that of its CLI.
fn read(name: &str, may_bypass: bool) -> Reading {
    let (cli, _) = name.split_once('-').unwrap();
    read_text(cli, sample(name), may_bypass)
}

#[test]
fn work_an_empty_prompt_and_half_typed_input_are_told_apart_at_any_width() {
    let cases = [
        ("working", Reading::Working),
        ("working-narrow", Reading::Working),
        ("idle", EMPTY),
        ("idle-narrow", EMPTY),
        ("half-typed", TYPED_IN),
    ];
    for cli in super::KNOWN.iter().filter(|cli| cli.screens().is_some()) {
        for (state, reading) in cases {
            let name = format!("{}-{state}", cli.names()[0]);
            assert_eq!(read(&name, false), reading, "{name}");
        }
    }
}

#[test]
fn enter_is_pressed_only_on_the_wanted_line() {
    assert_eq!(read("claude-trust", false), Reading::Answerable(DOWN));
    assert_eq!(read("claude-trust-chosen", false), Reading::Answerable(ENTER));
    assert_eq!(read("codex-trust", false), Reading::Answerable(ENTER));
}

#[test]
fn the_bypass_warning_is_accepted_only_if_the_user_chose_to_bypass() {
    assert_eq!(read("claude-bypass", true), Reading::Answerable(DOWN));
    assert_eq!(read("claude-bypass", false), Reading::Asking);
}

#[test]
fn logins_keys_and_permission_prompts_are_left_to_a_person() {
    for name in
        ["claude-key", "claude-asking", "codex-login", "gemini-login", "gemini-asking", "opencode-asking"]
    {
        assert_eq!(read(name, true), Reading::Asking, "{name}");
    }
}

#[test]
fn a_dialog_that_an_agent_merely_prints_is_not_answered() {
    let text = sample("claude-trust-chosen") + &sample("claude-idle");
    assert_eq!(read_text("claude", text, true), EMPTY);
}

#[test]
fn another_program_is_ready_at_a_prompt_but_not_at_a_question_or_a_progress_bar() {
    let cases = [
        ("Loading\n> ", false, TYPED_IN),
        ("Loading", false, Reading::Unknown),
        ("Loading 40%", false, Reading::Unknown),
        ("[====>", false, Reading::Unknown),
        ("", true, TYPED_IN),
        ("Delete it all? [y/N] > ", true, Reading::Asking),
        ("API key:", true, Reading::Asking),
        ("Pick one\n> 1. This\n  2. That", true, Reading::Asking),
    ];
    for (text, awaits_input, reading) in cases {
        let screen = Screen { text: text.into(), cursor_row: None };
        assert_eq!(read_any_screen(&screen, || awaits_input), reading, "{text}");
    }
}

#[test]
fn a_cli_is_known_by_any_of_its_names_wherever_it_is_installed() {
    assert_eq!(super::of(&["/opt/bin/Claude-Code".into()]).names()[0], "claude");
    assert!(!super::of(&["/opt/claude/run".into()]).is_known());
}

#[test]
fn a_status_line_of_any_height_and_content_changes_no_reading() {
    let status = "  ───────\n  ❯ main\n  ───────\n  * Building…\n  ❯ 1. enter to confirm\n".repeat(4);
    for (name, reading) in
        [("claude-idle", EMPTY), ("claude-half-typed", TYPED_IN), ("claude-working", Reading::Working)]
    {
        assert_eq!(read_text("claude", sample(name) + &status, false), reading, "{name}");
    }
}
