//! A change as a patch, read a line at a time so that its size does not matter.

use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;

use super::fork::Fork;
use crate::base::Result;

/// A longer line comes in several pieces.
const LONGEST_PIECE: u64 = 64 << 10;

/// What a patch says of a binary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Binaries {
    /// Its content, which `git apply` needs.
    Included,
    /// Only that it differs.
    Named,
}

/// Hands `take` each line of what `tip` has changed since `fork`, until it breaks off.
pub fn read_lines<B>(
    fork: &Fork,
    tip: &str,
    binaries: Binaries,
    mut take: impl FnMut(&[u8]) -> ControlFlow<B>,
) -> Result<ControlFlow<B>> {
    let mut arguments = vec![
        "diff-tree",
        "-r",
        "--patch",
        "--find-renames",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--ignore-submodules=none",
        "--submodule=short",
    ];
    if binaries == Binaries::Included {
        arguments.push("--binary");
    }
    arguments.extend([fork.commit.as_str(), tip, "--"]);

    let mut flow = ControlFlow::Continue(());
    let ended = fork.repository.git.stream(&arguments, b"", |printed| {
        let mut piece = Vec::new();
        while flow.is_continue() && read_piece(printed, &mut piece)? {
            flow = take(&piece);
        }
        Ok(())
    });

    // Git fails when nobody reads on, which is no fault.
    if flow.is_continue() {
        ended?;
    }
    Ok(flow)
}

/// Reads a line, or as much of a long one as ends with a whole character. False at the end.
fn read_piece(printed: &mut dyn BufRead, piece: &mut Vec<u8>) -> io::Result<bool> {
    piece.clear();
    (&mut *printed).take(LONGEST_PIECE).read_until(b'\n', piece)?;
    if piece.ends_with(b"\n") {
        return Ok(true);
    }

    // In UTF-8, at most three bytes follow the first of a character.
    for _ in 0..3 {
        let Some(&byte @ 0x80..=0xbf) = printed.fill_buf()?.first() else { break };
        piece.push(byte);
        printed.consume(1);
    }
    Ok(!piece.is_empty())
}
