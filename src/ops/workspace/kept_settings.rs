//! Copies of a checkout's `.clawteam.toml` from before an agent could change it.
//!
//! An agent's edit can reach the user's checkout in two ways: a merge brings it, or the agent has no worktree and
//! works there. Before either, the settings in force are copied into the checkout's git folder, which no agent
//! may write. While there is a copy, it counts and the file does not, until the user accepts the file.

use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use crate::base::Result;
use crate::git::links;
use crate::store::workspaces::new_stamp;

/// How the name of each copy starts.
const PREFIX: &str = "clawteam-settings-";
/// The copy for agents that work in the checkout. It stays, since they may edit the file at any time.
const STANDING_COPY: &str = "clawteam-settings-standing";

/// The copies of one checkout. They all hold the same.
pub struct KeptSettings {
    dir: PathBuf,
}

impl KeptSettings {
    /// `None` if `checkout` is not the top of one.
    pub fn of(checkout: &Path) -> Option<Self> {
        let git_dir = links::git_dir_of(checkout).unwrap_or_else(|| checkout.join(".git"));
        git_dir.is_dir().then_some(Self { dir: git_dir })
    }

    /// `None` if there is no copy.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        for name in self.names()? {
            // A merge that ends takes its copy away.
            if let Some(bytes) = durable::read(&self.dir.join(name))? {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// Makes a copy for one merge, and gives its path. Each has its own, since several may run at once.
    pub fn keep_for_merge(&self, in_force: &[u8]) -> Result<PathBuf> {
        self.write(&format!("{PREFIX}{}", new_stamp()), in_force)
    }

    pub fn keep_standing(&self, in_force: &[u8]) -> Result<()> {
        self.write(STANDING_COPY, in_force)?;
        Ok(())
    }

    /// Lets `accepted`, which the file holds, be in force.
    pub fn give_way_to(&self, accepted: &[u8]) -> Result<()> {
        for name in self.names()? {
            if name == STANDING_COPY {
                self.keep_standing(accepted)?;
            } else {
                durable::remove(&self.dir.join(name))?;
            }
        }
        Ok(())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.dir.join(name);
        durable::replace(&path, bytes)?;
        Ok(path)
    }

    fn names(&self) -> Result<Vec<String>> {
        let mut names = durable::list(&self.dir)?;
        names.retain(|name| name.starts_with(PREFIX));
        Ok(names)
    }
}
