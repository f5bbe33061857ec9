//! Removing a team.

use clawteam_transport::{durable, random_hex};

use crate::hook::Event;
use crate::workspace::Removed;
use crate::{Error, Result, Team};

/// The parts of the data dir that hold a folder for each team, besides `teams` itself.
const AREAS: [&str; 4] = ["tasks", "plans", "costs", "sessions"];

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
        AREAS.iter().try_for_each(|area| durable::remove_dir(&self.area(area)))?;
        // Moved first, so that the team is gone at one stroke while others still write to it.
        let teams = self.clawteam().data_dir().join("teams");
        std::fs::rename(self.dir(), teams.join(format!(".removed-{}", random_hex::<4>())))
            .map_err(|cause| Error::io(format!("remove {}", self.dir().display()), cause))?;
        for removed in durable::list(&teams)?.iter().filter(|name| name.starts_with(".removed-")) {
            durable::remove_dir(&teams.join(removed))?;
        }
        self.clawteam().node().reload();
        Ok(())
    }
}
