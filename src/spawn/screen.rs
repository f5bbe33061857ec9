//! Telling from a screen what a CLI is doing. Whatever is not recognised gets no key.

use crate::agent::backend::Screen;

/// How much of the end of a screen holds the input box, or a dialog's choices.
const FOOT_LINES: usize = 12;
const SELECTED: [char; 4] = ['❯', '›', '●', '>'];
const PROMPT_ENDS: [char; 7] = ['>', '❯', '›', '»', '$', '#', '%'];
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const ENTER: &str = "\r";
/// What menus and forms say about their keys, in lower case.
const ASKING: [&str; 9] = [
    "enter to confirm",
    "enter confirm",
    "enter continue",
    "enter to continue",
    "enter to select",
    "enter to submit",
    "enter to save",
    "esc to cancel",
    "esc to go back",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    Working,
    /// At its prompt. With `is_empty`, the screen shows that nothing is typed there.
    Idle {
        is_empty: bool,
    },
    /// In a start-up dialog that may be answered; this is the next key.
    Answerable(&'static str),
    Asking,
    Unknown,
}

struct Dialog {
    question: &'static str,
    answer: &'static str,
    is_about_bypass: bool,
}

const fn trust(question: &'static str, answer: &'static str) -> Dialog {
    Dialog { question, answer, is_about_bypass: false }
}

/// What one CLI's screens look like.
pub(super) struct Screens {
    dialogs: &'static [Dialog],
    /// Finds the input box among a screen's last lines, and says whether it is empty.
    input: fn(&[&str]) -> Option<bool>,
    /// Whether one of those lines shows a turn under way, even in a narrow pane.
    is_progress: fn(&str) -> bool,
}

pub(super) const CLAUDE: Screens = Screens {
    dialogs: &[
        trust("Trust this", "Yes, I trust this"),
        Dialog { question: "Bypass Permissions mode", answer: "Yes, I accept", is_about_bypass: true },
    ],
    input: |foot| ruled_input(foot, '❯').map(str::is_empty),
    is_progress: |line| {
        let verb = line
            .strip_prefix(['·', '✢', '✳', '✶', '✻', '✽', '*'])
            .and_then(|rest| rest.split_whitespace().next());
        verb.is_some_and(|verb| verb.ends_with('…'))
            || line.contains("· esc to int")
            || line.starts_with("esc to int")
    },
};

pub(super) const CODEX: Screens = Screens {
    dialogs: &[trust("Trust this folder?", "Trust and continue")],
    input: |foot| ruled_input(foot, '›').map(|typed| typed == "Ask Codex to do anything"),
    is_progress: |line| line.contains("• esc to int") || line.contains(" Working ("),
};

pub(super) const GEMINI: Screens = Screens {
    dialogs: &[],
    input: |foot| {
        let typed = foot.iter().rev().take(5).find_map(|line| line.strip_prefix(['>', '*']))?;
        let is_empty = typed.trim_start().starts_with("Type your message");
        // The same sign marks what was said earlier. The footer can be turned off.
        (is_empty || foot.iter().rev().take(3).any(|line| line.starts_with("workspace"))).then_some(is_empty)
    },
    is_progress: |line| line.contains("(esc to cancel"),
};

pub(super) const OPENCODE: Screens = Screens {
    dialogs: &[],
    input: |foot| {
        let edge = foot.iter().rposition(|line| line.starts_with('╹'))?;
        // Its last line names the model, and a side bar may stand beside it.
        let width = foot[edge].chars().skip(1).take_while(|character| *character == '▀').count();
        let rows = foot[..edge].iter().rev().map_while(|line| line.strip_prefix('┃')).skip(1).take(3);
        let mut inside = rows.map(|row| row.chars().take(width).collect::<String>());
        Some(inside.all(|row| row.trim().is_empty() || row.trim().starts_with("Ask anything")))
    },
    is_progress: |line| line.starts_with(['⬝', '■']) || line.contains("  esc interrupt"),
};

/// What is typed after `sign` in a box between two rules. Menus use the same sign, but no box.
fn ruled_input<'a>(foot: &[&'a str], sign: char) -> Option<&'a str> {
    let is_rule = |line: &&str| line.starts_with("───");
    let below = foot.iter().rposition(is_rule)?;
    let above = foot[..below].iter().rposition(is_rule)?;
    let first = foot[above + 1].strip_prefix(sign)?.trim();
    Some(if below == above + 2 { first } else { foot[below - 1] })
}

/// A line without the frame that it may be in.
fn bare(line: &str) -> &str {
    line.trim_matches(|character: char| character.is_whitespace() || character == '│')
}

fn is_chosen_item(line: &str) -> bool {
    let item = line.strip_prefix(SELECTED).and_then(|rest| rest.trim_start().split_once(". "));
    item.is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

impl Screens {
    /// `may_bypass` if the user chose to skip permissions.
    pub fn read(&self, screen: &Screen, may_bypass: bool) -> Reading {
        let lines: Vec<_> = screen.text.lines().map(bare).filter(|line| !line.is_empty()).collect();
        let foot = &lines[lines.len().saturating_sub(FOOT_LINES)..];
        let is_working = foot.iter().any(|line| (self.is_progress)(line));
        let asks = |line: &&str| {
            is_chosen_item(line)
                || (!(self.is_progress)(line)
                    && ASKING.iter().any(|words| line.to_lowercase().contains(words)))
        };
        if let Some(is_empty) = (self.input)(foot) {
            return if is_working { Reading::Working } else { Reading::Idle { is_empty } };
        }
        let mut dialogs = self.dialogs.iter().filter(|dialog| may_bypass || !dialog.is_about_bypass);
        match dialogs.find_map(|dialog| dialog.next_key(&lines, foot)) {
            Some(key) => Reading::Answerable(key),
            None if foot.iter().any(asks) => Reading::Asking,
            None if is_working => Reading::Working,
            None => Reading::Unknown,
        }
    }
}

impl Dialog {
    fn next_key(&self, lines: &[&str], foot: &[&str]) -> Option<&'static str> {
        lines.iter().find(|line| line.contains(self.question))?;
        let is_wanted = |line: &&str| {
            line.trim_start_matches(|sign: char| !sign.is_alphabetic()).starts_with(self.answer)
        };
        let wanted = foot.iter().rposition(is_wanted)?;
        let selected = foot.iter().rposition(|line| line.starts_with(SELECTED))?;
        Some(match selected.cmp(&wanted) {
            std::cmp::Ordering::Less => DOWN,
            std::cmp::Ordering::Equal => ENTER,
            std::cmp::Ordering::Greater => UP,
        })
    }
}

/// Reads the screen of any other program, which may be known to be waiting for input.
pub(super) fn read_any(screen: &Screen, awaits_input: impl FnOnce() -> bool) -> Reading {
    let lines: Vec<_> = screen.text.lines().map(bare).collect();
    let last_written = || lines.iter().rfind(|line| !line.is_empty());
    let line =
        screen.cursor_row.and_then(|row| lines.get(row)).or_else(last_written).copied().unwrap_or_default();
    let (lower, last) = (line.to_lowercase(), last_written().copied().unwrap_or_default().to_lowercase());
    let is_menu = lines.iter().rev().filter(|line| !line.is_empty()).take(5).any(|line| is_chosen_item(line));
    let is_question =
        ["y/n", "yes/no", "password", "passphrase"].iter().chain(&ASKING).any(|word| last.contains(word));
    // A percentage or a bar shows progress.
    let is_progress = line.ends_with("##")
        || line.ends_with("=>")
        || (line.ends_with('%') && line.contains(char::is_numeric));
    if is_menu || is_question || lower.ends_with('?') {
        Reading::Asking
    } else if line.ends_with(PROMPT_ENDS) && !is_progress {
        Reading::Idle { is_empty: false }
    } else if awaits_input() {
        if lower.ends_with(':') { Reading::Asking } else { Reading::Idle { is_empty: false } }
    } else {
        Reading::Unknown
    }
}
