//! A resumed agent is the same program, with the same choices, unless the request says otherwise.

use super::request::{DEFAULT_PROGRAM, Spawn};
use crate::base::{Error, Result, text};
use crate::ops::scope::TeamScope;
use crate::store::commands::{CommandStore, LastSpawn};
use crate::store::runs::RunStore;

/// Fills in what `request` leaves open from the agent's last spawn.
pub fn fill_in(team: &TeamScope, request: &mut Spawn) -> Result<()> {
    let names_no_program = request.command.is_empty() && request.profile.is_none();
    let Some(last) = CommandStore::new(team.paths()).get(&request.agent)? else {
        return if names_no_program { require_default_program(team, request) } else { Ok(()) };
    };
    // Permissions that were given to one program are not given to another unasked.
    if names_no_program {
        repeat(last, request);
    }
    Ok(())
}

/// Gives `request` the program of `last`, and each of its choices that `request` leaves open.
pub fn repeat(last: LastSpawn, request: &mut Spawn) {
    request.command = last.command;
    request.profile = last.profile;
    request.backend = request.backend.or(last.backend);
    request.workspace = request.workspace.or(last.workspace);
    request.repo = request.repo.take().or(last.dir.filter(|dir| dir.is_dir()));
    request.skip_permissions = request.skip_permissions.or(last.skip_permissions);
    if request.allow.is_empty() {
        request.allow = last.allow;
    }
    if request.restart == 0 {
        request.restart = last.restart;
    }
}

/// With no record of ours, as after a spawn by the Python ClawTeam, only the registry says what the agent
/// was. That is shown, and never run.
fn require_default_program(team: &TeamScope, request: &Spawn) -> Result<()> {
    let Some(run) = RunStore::new(team.paths()).get(&request.agent)? else { return Ok(()) };
    if run.command.is_empty() || run.command == [DEFAULT_PROGRAM] {
        return Ok(());
    }
    let words: Vec<_> = run.command.iter().map(|word| text::shell_word(word)).collect();
    Err(Error::refused(format!("there is no record of how '{}' was started", request.agent)).hint(format!(
        "give its command after --; it may have been: {}",
        text::one_line(&words.join(" "), 300)
    )))
}
