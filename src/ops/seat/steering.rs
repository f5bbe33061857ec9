//! Changing what an agent or a pool does, on any host. No request names a program: a restart repeats what that host
//! itself last ran.

use std::process::Command;

use serde::{Deserialize, Serialize};

use super::granted::{self, Deed};
use super::{grants, watching};
use crate::base::{Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::permissions::{self, Answer};
use crate::ops::scope::TeamScope;
use crate::ops::{agents, spawn, work};
use crate::process::console::viewers::Typing;
use crate::store::permissions::PermissionRequest;
use crate::store::roster::{Host, Member};
use crate::store::runs::{Exit, RunStore};

const MAX_TYPED_BYTES: usize = 100 << 10;

pub fn type_into(team: &TeamScope, agent: &Name, typing: Typing) -> Result<()> {
    // Keys can answer a permission prompt.
    permissions::require_person(team, "types at an agent")?;
    let length = match &typing {
        Typing::Line(line) => line.len(),
        Typing::Keys(keys) => keys.len(),
    };
    if length > MAX_TYPED_BYTES {
        return Err(Error::invalid(format!("at most {} KiB can be typed at once", MAX_TYPED_BYTES >> 10))
            .hint("send longer text with `clawteam inbox send`"));
    }
    granted::on_host_of(team, agent, Type { agent: agent.clone(), typing })
}

#[derive(Serialize, Deserialize)]
pub struct Type {
    agent: Name,
    typing: Typing,
}

impl Deed for Type {
    const NAME: &'static str = "seat.type";
    type Output = ();

    /// What is typed may be a password.
    fn in_words(&self) -> String {
        let what = if self.is_routine() { "presses keys" } else { "types a line" };
        format!("{what} at {}", self.agent)
    }

    fn is_routine(&self) -> bool {
        matches!(self.typing, Typing::Keys(_))
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<()> {
        watching::viewer_of(team, &self.agent)?.type_in(self.typing)
    }
}

/// The command that shows `agent`, or else the team's first pane here, in the caller's terminal.
pub fn attach_command(team: &TeamScope, agent: Option<&Name>) -> Result<Command> {
    let Some(agent) = agent else { return agents::attach_command(team, None) };
    if granted::host_elsewhere(team, agent)?.is_none() {
        return agents::attach_command(team, Some(agent));
    }
    let environment = team.local().environment();
    let mut command = environment.command(&environment.program);
    command.args(["agent", "attach", team.name(), agent]);
    Ok(command)
}

/// False if it was not running.
pub fn stop(team: &TeamScope, agent: &Name) -> Result<bool> {
    granted::on_host_of(team, agent, Stop(agent.clone()))
}

#[derive(Serialize, Deserialize)]
pub struct Stop(Name);

impl Deed for Stop {
    const NAME: &'static str = "seat.stop";
    type Output = bool;

    fn in_words(&self) -> String {
        format!("stops {}", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<bool> {
        agents::stop(team, &self.0)
    }
}

pub fn restart(team: &TeamScope, agent: &Name) -> Result<()> {
    granted::on_host_of(team, agent, Restart(agent.clone()))
}

#[derive(Serialize, Deserialize)]
pub struct Restart(Name);

impl Deed for Restart {
    const NAME: &'static str = "seat.restart";
    type Output = ();

    fn in_words(&self) -> String {
        format!("restarts {}", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<()> {
        let agent = ended_agent(team, &self.0)?;
        if team.roster()?.find(&agent, None).is_ok_and(Member::is_of_pool) {
            return Err(Error::refused(format!(
                "'{agent}' is started by its pool, whenever its task needs that"
            )));
        }
        spawn::restart(team, &agent).map(drop)
    }
}

/// Takes the crash of `agent` off "Needs you".
pub fn dismiss(team: &TeamScope, agent: &Name) -> Result<()> {
    granted::on_host_of(team, agent, Dismiss(agent.clone()))
}

#[derive(Serialize, Deserialize)]
pub struct Dismiss(Name);

impl Deed for Dismiss {
    const NAME: &'static str = "seat.dismiss";
    type Output = ();

    fn in_words(&self) -> String {
        format!("dismisses the end of {}", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<()> {
        let agent = ended_agent(team, &self.0)?;
        // The report comes first, since it is to tell of a crash.
        agents::report_end_with_hooks(team, &agent)?;

        let (_, run) = agents::latest_run(team, &agent)?;
        RunStore::new(team.paths()).edit(&agent, &run.id, |run| {
            run.exit = run.exit.map(|exit| Exit { uneventful: true, ..exit });
        })
    }
}

/// Its name as the registry has it. Fails if it is running.
fn ended_agent(team: &TeamScope, typed: &Name) -> Result<Name> {
    let (agent, run) = agents::latest_run(team, typed)?;
    if liveness::of_run(team, &agent, &run)? == Liveness::Alive {
        return Err(Error::refused(format!("'{agent}' is running")));
    }
    Ok(agent)
}

/// Answers the request `id` on whichever host has it, and gives the requests that this settled.
pub fn answer(team: &TeamScope, id: Option<&str>, answer: Answer) -> Result<Vec<PermissionRequest>> {
    let deed = AnswerRequest { id: id.map(String::from), answer, by: permissions::answering_person(team)? };
    let asker = match id {
        Some(id) => permissions::asker_elsewhere(team, id)?,
        None => None,
    };
    match asker {
        Some(agent) => granted::on_host_of(team, &agent, deed),
        None => granted::on_host(team, None, deed),
    }
}

/// The same for an answer that settles just that request.
pub fn answer_one(team: &TeamScope, id: &str, given: Answer) -> Result<PermissionRequest> {
    answer(team, Some(id), given)?.pop().ok_or_else(|| Error::invalid("the other host settled no request"))
}

#[derive(Serialize, Deserialize)]
pub struct AnswerRequest {
    id: Option<String>,
    answer: Answer,
    by: String,
}

impl Deed for AnswerRequest {
    const NAME: &'static str = "seat.answer";
    type Output = Vec<PermissionRequest>;

    fn in_words(&self) -> String {
        let id = self.id.as_deref().unwrap_or_default();
        match &self.answer {
            Answer::Allow => format!("allows request {id}"),
            Answer::Deny(_) => format!("denies request {id}"),
            Answer::AllowAlways(start) => format!("allows request {id}, and always '{start}'"),
        }
    }

    fn perform(self, team: &TeamScope, asker: Option<&Host>) -> Result<Vec<PermissionRequest>> {
        let by = asker.map_or(self.by.clone(), |host| host.address_of(&self.by));
        permissions::answer(team, self.id.as_deref(), &self.answer, &by)
    }
}

/// Sets how many agents the pool on the host `typed` may run.
pub fn resize_pool(team: &TeamScope, typed: &str, agents: usize) -> Result<()> {
    granted::on_host(team, grants::other_host(team, typed)?.as_ref(), ResizePool(agents))
}

#[derive(Serialize, Deserialize)]
pub struct ResizePool(usize);

impl Deed for ResizePool {
    const NAME: &'static str = "seat.pool";
    type Output = ();

    fn in_words(&self) -> String {
        format!("sets the pool's size to {}", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<()> {
        work::resize(team, self.0)
    }
}
