//! Telling from a screen what a CLI is doing. Whatever is not recognised gets no key.
//!
//! A known CLI describes its screens in a [`Screens`]. Any other program is judged by the line that
//! its cursor is in.

use std::cmp::Ordering;

use crate::process::screen::Screen;

/// How much of the end of a screen holds the input box, or a dialog's choices.
const FOOT_LINES: usize = 12;
/// How far above the input box a line of progress may be.
const PROGRESS_LINES: usize = 8;
/// What a footer says during a turn, as far as a narrow pane shows it.
const INTERRUPT_HELP: &str = "esc to int";
/// How much of a screen's end holds the menu of a program that is not known.
const MENU_LINES: usize = 5;
/// The signs that mark the selected line of a menu.
const SELECTED: [char; 4] = ['❯', '›', '●', '>'];
const PROMPT_ENDS: [char; 7] = ['>', '❯', '›', '»', '$', '#', '%'];
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const ENTER: &str = "\r";
/// What menus and forms say about their keys, in lower case.
const KEY_HELP: [&str; 9] = [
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
/// What a program that works line by line asks with, in lower case.
const QUESTION_WORDS: [&str; 4] = ["y/n", "yes/no", "password", "passphrase"];

/// What a screen shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Working,
    /// Its prompt. With `is_empty`, the screen shows that nothing is typed there.
    Idle {
        is_empty: bool,
    },
    /// A start-up dialog that may be answered; this is the next key.
    Answerable(&'static str),
    /// A question for a person.
    Asking,
    Unknown,
}

/// What one CLI's screens look like. Its functions get lines with no frame and no outer spaces.
pub struct Screens {
    /// The dialogs that may be answered as it starts.
    pub dialogs: &'static [Dialog],
    /// Finds the input box among a screen's last lines that are not blank.
    pub find_input: fn(&[&str]) -> Option<Input>,
    /// Whether one of those lines shows a turn under way, even in a narrow pane.
    pub shows_progress: fn(&str) -> bool,
}

/// A CLI's input box.
pub struct Input {
    pub is_empty: bool,
}

/// A menu in which one line is to be chosen.
pub struct Dialog {
    /// Words by which it is known.
    pub question: &'static str,
    /// The start of that line.
    pub answer: &'static str,
    /// Whether it is answered only if the user chose to skip permissions.
    pub is_about_bypass: bool,
}

impl Reading {
    /// Whether a key would be taken as the answer to something.
    pub fn is_dialog(self) -> bool {
        matches!(self, Self::Answerable(_) | Self::Asking)
    }
}

impl Screens {
    /// `may_bypass` if the user chose to skip permissions.
    pub fn read(&self, screen: &Screen, may_bypass: bool) -> Reading {
        let rows: Vec<&str> = screen.text.lines().filter(|row| !without_frame(row).is_empty()).collect();
        let lines: Vec<&str> = rows.iter().copied().map(without_frame).collect();
        if let Some(reading) = self.read_around_box(&rows, &lines) {
            return reading;
        }

        let foot = &lines[lines.len().saturating_sub(FOOT_LINES)..];
        let is_working = foot.iter().any(|line| (self.shows_progress)(line));

        // The input box comes first: above it, what looks like a dialog is only something printed.
        if let Some(Input { is_empty }) = (self.find_input)(foot) {
            return if is_working { Reading::Working } else { Reading::Idle { is_empty } };
        }

        let mut answerable = self.dialogs.iter().filter(|dialog| may_bypass || !dialog.is_about_bypass);
        if let Some(key) = answerable.find_map(|dialog| dialog.next_key(&lines, foot)) {
            Reading::Answerable(key)
        } else if foot.iter().any(|line| self.asks(line)) {
            Reading::Asking
        } else if is_working {
            Reading::Working
        } else {
            Reading::Unknown
        }
    }

    /// Reads a screen whose input box lies between two rules that start at the margin. Below the box
    /// may be the user's own status line, of any height and content, but that is indented.
    fn read_around_box(&self, rows: &[&str], lines: &[&str]) -> Option<Reading> {
        let bottom = rows.iter().rposition(is_rule)?;
        let top = rows[..bottom].iter().rposition(is_rule)?;
        if !rows[top + 1].starts_with(SELECTED) {
            return None;
        }
        let Input { is_empty } = (self.find_input)(&lines[top..=bottom])?;

        let above = &lines[top.saturating_sub(PROGRESS_LINES)..top];
        let is_working = above.iter().any(|line| (self.shows_progress)(line))
            || lines[bottom..]
                .iter()
                .any(|line| line.contains(INTERRUPT_HELP) && (self.shows_progress)(line));
        Some(if is_working { Reading::Working } else { Reading::Idle { is_empty } })
    }

    fn asks(&self, line: &str) -> bool {
        // A line of progress may say "esc to cancel" too.
        is_selected_item(line) || (!(self.shows_progress)(line) && has_any_of(line, &KEY_HELP))
    }
}

impl Dialog {
    /// The key that moves toward the answer, or confirms it. `None` if the dialog is not showing.
    fn next_key(&self, lines: &[&str], foot: &[&str]) -> Option<&'static str> {
        if !lines.iter().any(|line| line.contains(self.question)) {
            return None;
        }
        let is_answer = |line: &&str| {
            line.trim_start_matches(|sign: char| !sign.is_alphabetic()).starts_with(self.answer)
        };
        let wanted = foot.iter().rposition(is_answer)?;
        let selected = foot.iter().rposition(|line| line.starts_with(SELECTED))?;
        Some(match selected.cmp(&wanted) {
            Ordering::Less => DOWN,
            Ordering::Equal => ENTER,
            Ordering::Greater => UP,
        })
    }
}

/// Reads the screen of a program that has no [`Screens`]. `awaits_input` says whether it is known to
/// be reading its terminal, and is asked only if the screen does not tell.
pub fn read_any_screen(screen: &Screen, awaits_input: impl FnOnce() -> bool) -> Reading {
    let rows: Vec<&str> = screen.text.lines().map(without_frame).collect();
    let written: Vec<&str> = rows.iter().copied().filter(|row| !row.is_empty()).collect();
    let last_written = written.last().copied().unwrap_or_default();
    let current = screen.cursor_row.and_then(|row| rows.get(row)).copied().unwrap_or(last_written);

    let is_menu = written.iter().rev().take(MENU_LINES).any(|line| is_selected_item(line));
    let is_question = has_any_of(last_written, &QUESTION_WORDS) || has_any_of(last_written, &KEY_HELP);
    if is_menu || is_question || current.ends_with('?') {
        return Reading::Asking;
    }

    // There is no telling a prompt from what is typed after it.
    let idle = Reading::Idle { is_empty: false };
    if current.ends_with(PROMPT_ENDS) && !is_progress_bar(current) {
        idle
    } else if !awaits_input() {
        Reading::Unknown
    } else if current.ends_with(':') {
        Reading::Asking
    } else {
        idle
    }
}

/// The lines of a screen that are not blank, with no frame and no outer spaces.
pub fn lines_of(screen: &Screen) -> Vec<&str> {
    screen.text.lines().map(without_frame).filter(|line| !line.is_empty()).collect()
}

/// The last of those, which hold the input box or a dialog's choices.
pub fn foot_of(screen: &Screen) -> Vec<&str> {
    let mut lines = lines_of(screen);
    lines.split_off(lines.len().saturating_sub(FOOT_LINES))
}

/// What is typed after `sign` in a box between two rules. Menus use the same sign, but no box.
pub fn typed_between_rules<'a>(foot: &[&'a str], sign: char) -> Option<&'a str> {
    let below = foot.iter().rposition(is_rule)?;
    let above = foot[..below].iter().rposition(is_rule)?;

    let first_line = foot[above + 1].strip_prefix(sign)?.trim();
    let has_one_line = below == above + 2;
    // Of several lines the first may be blank, but the last is not.
    Some(if has_one_line { first_line } else { foot[below - 1] })
}

fn is_rule(line: &&str) -> bool {
    line.starts_with("───")
}

fn without_frame(line: &str) -> &str {
    line.trim_matches(|character: char| character.is_whitespace() || character == '│')
}

/// Whether it is like `❯ 1. Yes`.
fn is_selected_item(line: &str) -> bool {
    let item = line.strip_prefix(SELECTED).and_then(|rest| rest.trim_start().split_once(". "));
    item.is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

/// A bar or a percentage ends in the same signs as a prompt.
fn is_progress_bar(line: &str) -> bool {
    let is_percentage = line.ends_with('%') && line.contains(char::is_numeric);
    is_percentage || line.ends_with("##") || line.ends_with("=>")
}

fn has_any_of(line: &str, lower_case_phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    lower_case_phrases.iter().any(|phrase| line.contains(phrase))
}
