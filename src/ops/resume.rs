//! Bringing back what this host did for a team before the machine went down: its node, the agents that were spawned
//! by hand, and its keeper, lander and watcher. A pool's agents are left to their keeper.
//!
//! It has two steps, with the start of the node between them. Once the node runs, other hosts take whatever is free,
//! so [`Resuming::begin`] holds the lost agents first. [`Resuming::finish`] then starts them. Each starts only what
//! is missing, so all of it may be run at any time, and again.

mod regain;

use serde::Serialize;

pub use self::regain::RegainTasks;
use self::regain::Returning;
use crate::base::{Error, Name, Result, text};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::spawn::{Lost, Spawned};
use crate::ops::{network, teams, watcher, work};
use crate::store::runs::RunStore;

/// What a resume has started, and what it could not.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resumed {
    /// The team.
    pub team: Name,
    /// Which of `node`, `lander`, `keeper` and `watcher` were not running, and are now.
    pub started: Vec<String>,
    /// The agents that have been brought back.
    pub agents: Vec<Spawned>,
    /// What could not be done, and why. The rest was done regardless.
    pub failures: Vec<Error>,
}

/// A team whose lost agents are held.
pub struct Resuming {
    team: TeamScope,
    lost: Vec<Lost>,
    resumed: Resumed,
}

/// Brings back all that this host should be running for a team, and is not.
pub fn resume(local: &LocalHost, typed: &Name) -> Result<Resumed> {
    // Opening the team would wake the node, so that is left to say why there is no such team.
    let known = teams::names(local)?.into_iter().find(|known| text::same_word(known, typed));
    let team = match known {
        Some(name) => TeamScope::new(local, name),
        None => teams::open(local, typed)?,
    };

    let mut resuming = Resuming::begin(team);
    if let Err(error) = resuming.start_node() {
        resuming.resumed.failures.push(error.prefixed("the node is not started"));
    }
    Ok(resuming.finish())
}

impl Resuming {
    /// Holds the team's lost agents. It neither starts the node nor needs one.
    pub fn begin(team: TeamScope) -> Self {
        let resumed = Resumed {
            team: team.name().clone(),
            started: Vec::new(),
            agents: Vec::new(),
            failures: Vec::new(),
        };
        let mut resuming = Self { team, lost: Vec::new(), resumed };

        if let Err(error) = resuming.hold_lost_agents() {
            resuming.resumed.failures.push(error.prefixed("no agent is resumed"));
        }
        if resuming.is_home() {
            resuming.regain_tasks();
        }
        resuming
    }

    /// Whether the team has another host, or expects one.
    pub fn needs_node(&self) -> Result<bool> {
        let Some(fabric) = self.team.fabric()? else { return Ok(false) };
        Ok(fabric.has_peers() || network::expects_guests(&self.team, &fabric))
    }

    /// Starts the agents and the services. The node should be running, if the team needs it.
    pub fn finish(mut self) -> Resumed {
        // This comes before any agent or keeper starts, since those would take the tasks of the rest.
        if !self.is_home() {
            self.regain_tasks();
        }

        let Self { team, lost, mut resumed } = self;
        for one in lost {
            let place = format!("'{}' is not resumed", one.agent);
            match one.bring_back(&team) {
                Ok(spawned) => resumed.agents.push(spawned),
                Err(error) => resumed.failures.push(error.prefixed(place)),
            }
        }
        match work::start_services(&team) {
            Ok(services) => resumed.started.extend(services.iter().map(ToString::to_string)),
            Err(error) => resumed.failures.push(error),
        }
        match watcher::start(&team) {
            Ok(true) => resumed.started.push("watcher".to_owned()),
            Ok(false) => {}
            Err(error) => resumed.failures.push(error),
        }
        resumed
    }

    fn hold_lost_agents(&mut self) -> Result<()> {
        for (agent, _) in RunStore::new(self.team.paths()).all()? {
            match Lost::hold(&self.team, &agent) {
                Ok(lost) => self.lost.extend(lost),
                Err(error) => self.resumed.failures.push(error.prefixed(format!("'{agent}' is not resumed"))),
            }
        }
        Ok(())
    }

    fn start_node(&mut self) -> Result<()> {
        let local = self.team.local();
        if self.needs_node()? && !local.node().is_running() {
            local.require_p2p()?;
            local.node().start()?;
            self.resumed.started.push("node".to_owned());
        }
        Ok(())
    }

    /// At an orderly shutdown, or if another command came first, the agents' tasks have been freed already.
    fn regain_tasks(&mut self) {
        if self.lost.is_empty() {
            return;
        }
        let returning = |one: &Lost| Returning { agent: one.agent.clone(), hold_key: one.run.hold_key() };
        let request = RegainTasks { agents: self.lost.iter().map(returning).collect() };
        match network::run(&self.team, request) {
            // Home may be starting too. The agents claim what is still free once it is back.
            Err(error) if error.is_unavailable() => tracing::info!("no task is given back: {error}"),
            Err(error) => self.resumed.failures.push(error.prefixed("no task is given back")),
            Ok(()) => {}
        }
    }

    /// A roster that cannot be read is reported by the steps that need it.
    fn is_home(&self) -> bool {
        network::is_home(&self.team).unwrap_or(false)
    }
}
