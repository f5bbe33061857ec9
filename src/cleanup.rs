//! Removing a team.

use std::path::Path;

use clawteam_transport::{durable, random_hex};

use crate::hook::Event;
use crate::workspace::Removed;
use crate::{Error, Result, Team};

/// The parts of the data dir that hold a folder for each team, besides `teams` itself.
const AREAS: [&str; 4] = ["tasks", "plans", "costs", "sessions"];
const REMOVED: &str = ".removed-";

impl Team {
    /// Stops the team's agents on this host, saves their unmerged work, and then deletes its
    /// worktrees, mail, tasks and records, but not its snapshots. If saving fails, nothing is
    /// deleted. Away from home, this host leaves the team, which goes on without it.
    pub fn cleanup(&self) -> Result<Vec<Removed>> {
        self.stop_agents()?;
        let removed = self.remove_all_workspaces()?;
        self.fire(Event::TeamShutdown, &[]);
        self.delete_records().inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;
        Ok(removed)
    }

    /// The same for a team that never got going, of which no hook has heard.
    pub(crate) fn discard(&self) -> Result<()> {
        self.stop_agents()?;
        self.remove_all_workspaces()?.iter().for_each(Removed::log_way_back);
        self.delete_records()
    }

    pub(crate) fn delete_records(&self) -> Result<()> {
        if self
            .fabric()
            .is_ok_and(|fabric| fabric.is_some_and(|fabric| !fabric.is_home() && !fabric.excluded))
            && let Err(error) = self.leave()
        {
            tracing::warn!("home still lists this host, until `clawteam team revoke` is run there: {error}");
        }
        let _lock = self.clawteam().lock_teams()?;
        AREAS.iter().try_for_each(|area| remove_at_one_stroke(&self.area(area)))?;
        remove_at_one_stroke(self.dir())?;
        self.clawteam().node().reload();
        Ok(())
    }
}

/// Moves `dir` aside first, since others may still write in it. Also finishes what a kill cut short.
fn remove_at_one_stroke(dir: &Path) -> Result<()> {
    match std::fs::rename(dir, dir.with_file_name([REMOVED, &random_hex::<4>()].concat())) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
            return Err(Error::io(format!("remove {}", dir.display()), cause));
        }
        _ => {}
    }
    let siblings = durable::list(dir.parent().unwrap_or(dir))?;
    let mut removed = siblings.iter().filter(|name| name.starts_with(REMOVED));
    Ok(removed.try_for_each(|name| durable::remove_dir(&dir.with_file_name(name)))?)
}
