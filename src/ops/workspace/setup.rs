//! Running the repository's `setup` in a new worktree.

use std::time::Duration;

use super::ports::{PORT_VARIABLE, first_port};
use super::settings::{RepositorySettings, SETTINGS_FILE};
use crate::base::{Error, Result, text};
use crate::git::Worktree;
use crate::process::limited;

const USUAL_TIMEOUT: Duration = Duration::from_secs(600);
/// Runs its first argument, with both streams in the file that is its second.
const RUN_INTO_FILE: &str = r#"exec /bin/sh -c "$1" >"$2" 2>&1"#;

/// It may take minutes, so the caller should not hold the repository's lock.
pub fn run_setup(settings: &RepositorySettings, worktree: &Worktree) -> Result<()> {
    let Some(setup) = &settings.setup else { return Ok(()) };
    let cannot_run = |cause| Error::io("run the repository's setup", cause);

    let mut log = tempfile::NamedTempFile::new().map_err(cannot_run)?;
    let mut shell = worktree.command("/bin/sh");
    shell.args(["-c", RUN_INTO_FILE, "sh", setup]).arg(log.path());
    shell.env(PORT_VARIABLE, first_port(worktree.dir())?.to_string());
    shell.env("CLAWTEAM_WORKSPACE_DIR", worktree.dir());

    let finished =
        limited::run(shell, settings.setup_timeout.unwrap_or(USUAL_TIMEOUT)).map_err(cannot_run)?;
    let Some(failure) = finished.failure else { return Ok(()) };

    let output = limited::end_of(log.as_file_mut()).map_err(cannot_run)?;
    let setup = text::one_line(setup, 100);
    let message = format!("the setup `{setup}` failed in a new worktree ({failure})\n{output}");
    let hint = match finished.code {
        Some(_) => {
            format!("mend `setup` in {SETTINGS_FILE}, or list the ignored files that it needs in `copy`")
        }
        None => format!("if it needs more time, set `setup_timeout` in {SETTINGS_FILE}"),
    };
    Err(Error::refused(message.trim_end()).hint(hint))
}
