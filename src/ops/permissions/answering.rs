//! The person's side of a request.

use serde::Serialize;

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

/// Lets the call of request `id` go ahead.
pub fn allow(team: &TeamScope, id: &str) -> Result<PermissionRequest> {
    let settlement = Settlement::new(Outcome::Allowed, &answering_person(team)?, "");
    answer(team, id, settlement)
}

/// Stops it, and has the model told `reason`.
pub fn deny(team: &TeamScope, id: &str, reason: &str) -> Result<PermissionRequest> {
    if reason.len() > MAX_REASON_BYTES {
        return Err(Error::invalid(format!("a reason has at most {MAX_REASON_BYTES} bytes"))
            .hint("send longer text with `clawteam inbox send`"));
    }
    let settlement = Settlement::new(Outcome::Denied, &answering_person(team)?, reason.trim());
    answer(team, id, settlement)
}

fn answer(team: &TeamScope, id: &str, settlement: Settlement) -> Result<PermissionRequest> {
    change(team, Some(id), |locked, request| match request {
        Some(request) => locked.settle(request, settlement),
        None => Err(no_such_request(team, id)),
    })
}

/// Allows every command that starts with `start`, and the request `id` in any case. Gives the requests that this settled.
pub fn allow_always(team: &TeamScope, start: &str, id: Option<&str>) -> Result<Vec<PermissionRequest>> {
    let by = answering_person(team)?;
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
        all.push(AlwaysAllowed { start, by: by.clone(), at: time::now() });
        locked.set_always_allowed(&all)?;

        let mut settled = Vec::new();
        if let Some(request) = request {
            settled.push(locked.settle(request, Settlement::new(Outcome::Allowed, &by, ""))?);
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
    answering_person(team)?;
    let start = command_start(start)?;

    change(team, None, |locked, _| {
        let mut all = PermissionStore::new(team.paths()).always_allowed()?;
        let Some(index) = all.iter().position(|allowed| allowed.start == start) else {
            let known = all.iter().map(|allowed| allowed.start.as_str());
            return Err(Error::not_found(format!("'{start}' is not always allowed")).suggest(&start, known));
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
    let in_use = team.keep_from_removal()?;
    let locked = store.lock()?;
    let Some(id) = id else { return make(&locked, None) };

    let id = id.trim().to_lowercase();
    if let Some(request) = store.open_requests()?.into_iter().find(|request| request.id == id) {
        return make(&locked, Some(request));
    }
    // The other hosts may be asked, and no agent is to wait for that.
    drop(locked);
    drop(in_use);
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

    let elsewhere = open_on_every_host(team)?.into_iter().find(|listed| listed.request.id == id);
    Ok(match elsewhere.and_then(|listed| listed.host) {
        Some(host) => Error::refused(format!("request {id} is on host '{host}'")).hint("answer it there"),
        None => no_such_request(team, id),
    })
}

fn no_such_request(team: &TeamScope, id: &str) -> Error {
    Error::not_found(format!("there is no permission request '{}'", text::one_line(id, 40)))
        .hint(format!("`clawteam permission list {}` shows those that are open", team.name()))
}

/// The caller's name for the record. Fails if the caller is an agent.
fn answering_person(team: &TeamScope) -> Result<String> {
    let environment = team.local().environment();
    let mark =
        environment.get(RUN_VARIABLE).map(|_| RUN_VARIABLE).or_else(|| clis::mark_of_agent(environment));
    if let Some(variable) = mark {
        return Err(Error::refused(format!(
            "only a person answers permission requests, and {variable} shows that an agent runs this"
        ))
        .hint("ask the user to run it in a terminal of their own"));
    }

    let user = team.identity().user.as_ref().map(Name::to_string);
    Ok(user.or_else(|| environment.get("USER")).unwrap_or_else(|| Name::person().to_string()))
}
