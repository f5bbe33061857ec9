//! Agents that went down with the machine, and starting them again.
//!
//! Whoever first looks at such a run would report its end, and free its tasks. So it is first *held*: its spawn lock
//! is taken and it is marked as being replaced. Its tasks then pass to the next run, as in `spawn --replace`.

use clawteam_transport::durable::Lock;

use super::check::Checked;
use super::request::Spawn;
use super::start::{self, Spawned, Succession};
use crate::base::{Error, Name, Result};
use crate::ops::agents;
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::store::commands::CommandStore;
use crate::store::runs::{Run, RunStore, Wanted, WantedStore};

/// A lost agent that is held for as long as this lasts.
pub struct Lost {
    pub agent: Name,
    pub run: Run,
    wanted: Wanted,
    spawn_lock: Lock,
}

impl Lost {
    /// `None` if `agent` is not lost, or another command is starting it. This asks nothing of the node.
    pub fn hold(team: &TeamScope, agent: &Name) -> Result<Option<Self>> {
        let runs = RunStore::new(team.paths());
        // The first look spares the others their lock, which would make a spawn of theirs fail.
        if find(team, agent)?.is_none() {
            return Ok(None);
        }
        let Some(spawn_lock) = runs.try_lock_spawn(agent)? else { return Ok(None) };
        let Some((run, wanted)) = find(team, agent)? else { return Ok(None) };

        runs.edit(agent, &run.id, |run| run.is_being_replaced = true)?;
        Ok(Some(Self { agent: agent.clone(), run, wanted, spawn_lock }))
    }

    /// Starts it as it last was. After a failure its tasks are on the board, and it is still lost.
    pub fn bring_back(self, team: &TeamScope) -> Result<Spawned> {
        let agent = self.agent.clone();
        self.start(team).inspect_err(|_| start::give_up_replacing(team, &agent))
    }

    fn start(self, team: &TeamScope) -> Result<Spawned> {
        let Self { agent, run, wanted, spawn_lock } = self;
        // If only its supervisor was killed, some of it may still be at work.
        agents::halt(team, &agent, &run)?;

        let (local, checked) = check_again(team, &agent, &wanted)?;
        if find(team, &agent)?.is_none() {
            return Err(Error::refused("it has been stopped meanwhile"));
        }

        let succession = Succession { spawn_lock, hold_key: run.hold_key() };
        start::start(&local, checked, Some(succession))
    }
}

/// Starts `agent`, which has ended in any way, as it last ran.
pub fn restart(team: &TeamScope, agent: &Name) -> Result<Spawned> {
    if let Some(lost) = Lost::hold(team, agent)? {
        return lost.bring_back(team);
    }
    let wanted = WantedStore::new(team.paths()).ended(agent)?.unwrap_or_default();
    let (local, checked) = check_again(team, agent, &wanted)?;
    start::start(&local, checked, None)
}

/// The spawn that repeats the last of `agent`, and the host as that saw it.
fn check_again(team: &TeamScope, agent: &Name, wanted: &Wanted) -> Result<(LocalHost, Checked)> {
    let local = with_search_path(team.local(), &wanted.search_path)?;
    let mut checked = Checked::new(&local, request(team, agent, wanted)?)?;
    require_variables(&checked, wanted)?;
    checked.skills.clone_from(&wanted.skills);
    Ok((local, checked))
}

/// The latest run of `agent`, if that has ended though nobody meant it to.
fn find(team: &TeamScope, agent: &Name) -> Result<Option<(Run, Wanted)>> {
    let Some(run) = RunStore::new(team.paths()).get(agent)? else { return Ok(None) };
    if liveness::of_run(team, agent, &run)? != Liveness::Dead {
        return Ok(None);
    }
    // The mark is read after the end is seen, since it is removed before an end that is meant.
    let Some(wanted) = WantedStore::new(team.paths()).get(agent)?.filter(|wanted| wanted.run == run.id)
    else {
        return Ok(None);
    };

    let roster = team.roster()?;
    let is_excluded = roster.fabric.as_ref().is_some_and(|fabric| fabric.excluded);
    let is_member = !is_excluded && roster.local_members().any(|member| member.name == *agent);
    Ok(is_member.then_some((run, wanted)))
}

fn request(team: &TeamScope, agent: &Name, wanted: &Wanted) -> Result<Spawn> {
    let Some(last) = CommandStore::new(team.paths()).get(agent)? else {
        return Err(Error::not_found("there is no record of how it was started").hint("spawn it again"));
    };
    // It must not start in whatever folder the caller happens to be in.
    if let Some(dir) = last.dir.filter(|dir| !dir.is_dir()) {
        return Err(Error::not_found(format!(
            "the folder that it was started in, {}, is gone",
            dir.display()
        ))
        .hint("bring that back, or spawn it from another with --resume"));
    }
    Ok(Spawn { resume: true, task: wanted.task.clone(), ..Spawn::new(team.name().clone(), agent.clone()) })
}

/// `local` with `recorded` as its `PATH`, followed by those of its own folders that are not in it.
fn with_search_path(local: &LocalHost, recorded: &str) -> Result<LocalHost> {
    let own = local.environment().get("PATH").unwrap_or_default();
    let mut folders = Vec::new();
    for folder in recorded.split(':').chain(own.split(':')) {
        if !folder.is_empty() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    LocalHost::open(local.environment().clone().with("PATH", folders.join(":")))
}

/// Without its key a CLI would stop at a login, and without its endpoint it would send the work elsewhere.
fn require_variables(checked: &Checked, wanted: &Wanted) -> Result<()> {
    let is_missing = |variable: &&str| checked.environment.get(variable).is_none();
    let missing: Vec<&str> = wanted.variables.iter().map(String::as_str).filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::not_found(format!("it was spawned with {}, which this command lacks", missing.join(" and ")))
        .hint("export that and run this again, or start it without by `clawteam spawn --resume`"))
}
