//! What one spawn has made so far, and taking that back.

use std::path::PathBuf;

use crate::base::{Name, Result};
use crate::ops::members::RemoveMember;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::ReleaseTasks;
use crate::ops::workspace::Prepared;
use crate::ops::{agents, network, teams};
use crate::store::commands::{CommandStore, LastSpawn};
use crate::store::mail::MailStore;
use crate::store::runs::{Run, RunStore, Wanted, WantedStore};

pub struct Changes {
    team: TeamScope,
    agent: Name,
    pub created_team: bool,
    /// Whether the agent had no files in the store of runs before.
    pub created_files: bool,
    pub workspace: Option<Prepared>,
    pub added_member: bool,
    pub record: Option<NewRecord>,
    pub run: Option<NewRun>,
}

/// A record of how the agent was started, which may have been written.
pub struct NewRecord {
    pub replaces: Option<LastSpawn>,
}

/// A run that a supervisor has been asked for.
pub struct NewRun {
    pub id: String,
    /// The agent's run before it.
    pub replaces: Option<Run>,
    /// The mark of that run, if it went down with the machine.
    pub earlier_mark: Option<Wanted>,
}

impl Changes {
    pub fn new(team: TeamScope, agent: Name) -> Self {
        Self {
            team,
            agent,
            created_team: false,
            created_files: false,
            workspace: None,
            added_member: false,
            record: None,
            run: None,
        }
    }

    pub fn worktree(&self) -> Option<PathBuf> {
        self.workspace.as_ref().map(|prepared| prepared.workspace.worktree_path.clone())
    }

    /// Once the agent has ended, this goes on past a failure, and gives the first.
    pub fn undo(self) -> Result<()> {
        let Self { team, agent, .. } = &self;
        // If it will not end, everything stays: it may be at work in its worktree.
        if let Some(run) = &self.run {
            take_back_run(team, agent, run)?;
        }

        let mut outcomes = Vec::new();
        if let Some(run) = &self.run {
            outcomes.push(WantedStore::new(team.paths()).set(agent, run.earlier_mark.as_ref()));
        }
        if let Some(record) = &self.record {
            let commands = CommandStore::new(team.paths());
            outcomes.push(match &record.replaces {
                Some(earlier) => commands.set(agent, earlier),
                None => commands.remove(agent),
            });
        }
        if self.added_member {
            outcomes.push(network::run(team, RemoveMember { name: agent.clone() }));
            MailStore::new(team.paths()).remove_empty_inbox(agent);
        }
        if self.created_files {
            outcomes.push(RunStore::new(team.paths()).remove_files(agent));
        }
        // The agent may have added members of its own.
        if self.created_team && team.roster()?.config.members.len() == 1 {
            outcomes.push(teams::delete_records(team, || Ok(())));
        }
        if let Some(workspace) = self.workspace {
            outcomes.push(workspace.undo());
        }
        outcomes.into_iter().collect()
    }
}

/// Ends `new` with no word to the leader, and leaves the registry and the log as they were before it.
fn take_back_run(team: &TeamScope, agent: &Name, new: &NewRun) -> Result<()> {
    let runs = RunStore::new(team.paths());
    let Some(run) = runs.get(agent)?.filter(|run| run.id == new.id) else { return Ok(()) };

    // Settled before it is halted, so that its supervisor finds nothing to report.
    runs.edit(agent, &new.id, |run| run.set_settled(true))?;
    agents::halt(team, agent, &run)?;
    runs.log(agent).bring_back_previous()?;

    if let Err(error) = network::run(team, ReleaseTasks { agent: agent.clone(), only_spawned: true })
        && !error.is_unavailable()
    {
        return Err(error);
    }
    runs.set(agent, new.replaces.clone())
}
