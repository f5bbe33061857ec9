//! Text from standard input and files, and questions to the user.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use clawteam::message::{MAX_CONTENT_BYTES, too_large};
use clawteam::{Error, Result, text};

use super::App;

/// Room for a byte order mark and a line ending.
const READ_LIMIT: u64 = MAX_CONTENT_BYTES as u64 + 5;
const LINES_AT_ONCE: usize = 1024;

/// The argument, or else standard input without its last line ending. `-` stands for standard
/// input too, if there is any.
pub fn argument_or_stdin(app: &App, argument: Option<String>) -> Result<String> {
    if let Some(text) = argument.clone().filter(|text| text != "-" || io::stdin().is_terminal()) {
        return Ok(text);
    }
    if io::stdin().is_terminal() {
        app.out.note("Type the text, then press Ctrl-D.");
    }
    let bytes = read_file(Path::new("-"))?;
    match without_line_ending(&text::decode(&bytes, "standard input")?) {
        "" => argument.ok_or_else(|| {
            Error::invalid("there is no text to send").hint("give it as an argument, or on standard input")
        }),
        text => Ok(text.to_owned()),
    }
}

/// The bytes of a file, or of standard input for `-`.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(READ_LIMIT + 1).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(READ_LIMIT + 1).read_to_end(&mut bytes)),
    };
    read.map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
    if bytes.len() as u64 > READ_LIMIT { Err(too_large()) } else { Ok(bytes) }
}

fn without_line_ending(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line))
}

/// Hands over the lines of standard input that are not empty, as many at a time as have arrived.
pub fn each_batch_of_lines(mut handle: impl FnMut(Vec<String>) -> Result<()>) -> Result<()> {
    let mut stdin = BufReader::with_capacity(1 << 20, io::stdin());
    let (mut batch, mut bytes) = (Vec::new(), Vec::new());
    for number in 1.. {
        bytes.clear();
        let read = (&mut stdin).take(READ_LIMIT + 1).read_until(b'\n', &mut bytes);
        let line = read.map_err(|cause| Error::io("read standard input", cause)).and_then(|_| {
            let line = if bytes.len() as u64 > READ_LIMIT {
                Err(too_large())
            } else {
                text::decode(&bytes, &format!("line {number}"))
            };
            Ok(without_line_ending(&line?).to_owned())
        });
        batch.extend(line.iter().filter(|line| !line.is_empty()).cloned());
        let would_wait = !stdin.buffer().contains(&b'\n');
        if !batch.is_empty() && (would_wait || line.is_err() || batch.len() == LINES_AT_ONCE) {
            handle(std::mem::take(&mut batch))?;
        }
        if line.map(|_| bytes.is_empty())? {
            break;
        }
    }
    Ok(())
}

/// Goes on only if `force` is set or a person agrees.
pub fn confirm(app: &App, force: bool, question: &str) -> Result<()> {
    let mut answer = String::new();
    if !force && !app.out.json && io::stdin().is_terminal() {
        app.out.note(&format!("{question} [y/N]"));
        io::stdin().read_line(&mut answer).map_err(|cause| Error::io("read the answer", cause))?;
    }
    if force || ["y", "yes"].iter().any(|yes| text::same_word(yes, &answer)) {
        return Ok(());
    }
    Err(Error::refused(format!("not confirmed: {question}")).hint("pass --force to go ahead"))
}
