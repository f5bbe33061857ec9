//! Keeping the choices of a spawn, for a later one that resumes it.

use super::check::Checked;
use crate::base::Result;
use crate::ops::scope::TeamScope;
use crate::store::commands::{CommandStore, LastSpawn};

/// Keeps the choices of a spawn that has succeeded.
pub fn save(team: &TeamScope, checked: &Checked) -> Result<()> {
    let request = &checked.request;
    // What the defaults stand for today is kept, since they may change.
    let mut profile = request.profile.clone();
    if request.command.is_empty() && profile.is_none() {
        profile = team.local().settings().read("default_profile", |name| Ok(name.to_owned()))?;
    }
    let mut command = if profile.is_some() { request.command.clone() } else { checked.command.clone() };
    // A relative path would lead elsewhere from another folder.
    if let Some(program) = command.first_mut()
        && program.contains('/')
        && checked.command[0] == *program
    {
        *program = checked.program.to_string_lossy().into_owned();
    }

    let last = LastSpawn {
        command,
        profile,
        backend: Some(checked.backend),
        workspace: request.workspace,
        dir: Some(checked.cwd.clone()),
        allow: request.allow.clone(),
        skip_permissions: request.skip_permissions,
        restart: request.restart,
    };
    CommandStore::new(team.paths()).set(&request.agent, &last)
}
