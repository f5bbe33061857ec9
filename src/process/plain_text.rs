//! A terminal's output as text that can be read in a log or a message.

use crate::base::text;

const LAST_LINES: usize = 20;
/// The most that [`last_lines`] gives.
pub const LAST_BYTES: usize = 2000;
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
}

impl vte::Perform for Kept {
    fn print(&mut self, character: char) {
        if !character.is_ascii_control() {
            self.push(character);
        }
    }

    fn execute(&mut self, control: u8) {
        if matches!(control, b'\n' | b'\t') {
            self.push(control.into());
        }
    }

    /// A move of the cursor still parts words and lines.
    fn csi_dispatch(&mut self, _: &vte::Params, _: &[u8], _: bool, command: char) {
        match command {
            'C' | 'G' if self.is_in_line => self.push(' '),
            'A' | 'B' | 'E' | 'H' if self.is_in_line => self.push('\n'),
            _ => {}
        }
    }
}

/// The last few lines of `output` that hold words, made safe to show.
pub fn last_lines(output: &str) -> String {
    let plain = PlainText::default().of(output.as_bytes());
    let with_words = plain.lines().filter(|line| line.chars().any(char::is_alphanumeric));
    let lines: Vec<&str> = with_words.map(|line| line.trim_end_matches([' ', '│'])).collect();

    let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    text::harmless(end_of(&last, LAST_BYTES)).into_owned()
}

/// As much of the end of `text` as fits in `max_bytes`.
pub fn end_of(text: &str, max_bytes: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(max_bytes));
    &text[start..]
}

#[cfg(test)]
mod tests {
    use super::{PlainText, last_lines};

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
    fn a_title_that_is_never_closed_hides_only_its_own_line() {
        assert_eq!(last_lines("\x1b]0;title\nno key\n───\n"), "no key");
    }
}
