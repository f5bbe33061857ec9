//! Saving and looking up where an agent left off, so that `spawn --resume` can go on from there.

use crate::base::{Name, Result, time};
use crate::ops::scope::TeamScope;
use crate::store::sessions::{Session, SessionStore};

/// Saves the caller's session. What is not given stays as it was.
pub fn save(team: &TeamScope, session_id: Option<&str>, last_task: Option<&str>) -> Result<Session> {
    let caller = team.identity().name_or_default();
    let agent = roster_spelling(team, &caller)?;

    let _in_use = team.keep_from_removal()?;
    SessionStore::new(team.paths()).update(&agent, |session| {
        session.session_id = session_id.unwrap_or(&session.session_id).trim().to_owned();
        session.last_task_id = last_task.unwrap_or(&session.last_task_id).trim().to_owned();
        session.saved_at = time::now();
    })
}

/// One agent's session, if it has saved one.
pub fn get(team: &TeamScope, agent: &Name) -> Result<Option<Session>> {
    let agent = roster_spelling(team, agent)?;
    SessionStore::new(team.paths()).get(&agent)
}

/// Every session, by agent.
pub fn list(team: &TeamScope) -> Result<Vec<Session>> {
    SessionStore::new(team.paths()).list()
}

/// Deletes one agent's session, or all, and gives their number.
pub fn clear(team: &TeamScope, agent: Option<&Name>) -> Result<usize> {
    let store = SessionStore::new(team.paths());
    let Some(agent) = agent else {
        return store.remove_all();
    };
    let had_one = store.remove(&roster_spelling(team, agent)?)?;
    Ok(usize::from(had_one))
}

/// A member's name as the roster spells it, so that `ANN` and `ann` have one session. Any other
/// name stays as it is.
fn roster_spelling(team: &TeamScope, agent: &Name) -> Result<Name> {
    let roster = team.roster()?;
    match team.find_member(&roster, agent) {
        Ok(member) => Ok(member.name.clone()),
        Err(_) => Ok(agent.clone()),
    }
}
