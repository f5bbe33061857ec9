//! A task's patch as the boards show it: file by file, with a number for each line, and of bounded size.
//!
//! Each file has a limit of its own, so that a generated one does not crowd out those after it. Whatever is left
//! out is counted, since a person approves by what is shown.

use std::ops::ControlFlow;

use clawteam::task::GetTask;
use clawteam::workspace::Binaries;
use clawteam::{Result, TaskId, Team, text};
use serde::Serialize;

const MOST_FILES: usize = 500;
const MOST_LINES_OF_FILE: usize = 2000;
const MOST_LINE_BYTES: usize = 2000;
/// Once this much of the patch has been kept, or that much read, the rest is not read.
const MOST_BYTES_KEPT: usize = 1 << 20;
const MOST_BYTES_READ: usize = 64 << 20;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The task's `updatedAt` from before the patch was read.
    pub seen: String,
    pub files: Vec<File>,
    /// Whether the patch goes on after these.
    pub is_cut: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    pub name: String,
    /// Such as whose attempt it is part of, its mode, or that it is binary.
    pub notes: Vec<String>,
    pub lines: Vec<Line>,
    pub lines_left_out: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub kind: Kind,
    /// In the file as the task left it. A removed line has the number of the line that took its place.
    pub number: usize,
    pub text: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Added,
    Removed,
    Kept,
    /// The start of a hunk, or a remark of git's.
    Mark,
}

pub fn read(team: &Team, id: &TaskId) -> Result<Diff> {
    // This comes first. If a newer result arrives meanwhile, approving is refused, and nothing lands unseen.
    let seen = team.run(GetTask { id: id.clone() })?.updated_at;

    let mut reader = Reader::default();
    let flow = team.task_patch(id, None)?.read_lines(Binaries::Named, |piece| reader.take(piece))?;
    Ok(Diff { seen, files: reader.files, is_cut: flow.is_break() })
}

#[derive(Default)]
struct Reader {
    files: Vec<File>,
    /// Whose attempt the next files are part of, if the patch has several.
    heading: Option<String>,
    /// The number of the next line. `None` until a file's first hunk.
    next_number: Option<usize>,
    is_within_long_line: bool,
    bytes_kept: usize,
    bytes_read: usize,
}

impl Reader {
    fn take(&mut self, piece: &[u8]) -> ControlFlow<()> {
        self.bytes_read += piece.len();
        if self.bytes_kept > MOST_BYTES_KEPT || self.bytes_read > MOST_BYTES_READ {
            return ControlFlow::Break(());
        }

        // The rest of a long line could be made to look like anything.
        let starts_line = !self.is_within_long_line;
        self.is_within_long_line = !piece.ends_with(b"\n");
        if !starts_line {
            return ControlFlow::Continue(());
        }

        let line = String::from_utf8_lossy(piece);
        let line = line.strip_suffix('\n').unwrap_or(&line);
        if let Some(heading) = line.strip_prefix("# ") {
            self.heading = Some(heading.to_owned());
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            if self.files.len() == MOST_FILES {
                return ControlFlow::Break(());
            }
            let notes = self.heading.iter().cloned().collect();
            self.files.push(File { name: name_in_header(names), notes, ..File::default() });
            self.next_number = None;
        } else if line.starts_with("@@ ") {
            self.next_number = first_number_of_hunk(line);
            self.add_line(line);
        } else if self.next_number.is_some() {
            self.add_line(line);
        } else {
            self.add_to_header(line);
        }
        ControlFlow::Continue(())
    }

    fn add_to_header(&mut self, line: &str) {
        let Some(file) = self.files.last_mut() else { return };
        let says_nothing = ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start));
        if let Some(name) = line.strip_prefix("rename to ") {
            file.name = unquoted(name);
        } else if !says_nothing {
            file.notes.push(text::harmless(line).into_owned());
        }
    }

    fn add_line(&mut self, line: &str) {
        let (Some(file), Some(next_number)) = (self.files.last_mut(), &mut self.next_number) else { return };
        let (kind, content) = match line.split_at_checked(1) {
            Some(("+", content)) => (Kind::Added, content),
            Some(("-", content)) => (Kind::Removed, content),
            Some((" ", content)) => (Kind::Kept, content),
            // Git can be set to leave out the space before an empty line.
            _ if line.is_empty() => (Kind::Kept, line),
            _ => (Kind::Mark, line),
        };
        let number = *next_number;
        if matches!(kind, Kind::Added | Kind::Kept) {
            *next_number += 1;
        }

        if file.lines.len() == MOST_LINES_OF_FILE {
            file.lines_left_out += 1;
            return;
        }
        let content = content.strip_suffix('\r').unwrap_or(content);
        let kept = &content[..content.floor_char_boundary(MOST_LINE_BYTES)];
        // Even an empty line takes room on the page.
        self.bytes_kept += kept.len().max(32);
        let is_cut = kept.len() < content.len();
        file.lines.push(Line { kind, number, text: text::harmless(kept).into_owned(), is_cut });
    }
}

/// `@@ -3,4 +7,5 @@` gives 7. A file that is now empty has only line 1 to comment on.
fn first_number_of_hunk(line: &str) -> Option<usize> {
    let (_, new_range) = line.split_once(" +")?;
    let number: usize = new_range.split([',', ' ']).next()?.parse().ok()?;
    Some(number.max(1))
}

/// `names` is `a/NAME b/NAME`, where a name may hold spaces. For a renamed file, a later line puts this right.
fn name_in_header(names: &str) -> String {
    let second = unquoted(names.get(names.len() / 2 + 1..).unwrap_or(names));
    second.strip_prefix("b/").unwrap_or(&second).to_owned()
}

/// Git puts an unusual name in quotes, with each byte outside ASCII in octal. Other escapes stay as they are.
fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return text::harmless(name).into_owned();
    };

    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), 4)
            }
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    text::harmless(&String::from_utf8_lossy(&bytes)).into_owned()
}
