//! Running a program that may hang, or print without end.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const MAX_OUTPUT_BYTES: u64 = 16 << 10;
const END_BYTES: u64 = 4 << 10;

/// How a program ended, and the start of what it printed.
pub struct Finished {
    /// `None` if it was killed.
    pub code: Option<i32>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `program` with no input, and kills its process group if it runs past `limit`.
pub fn run(mut program: Command, limit: Duration) -> io::Result<Finished> {
    // Files, since a pipe could be held open by something that the program leaves running.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    program.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

    let status = wait_or_end(program.process_group(0).spawn()?, limit, kill_group)?;
    let failure = match status {
        Some(status) if status.success() => None,
        Some(status) => Some(status.to_string()),
        None => Some(format!("stopped after {} s", limit.as_secs())),
    };
    let code = status.and_then(|status| status.code());
    Ok(Finished { code, failure, stdout: start_of(stdout)?, stderr: start_of(stderr)? })
}

fn kill_group(group: Pid) {
    // It may have ended at this very moment.
    let _ = kill_process_group(group, Signal::KILL);
}

/// Waits for `child`, and has `end` end it if it runs past `limit`. Then there is no status.
pub fn wait_or_end(
    mut child: Child,
    limit: Duration,
    end: impl FnOnce(Pid),
) -> io::Result<Option<ExitStatus>> {
    let id = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || sender.send(child.wait()));
        if let Ok(status) = ended.recv_timeout(limit) {
            return status.map(Some);
        }
        end(id);
        Ok(None)
    })
}

fn start_of(mut log: File) -> io::Result<String> {
    let mut output = Vec::new();
    log.rewind()?;
    log.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}

/// The last of what a program has printed to `log`. A build prints much, and its complaint last.
pub fn end_of(log: &mut File) -> io::Result<String> {
    let start = log.metadata()?.len().saturating_sub(END_BYTES);
    log.seek(SeekFrom::Start(start))?;
    let mut end = Vec::new();
    log.take(END_BYTES).read_to_end(&mut end)?;
    Ok(String::from_utf8_lossy(&end).into_owned())
}
