//! A terminal's output as text that can be read in a log or a message.

use unicode_width::UnicodeWidthChar;

use crate::base::text;

const LAST_LINES: usize = 20;
/// The most that [`last_lines`] gives.
pub const LAST_BYTES: usize = 2000;
/// The line of a log after which the last screen of a full-screen program follows.
const SCREEN_HEADING: &str = "\n--- its last screen ---\n";
/// The control character that ends any sequence.
const CANCEL: u8 = 0x18;

/// Takes the control sequences out of a terminal's output, however it is cut into pieces.
#[derive(Default)]
pub struct PlainText {
    parser: vte::Parser,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    text: String,
    /// Whether the current line has any text yet.
    is_in_line: bool,
    /// Known from when the program names a place, until it moves in another way than by printing.
    cursor: Option<Position>,
}

#[derive(Clone, Copy, PartialEq)]
struct Position {
    row: usize,
    column: usize,
}

impl Position {
    /// The place that a control sequence names. A number that is left out is 1.
    fn named_by(parameters: &vte::Params) -> Self {
        let mut numbers = parameters.iter().map(|number| usize::from(number[0].max(1)));
        let row = numbers.next().unwrap_or(1);
        let column = numbers.next().unwrap_or(1);
        Self { row, column }
    }
}

impl PlainText {
    /// The text in the next piece of output.
    pub fn of(&mut self, output: &[u8]) -> String {
        for line in output.split_inclusive(|byte| *byte == b'\n') {
            self.parser.advance(&mut self.kept, line);
            // A title that is never closed must not swallow the rest of the log.
            if line.ends_with(b"\n") {
                self.parser.advance(&mut self.kept, &[CANCEL]);
            }
        }
        std::mem::take(&mut self.kept.text)
    }
}

impl Kept {
    fn push(&mut self, character: char) {
        self.text.push(character);
        self.is_in_line = character != '\n';
    }

    fn separate_with(&mut self, separator: char) {
        if self.is_in_line {
            self.push(separator);
        }
    }

    /// A program that repaints only what has changed jumps over each space, and is still in the same line.
    fn jump_to(&mut self, target: Position) {
        match self.cursor.replace(target) {
            Some(from) if from == target => {}
            Some(from) if from.row == target.row && from.column < target.column => self.separate_with(' '),
            _ => self.separate_with('\n'),
        }
    }
}

impl vte::Perform for Kept {
    fn print(&mut self, character: char) {
        if !character.is_ascii_control() {
            self.push(character);
        }
        if let Some(cursor) = &mut self.cursor {
            cursor.column += character.width().unwrap_or(0);
        }
    }

    fn execute(&mut self, control: u8) {
        self.cursor = None;
        if matches!(control, b'\n' | b'\t') {
            self.push(control.into());
        }
    }

    /// A move of the cursor still parts words and lines.
    fn csi_dispatch(&mut self, parameters: &vte::Params, _: &[u8], _: bool, command: char) {
        match command {
            'H' => self.jump_to(Position::named_by(parameters)),
            'C' | 'G' => {
                self.cursor = None;
                self.separate_with(' ');
            }
            'A' | 'B' | 'E' => {
                self.cursor = None;
                self.separate_with('\n');
            }
            _ => {}
        }
    }
}

/// What ends the log of a full-screen program whose terminal shows `screen`. Nothing if that is blank.
pub fn closing_screen(screen: &str) -> String {
    if !has_words(screen) {
        return String::new();
    }
    format!("{SCREEN_HEADING}{}\n", screen.trim_end())
}

/// The last few lines of `output` that hold words, made safe to show. They reach no further back than a
/// [`closing_screen`], since what precedes that is the same text in pieces.
pub fn last_lines(output: &str) -> String {
    let output = output.rsplit_once(SCREEN_HEADING).map_or(output, |(_pieces, screen)| screen);
    let plain = PlainText::default().of(output.as_bytes());
    let with_words = plain.lines().filter(|line| has_words(line));
    let lines: Vec<&str> = with_words.map(|line| line.trim_end_matches([' ', '│'])).collect();

    let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    text::harmless(end_of(&last, LAST_BYTES)).into_owned()
}

fn has_words(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

/// As much of the end of `text` as fits in `max_bytes`.
pub fn end_of(text: &str, max_bytes: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(max_bytes));
    &text[start..]
}

#[cfg(test)]
mod tests {
    use super::{PlainText, closing_screen, last_lines};

    #[test]
    fn control_sequences_go_wherever_the_output_is_cut() {
        let output =
            "\x1b]0;title\x07\x1b[?2004h\x1b[1;31mréd\x1b(B\x1b[0m\x1b[5Gword\r\n\x1bP>|x\x1b\\a\x1b[3;1Hb";
        for cut in 0..output.len() {
            let mut plain = PlainText::default();
            let (start, rest) = output.as_bytes().split_at(cut);
            assert_eq!(plain.of(start) + &plain.of(rest), "réd word\na\nb");
        }
    }

    #[test]
    fn a_jump_along_a_row_parts_words_and_any_other_parts_lines() {
        let output = "\x1b[5;1HNo\x1b[5;3H\x1b[1mthing\x1b[5;9H日本\x1b[5;13H語\x1b[6;20Hbelow\x1b[6;1Hback";
        assert_eq!(last_lines(output), "Nothing 日本語\nbelow\nback");
    }

    #[test]
    fn the_last_lines_are_those_of_the_closing_screen_unless_it_is_blank() {
        assert_eq!(last_lines(&format!("pie\nces{}", closing_screen("whole\n\n"))), "whole");
        assert_eq!(last_lines(&format!("no key{}", closing_screen("──\n\n"))), "no key");
    }

    #[test]
    fn a_title_that_is_never_closed_hides_only_its_own_line() {
        assert_eq!(last_lines("\x1b]0;title\nno key\n───\n"), "no key");
    }
}
