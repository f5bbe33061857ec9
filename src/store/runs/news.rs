//! What an agent has been told, and the notices that it has yet to see.
//!
//! | In the agent's folder | What it holds |
//! |---|---|
//! | `notices/` | A line each, named so that the oldest sorts first |
//! | `told.json` | The mail and tasks that it was last [`Told`] of |
//! | `told.json.lock` | Held while news is taken |
//! | `woken` | Written each time that news is taken |
//! | `hook.lock` | Held by its CLI's hook, while that waits for news |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::{Watch, random_hex};
use serde::{Deserialize, Serialize};

use crate::base::{Result, json, time};
use crate::store::unlinked::require_no_link;

/// What was waiting for an agent when its news was last looked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub unread: usize,
    /// The ids of its first few unread messages.
    pub mail: BTreeSet<String>,
    /// The tasks that were ready for it, each with the time of its last change.
    pub tasks: BTreeSet<String>,
}

/// The records of one agent's news.
pub struct NewsRecords {
    team_dir: PathBuf,
    agent_dir: PathBuf,
}

impl NewsRecords {
    pub(super) fn new(team_dir: &Path, agent_dir: PathBuf) -> Self {
        Self { team_dir: team_dir.to_owned(), agent_dir }
    }

    /// Keeps the supervisor and the hook from both taking the same news.
    pub fn lock(&self) -> Result<Lock> {
        Ok(Lock::exclusive(&self.told_path().with_added_extension("lock"))?)
    }

    pub fn add_notice(&self, line: &str) -> Result<()> {
        let name = format!("{}-{}", time::now().replace(':', ""), random_hex::<2>());
        Ok(durable::replace(&self.notices_dir().join(name), line.as_bytes())?)
    }

    /// Removes the oldest notice, and gives it.
    pub fn take_notice(&self) -> Result<Option<String>> {
        let names = durable::list(&self.notices_dir())?;
        // A name with a dot is that of a file which is still being written.
        let Some(oldest) = names.iter().filter(|name| !name.starts_with('.')).min() else { return Ok(None) };

        require_no_link(&self.team_dir, &self.notices_dir())?;
        let path = self.notices_dir().join(oldest);
        let line = durable::read(&path)?;
        durable::unlink(&path)?;
        Ok(line.map(|line| String::from_utf8_lossy(&line).into_owned()))
    }

    /// Has `watch` woken by each new notice.
    pub fn watch_notices(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(&self.notices_dir())?;
        watch.folder(&self.notices_dir());
        Ok(())
    }

    pub fn told(&self) -> Result<Told> {
        Ok(json::read(&self.told_path())?.unwrap_or_default())
    }

    pub fn set_told(&self, told: &Told) -> Result<()> {
        json::write(&self.told_path(), told)
    }

    /// Makes all that is waiting news again, for an agent that starts afresh.
    pub fn forget_told(&self) -> Result<()> {
        durable::unlink(&self.told_path())?;
        Ok(())
    }

    pub fn mark_woken(&self) -> Result<()> {
        Ok(durable::overwrite(&self.woken_path(), time::now().as_bytes())?)
    }

    /// How long ago it was last woken, if it ever was.
    pub fn since_woken(&self) -> Result<Option<Duration>> {
        Ok(durable::age(&self.woken_path())?)
    }

    /// Shows a hook as waiting until the result is dropped. `None` if another already does.
    pub fn try_lock_hook(&self) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.hook_path())?)
    }

    /// Whether the CLI's own hook is waiting for news.
    pub fn has_hook(&self) -> Result<bool> {
        Ok(Lock::is_held(&self.hook_path())?)
    }

    fn notices_dir(&self) -> PathBuf {
        self.agent_dir.join("notices")
    }

    fn told_path(&self) -> PathBuf {
        self.agent_dir.join("told.json")
    }

    fn woken_path(&self) -> PathBuf {
        self.agent_dir.join("woken")
    }

    fn hook_path(&self) -> PathBuf {
        self.agent_dir.join("hook.lock")
    }
}
