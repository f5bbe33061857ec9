//! The process's variables and working directory as a value, so that nothing else reads them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// Marks the processes of one run of an agent with that run's id. It is empty in what `clawteam`
/// itself starts for an agent, such as the node or another agent, which must outlive it.
pub const RUN_VARIABLE: &str = "CLAWTEAM_RUN";

/// All that the library knows of the process that it runs in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// The working directory.
    pub cwd: PathBuf,
    /// The `clawteam` program, which is run as the node and as each agent's supervisor.
    pub program: PathBuf,
}

impl Environment {
    /// This process's variables and working directory, with `clawteam` found on `PATH`.
    pub fn current() -> Self {
        let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
        Self { variables: std::env::vars_os().collect(), cwd, program: "clawteam".into() }
    }

    /// No variable but `HOME`, which is also the working directory.
    pub fn at(home: &Path) -> Self {
        Self { variables: BTreeMap::new(), cwd: home.to_owned(), program: "clawteam".into() }
            .with("HOME", home)
    }

    /// Sets a variable.
    #[must_use]
    pub fn with(mut self, variable: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(variable.into(), value.into());
        self
    }

    /// Removes a variable.
    #[must_use]
    pub fn without(mut self, variable: impl AsRef<OsStr>) -> Self {
        self.variables.remove(variable.as_ref());
        self
    }

    /// A variable's text without outer spaces, unless that is empty.
    pub fn get(&self, variable: &str) -> Option<String> {
        let value = self.variables.get(OsStr::new(variable))?.to_string_lossy();
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// Every variable.
    pub fn variables(&self) -> &BTreeMap<OsString, OsString> {
        &self.variables
    }

    /// The user's home folder.
    pub fn home(&self) -> Result<PathBuf> {
        match self.get("HOME") {
            Some(home) => Ok(self.cwd.join(home)),
            None => Err(Error::invalid("HOME is not set").hint("set it, or CLAWTEAM_DATA_DIR")),
        }
    }

    /// A path as typed, with `~` expanded, made absolute.
    pub fn path(&self, typed: impl AsRef<Path>) -> Result<PathBuf> {
        let path = match typed.as_ref().strip_prefix("~") {
            Ok(rest) => self.home()?.join(rest),
            Err(_) => self.cwd.join(typed),
        };
        Ok(path.components().collect())
    }

    /// A command that runs `program` with these variables and no others.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.cwd);
        // What leaves the caller's session, as the node does, is not ended along with that agent.
        if self.get(RUN_VARIABLE).is_some() {
            command.env(RUN_VARIABLE, "");
        }
        command
    }

    /// Where `program` is, by its path or on `PATH`.
    pub(crate) fn find_program(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.variables.get(OsStr::new("PATH")), &self.cwd).ok()
    }
}
