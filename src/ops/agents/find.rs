//! From a name as somebody typed it to an agent on this host.

use crate::base::{Error, Name, Result};
use crate::ops::mail::Inbox;
use crate::ops::scope::TeamScope;
use crate::store::runs::{Run, RunStore};

/// The name of the member `typed`, or else of the caller, as the roster spells it. Fails unless that
/// member lives on this host.
pub fn local_member(team: &TeamScope, typed: Option<&str>) -> Result<Name> {
    Inbox::open(team, typed)?.agent_name()
}

/// The name of the agent `typed`, and its latest run.
pub fn latest_run(team: &TeamScope, typed: &Name) -> Result<(Name, Run)> {
    let runs = RunStore::new(team.paths());
    // The registry comes first, since an agent may run on after it has left the roster.
    if let Some(run) = runs.get(typed)? {
        return Ok((typed.clone(), run));
    }
    let agent = local_member(team, Some(typed))?;
    match runs.get(&agent)? {
        Some(run) => Ok((agent, run)),
        None => Err(Error::not_found(format!("'{agent}' was not started by `clawteam spawn`"))
            .hint(format!("`clawteam agent list {}` shows those that were", team.name()))),
    }
}
