//! The person's side of a request.

use serde::{Deserialize, Serialize};

use super::always;
use super::asking::settlement_by;
use crate::base::{Error, Name, RUN_VARIABLE, Result, text, time};
use crate::clis::{self, command_start};
use crate::ops::agents;
use crate::ops::scope::TeamScope;
use crate::store::permissions::{
    AlwaysAllowed, LockedPermissions, Outcome, PermissionRequest, PermissionStore, Settlement,
};

const MAX_REASON_BYTES: usize = 1000;
const ANSWERING: &str = "answers permission requests";

/// What is asked, and what need not be.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Permissions {
    /// The open requests of every host that is online, oldest first.
    pub requests: Vec<ListedRequest>,
    /// What is allowed unasked on this host.
    pub always: Vec<AlwaysAllowed>,
    /// This host's requests that have ended, oldest first, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<Vec<PermissionRequest>>,
}

/// An open request, and where it is.
#[derive(Clone, Debug, Serialize)]
pub struct ListedRequest {
    /// The request.
    #[serde(flatten)]
    pub request: PermissionRequest,
    /// Its agent's host, in a team that spans hosts.
    pub host: Option<Name>,
}

pub fn list(team: &TeamScope, with_settled: bool) -> Result<Permissions> {
    let store = PermissionStore::new(team.paths());
    let mut settled = None;
    if with_settled {
        let _in_use = team.keep_from_removal()?;
        // Taking the lock settles the requests whose hooks have ended, so that those are listed too.
        let _locked = store.lock()?;
        settled = Some(store.settled_requests()?);
    }
    Ok(Permissions { requests: open_on_every_host(team)?, always: store.always_allowed()?, settled })
}

fn open_on_every_host(team: &TeamScope) -> Result<Vec<ListedRequest>> {
    let mut requests = Vec::new();
    for agent in agents::list(team)? {
        let host = agent.host;
        requests
            .extend(agent.requests.into_iter().map(|request| ListedRequest { request, host: host.clone() }));
    }
    requests.sort_by(|one, other| one.request.asked_at.cmp(&other.request.asked_at));
    Ok(requests)
}

/// A person's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Allow,
    /// With what the model is told.
    Deny(String),
    /// For every command that starts so, and for the request in any case.
    AllowAlways(String),
}

/// Answers the request `id` on this host in the name of `by`, and gives the requests that this settled.
pub fn answer(
    team: &TeamScope,
    id: Option<&str>,
    answer: &Answer,
    by: &str,
) -> Result<Vec<PermissionRequest>> {
    let settlement = match answer {
        Answer::AllowAlways(start) => return allow_always(team, start, id, by),
        Answer::Deny(reason) if reason.len() > MAX_REASON_BYTES => {
            return Err(Error::invalid(format!("a reason has at most {MAX_REASON_BYTES} bytes"))
                .hint("send longer text with `clawteam inbox send`"));
        }
        Answer::Deny(reason) => Settlement::new(Outcome::Denied, by, reason.trim()),
        Answer::Allow => Settlement::new(Outcome::Allowed, by, ""),
    };
    Ok(vec![settle(team, id.unwrap_or_default(), settlement)?])
}

/// The agent that has the open request `id`, if that is on another host.
pub fn asker_elsewhere(team: &TeamScope, id: &str) -> Result<Option<Name>> {
    let id = id.trim().to_lowercase();
    let is_here = PermissionStore::new(team.paths()).open_requests()?.iter().any(|request| request.id == id);
    if is_here || team.fabric()?.is_none() {
        return Ok(None);
    }
    let asker =
        agents::list(team)?.into_iter().find(|agent| agent.requests.iter().any(|request| request.id == id));
    Ok(asker.map(|agent| agent.name))
}

fn settle(team: &TeamScope, id: &str, settlement: Settlement) -> Result<PermissionRequest> {
    change(team, Some(id), |locked, request| match request {
        Some(request) => locked.settle(request, settlement),
        None => Err(no_such_request(team, id)),
    })
}

fn allow_always(team: &TeamScope, start: &str, id: Option<&str>, by: &str) -> Result<Vec<PermissionRequest>> {
    let is_one_line = !start.trim().contains('\n');
    let start = command_start(start)?;
    // After an assignment, any command could follow.
    let names_program = start.split(' ').next().is_some_and(|word| !word.contains('='));
    if !is_one_line || !names_program || !always::is_literal(&start) {
        return Err(Error::invalid(format!(
            "'{}' is not a program with plain words after it",
            text::one_line(&start, 70)
        ))
        .hint("give the first words of one command, like 'cargo test'"));
    }
    let store = PermissionStore::new(team.paths());

    change(team, id, |locked, request| {
        let mut all = store.always_allowed()?;
        all.retain(|allowed| allowed.start != start);
        all.push(AlwaysAllowed { start, by: by.into(), at: time::now() });
        locked.set_always_allowed(&all)?;

        let mut settled = Vec::new();
        if let Some(request) = request {
            settled.push(locked.settle(request, Settlement::new(Outcome::Allowed, by, ""))?);
        }
        for request in store.open_requests()? {
            if let Some(allowed) = always::covering(&request, &all) {
                settled.push(locked.settle(request, settlement_by(allowed))?);
            }
        }
        Ok(settled)
    })
}

/// Has commands that start with `start` asked about again.
pub fn forget(team: &TeamScope, start: &str) -> Result<()> {
    require_person(team, ANSWERING)?;
    let start = command_start(start)?;

    change(team, None, |locked, _| {
        let mut all = PermissionStore::new(team.paths()).always_allowed()?;
        let Some(index) = all.iter().position(|allowed| allowed.start == start) else {
            let known = all.iter().map(|allowed| allowed.start.as_str());
            return Err(Error::not_found(format!("'{start}' is not always allowed on this host"))
                .suggest(&start, known));
        };
        all.remove(index);
        locked.set_always_allowed(&all)
    })
}

/// Runs `make` under the lock, with the request `id`. If that is named and is not open, nothing changes.
fn change<T>(
    team: &TeamScope,
    id: Option<&str>,
    make: impl FnOnce(&LockedPermissions, Option<PermissionRequest>) -> Result<T>,
) -> Result<T> {
    let store = PermissionStore::new(team.paths());
    let _in_use = team.keep_from_removal()?;
    let locked = store.lock()?;
    let Some(id) = id else { return make(&locked, None) };

    let id = id.trim().to_lowercase();
    if let Some(request) = store.open_requests()?.into_iter().find(|request| request.id == id) {
        return make(&locked, Some(request));
    }
    Err(why_not_open(team, &store, &id)?)
}

fn why_not_open(team: &TeamScope, store: &PermissionStore, id: &str) -> Result<Error> {
    if !id.chars().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(no_such_request(team, id));
    }
    if let Some(Settlement { outcome, by, reason, .. }) = store.settlement(id)? {
        let by = if by.is_empty() { by } else { format!(" by {by}") };
        let error =
            Error::refused(format!("request {id} has already been {outcome}{by}. {reason}").trim_end());
        return Ok(
            error.hint(format!("`clawteam permission list {}` shows those that are open", team.name()))
        );
    }
    Ok(no_such_request(team, id))
}

fn no_such_request(team: &TeamScope, id: &str) -> Error {
    Error::not_found(format!("there is no permission request '{}'", text::one_line(id, 40)))
        .hint(format!("`clawteam permission list {}` shows those that are open", team.name()))
}

/// The caller's name for the record. Fails if the caller is an agent.
pub fn answering_person(team: &TeamScope) -> Result<String> {
    require_person(team, ANSWERING)?;
    let user = team.identity().user.as_ref().map(Name::to_string);
    Ok(user.or_else(|| team.local().environment().get("USER")).unwrap_or_else(|| Name::person().to_string()))
}

/// Fails if an agent runs this command, even one that was not spawned. `deed` finishes "only a person …".
pub fn require_person(team: &TeamScope, deed: &str) -> Result<()> {
    let environment = team.local().environment();
    let mark =
        environment.get(RUN_VARIABLE).map(|_| RUN_VARIABLE).or_else(|| clis::mark_of_agent(environment));
    match mark {
        Some(variable) => {
            Err(Error::refused(format!("only a person {deed}, and {variable} shows that an agent runs this"))
                .hint("ask the user to run it in a terminal of their own"))
        }
        None => Ok(()),
    }
}
