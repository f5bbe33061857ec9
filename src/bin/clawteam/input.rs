//! Text from standard input and files, and questions to the user.
//!
//! No read takes more than a message can hold, so an endless pipe is refused and does not fill memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::mem;
use std::path::Path;

use clawteam::message::{MAX_CONTENT_BYTES, too_large};
use clawteam::{Error, Result, text};

use crate::app::App;
use crate::limits;

/// The longest message, with room for a byte order mark and a line ending.
const MOST_BYTES: u64 = MAX_CONTENT_BYTES as u64 + 5;
const MOST_LINES_IN_BATCH: usize = 1024;
const LINE_BUFFER_BYTES: usize = 1 << 20;

/// The argument, or else standard input without its last line ending. `-` stands for standard
/// input too, if there is any.
pub fn argument_or_stdin(app: &App, argument: Option<String>) -> Result<String> {
    let is_terminal = io::stdin().is_terminal();
    match argument {
        Some(text) if text != "-" || is_terminal => return Ok(text),
        None if is_terminal => app.out.note("Type the text, then press Ctrl-D."),
        _ => {}
    }

    let bytes = read_file(app, Path::new("-"))?;
    let decoded = text::decode(&bytes, "standard input")?;
    let text = without_line_ending(&decoded);
    if !text.is_empty() {
        return Ok(text.to_owned());
    }

    // With nothing on standard input, a `-` is itself the text.
    argument.ok_or_else(|| {
        Error::invalid("there is no text to send").hint("give it as an argument, or on standard input")
    })
}

/// The bytes of a file, or of standard input for `-`.
pub fn read_file(app: &App, path: &Path) -> Result<Vec<u8>> {
    let cannot_read = |cause| Error::io(format!("read {}", path.display()), cause);
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => {
            limits::require_within_reach(&app.environment, path)?;
            Box::new(File::open(path).map_err(cannot_read)?)
        }
    };

    let mut bytes = Vec::new();
    source.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(cannot_read)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Hands over the lines of standard input that are not empty, as many at a time as have arrived.
pub fn each_batch_of_lines(mut handle: impl FnMut(Vec<String>) -> Result<()>) -> Result<()> {
    let mut stdin = BufReader::with_capacity(LINE_BUFFER_BYTES, io::stdin());
    let mut batch = Vec::new();
    let mut line_number = 0;

    let ending = loop {
        line_number += 1;
        match read_line(&mut stdin, line_number) {
            Ok(Some(line)) if line.is_empty() => {}
            Ok(Some(line)) => batch.push(line),
            Ok(None) => break Ok(()),
            Err(error) => break Err(error),
        }

        // A line must not be held back while its writer thinks about the next.
        let would_wait = !stdin.buffer().contains(&b'\n');
        if !batch.is_empty() && (would_wait || batch.len() == MOST_LINES_IN_BATCH) {
            handle(mem::take(&mut batch))?;
        }
    };

    // The lines before a bad one are handed over all the same.
    if !batch.is_empty() {
        handle(batch)?;
    }
    ending
}

/// The next line without its ending, or `None` at the end of the input.
fn read_line(stdin: &mut impl BufRead, line_number: usize) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    stdin
        .take(MOST_BYTES + 1)
        .read_until(b'\n', &mut bytes)
        .map_err(|cause| Error::io("read standard input", cause))?;
    if bytes.is_empty() {
        return Ok(None);
    }
    if bytes.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }

    let line = text::decode(&bytes, &format!("line {line_number}"))?;
    Ok(Some(without_line_ending(&line).to_owned()))
}

fn without_line_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text)
}

/// Goes on only if a person agrees. A script cannot be asked, and is refused.
pub fn confirm(app: &App, question: &str) -> Result<()> {
    let can_ask = !app.out.json && io::stdin().is_terminal();
    if can_ask {
        app.out.note(&format!("{question} [y/N]"));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).map_err(|cause| Error::io("read the answer", cause))?;
        if text::same_word(&answer, "y") || text::same_word(&answer, "yes") {
            return Ok(());
        }
    }
    Err(Error::refused(format!("not confirmed: {question}")).hint("pass --force to go ahead"))
}

/// Labels as they were typed. An empty one stands for none.
pub fn labels(typed: &[String]) -> Result<Vec<clawteam::Name>> {
    typed.iter().filter(|label| !label.trim().is_empty()).map(|label| label.parse()).collect()
}
