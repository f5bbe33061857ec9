//! The samples are `tmux capture-pane` of the versions in `.ci/agents.sh`.

use super::*;

const EMPTY: Reading = Reading::Idle { is_empty: true };
const TYPED_IN: Reading = Reading::Idle { is_empty: false };
const ALL: [(&str, &Screens); 4] =
    [("claude", &CLAUDE), ("codex", &CODEX), ("gemini", &GEMINI), ("opencode", &OPENCODE)];

fn sample(name: &str) -> Screen {
    let path = format!("{}/src/spawn/screen/samples/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    Screen { text: std::fs::read_to_string(path).unwrap(), cursor_row: None }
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
    for ((cli, screens), (state, reading)) in ALL.iter().flat_map(|cli| cases.map(|case| (cli, case))) {
        assert_eq!(screens.read(&sample(&format!("{cli}-{state}")), false), reading, "{cli} {state}");
    }
}

#[test]
fn enter_is_pressed_only_on_the_wanted_line() {
    assert_eq!(CLAUDE.read(&sample("claude-trust"), false), Reading::Answerable(DOWN));
    assert_eq!(CLAUDE.read(&sample("claude-trust-chosen"), false), Reading::Answerable(ENTER));
    assert_eq!(CODEX.read(&sample("codex-trust"), false), Reading::Answerable(ENTER));
}

#[test]
fn the_bypass_warning_is_accepted_only_if_the_user_chose_to_bypass() {
    assert_eq!(CLAUDE.read(&sample("claude-bypass"), true), Reading::Answerable(DOWN));
    assert_eq!(CLAUDE.read(&sample("claude-bypass"), false), Reading::Asking);
}

#[test]
fn logins_keys_and_permission_prompts_are_left_to_a_person() {
    for name in
        ["claude-key", "claude-asking", "codex-login", "gemini-login", "gemini-asking", "opencode-asking"]
    {
        let (_, screens) = ALL.iter().find(|(cli, _)| name.starts_with(cli)).unwrap();
        assert_eq!(screens.read(&sample(name), true), Reading::Asking, "{name}");
    }
}

#[test]
fn a_dialog_that_an_agent_merely_prints_is_not_answered() {
    let text = format!("{}{}", sample("claude-trust-chosen").text, sample("claude-idle").text);
    assert_eq!(CLAUDE.read(&Screen { text, cursor_row: None }, true), EMPTY);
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
        assert_eq!(
            read_any(&Screen { text: text.into(), cursor_row: None }, || awaits_input),
            reading,
            "{text}"
        );
    }
}
