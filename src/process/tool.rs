//! Running the command-line tool of a terminal, `tmux` or `wsh`, for its answer.

use std::process::{Command, Stdio};

use crate::base::{Environment, Error, Result, text};

/// Fails with `hint` unless `program` is on `PATH`.
pub fn require(environment: &Environment, program: &str, hint: &str) -> Result<()> {
    match environment.find_program(program) {
        Some(_) => Ok(()),
        None => Err(Error::not_found(format!("{program} is not installed, or not on PATH")).hint(hint)),
    }
}

/// What `command` printed. If it fails, the error holds its complaint.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    // A server that this starts must not keep the caller's folder in use.
    command.stdin(Stdio::null()).current_dir("/");
    let output = command.output().map_err(|cause| Error::io(format!("run {program}"), cause))?;

    if !output.status.success() {
        let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 300);
        return Err(Error::system(format!("{program} failed ({}): {complaint}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
