//! What a program's terminal shows, worked out from the bytes that the program prints.

use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use vt100::Parser;

/// What a terminal shows at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    /// A line for each row.
    pub text: String,
    /// The row that the cursor is in, if that is known.
    pub cursor_row: Option<usize>,
}

/// A terminal's size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub columns: u16,
}

/// An agent's screen, for a person to look at. Its agent, or the host that sent it, chose every byte.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentScreen {
    /// It differs once the agent has printed more.
    pub version: u64,
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub columns: u16,
    /// A line for each row.
    pub text: String,
    /// The same with its colours, cursor and input modes, as a terminal would be sent them.
    pub painted: String,
}

/// A terminal that nobody sees. It is fed all that the real one is, and can be read at any time.
#[derive(Default)]
pub struct Emulator {
    parser: Parser,
}

impl Emulator {
    pub fn feed(&mut self, output: &[u8]) {
        self.guarded(|parser| parser.process(output));
    }

    /// A terminal that gives its size as 0 is taken for one of 24 by 80, as programs take it.
    pub fn resize(&mut self, rows: u16, columns: u16) {
        let rows = NonZeroU16::new(rows).unwrap_or(Parser::DEFAULT_ROWS);
        let columns = NonZeroU16::new(columns).unwrap_or(Parser::DEFAULT_COLS);
        self.guarded(|parser| parser.set_size(rows, columns));
    }

    pub fn screen(&mut self) -> Screen {
        self.guarded(|parser| {
            let shown = parser.screen();
            let mut text = String::new();
            for row in shown.rows(0, u16::MAX) {
                text.push_str(row.trim_end());
                text.push('\n');
            }
            let (cursor_row, _) = shown.cursor_position();
            Screen { text, cursor_row: Some(cursor_row.into()) }
        })
    }

    pub fn for_viewer(&mut self, version: u64) -> AgentScreen {
        let text = self.screen().text;
        self.guarded(|parser| {
            let (rows, columns) = parser.screen().size();
            let painted = parser.screen().state_formatted();
            AgentScreen { version, rows: rows.get(), columns: columns.get(), text, painted }
        })
    }

    /// Whether the program has asked to be told where a paste starts and ends.
    pub fn brackets_pastes(&self) -> bool {
        self.parser.screen().bracketed_paste()
    }

    /// No output may take the program's terminal down. If the parser panics, the screen starts
    /// again blank, and fills as the program repaints.
    fn guarded<T: Default>(&mut self, work: impl FnOnce(&mut Parser) -> T) -> T {
        if let Ok(result) = catch_unwind(AssertUnwindSafe(|| work(&mut self.parser))) {
            return result;
        }
        let (rows, columns) = self.parser.screen().size();
        // A program sets these only once.
        let modes = self.parser.screen().input_mode_formatted();
        self.parser = Parser::new(rows, columns, 0);
        self.parser.process(modes.as_bytes());
        T::default()
    }
}

#[cfg(test)]
mod tests {
    use super::Emulator;

    fn emulator(rows: u16, columns: u16, output: &str) -> Emulator {
        let mut emulator = Emulator::default();
        emulator.resize(rows, columns);
        emulator.feed(output.as_bytes());
        emulator
    }

    #[test]
    fn the_alternate_screen_hides_the_main_one_until_it_is_left() {
        let mut emulator = emulator(2, 10, "shell\x1b[?1049h\x1b[2;3Hmenu");
        assert_eq!(emulator.screen().text, "\n  menu\n");
        assert_eq!(emulator.screen().cursor_row, Some(1));

        emulator.feed(b"\x1b[?1049l");
        assert_eq!(emulator.screen().text, "shell\n\n");
    }

    #[test]
    fn a_resize_through_a_wide_character_leaves_a_screen_that_can_be_repainted() {
        let mut emulator = emulator(3, 10, "日本語\r\n\r\n> ");
        assert_eq!(emulator.screen().text, "日本語\n\n>\n");

        emulator.resize(3, 5);
        emulator.feed(b"\x1b[1;5Hx");
        emulator.feed("\x1b[2J\x1b[H日本語".as_bytes());
        assert_eq!(emulator.screen().text, "日本\n語\n\n");
    }

    #[test]
    fn a_panic_in_the_parser_loses_the_text_but_not_the_size_or_the_modes() {
        let mut emulator = emulator(2, 4, "\x1b[?2004hold");
        emulator.guarded::<()>(|_| panic!("a fault in the parser"));

        emulator.feed(b"newer");
        assert_eq!(emulator.screen().text, "newe\nr\n");
        assert!(emulator.brackets_pastes());
    }
}
