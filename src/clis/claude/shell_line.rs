//! Splitting a shell's line into commands, and those into the words that a program gets.
//!
//! Nothing is expanded. The commands of a `$(…)` count as commands of the line, and here-documents and
//! comments are left out, so that a quote in those does not hide what follows.

use std::mem;

/// Each command of `line`, with its words unquoted.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut reader = Reader { rest: line, commands: Vec::new() };
    while !reader.rest.is_empty() {
        reader.read_list();
    }
    reader.commands.retain(|words| !words.is_empty());
    reader.commands
}

struct Reader<'a> {
    rest: &'a str,
    commands: Vec<Vec<String>>,
}

impl Reader<'_> {
    /// Reads commands up to the end, or up to and with a `)`.
    fn read_list(&mut self) {
        let mut words = Vec::new();
        // The delimiters of the here-documents that start on the next line.
        let mut delimiters = Vec::new();

        while !self.rest.is_empty() && !self.take(")") {
            if self.take_any(&[" ", "\t", "\\\n", "<<<", ">&", "<&", "&>", ">|"]) {
                continue;
            }
            if self.take_any(&["<<-", "<<"]) {
                self.rest = self.rest.trim_start_matches([' ', '\t']);
                delimiters.push(self.read_word());
            } else if self.take("#") {
                self.rest = self.rest.trim_start_matches(|character| character != '\n');
            } else if self.take("\n") {
                self.commands.push(mem::take(&mut words));
                for delimiter in mem::take(&mut delimiters) {
                    while !self.rest.is_empty() && self.take_through('\n').trim() != delimiter {}
                }
            } else if self.take_any(&[";", "&", "|"]) {
                self.commands.push(mem::take(&mut words));
            } else if self.take("(") {
                self.read_list();
            } else if !self.take_any(&["<", ">"]) {
                words.push(self.read_word());
            }
        }
        self.commands.push(words);
    }

    fn read_word(&mut self) -> String {
        let mut word = String::new();
        let mut is_in_double_quotes = false;

        while let Some(character) = self.rest.chars().next() {
            if !is_in_double_quotes && " \t\n;&|()<>".contains(character) {
                break;
            }
            self.take_character();
            match character {
                '"' => is_in_double_quotes = !is_in_double_quotes,
                '\'' if !is_in_double_quotes => word += &self.take_through('\''),
                '\\' => word.extend(self.take_character().filter(|escaped| *escaped != '\n')),
                '$' if self.take("(") => self.read_list(),
                _ => word.push(character),
            }
        }
        word
    }

    fn take(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        true
    }

    fn take_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.take(text))
    }

    fn take_character(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Gives what comes before `end`.
    fn take_through(&mut self, end: char) -> String {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken.to_owned()
    }
}
