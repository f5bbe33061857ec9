//! Operations that run on one host of a team, whichever host asks.

use std::time::Duration;

use clawteam_transport as transport;
use clawteam_transport::p2p::{CallError, NodeHandle};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Name, Result, msgpack};
use crate::ops::scope::TeamScope;
use crate::ops::{hooks, liveness};
use crate::store::roster::Host;
use crate::store::tasks::HeldBy;

/// For a caller that can do without home. It is enough for a node that has just started to find it.
pub const SHORT_PATIENCE: Duration = Duration::from_secs(1);

/// A typed request with a serializable result. [`Team::run`](crate::Team::run) takes it to the team's home.
pub trait Operation: Serialize + DeserializeOwned {
    /// What it is called between hosts.
    const NAME: &'static str;
    /// What it gives.
    type Output: Serialize + DeserializeOwned;

    /// False for one that starts on the caller's host, and asks home for what it needs.
    #[doc(hidden)]
    const RUNS_AT_HOME: bool = true;

    /// Carries it out on this host's own files.
    #[doc(hidden)]
    fn apply(self, team: &TeamScope) -> Result<Self::Output>;

    /// Wraps `run` in its hooks. It is called on the caller's host, and only if a hook is set.
    #[doc(hidden)]
    fn with_hooks(
        self,
        _team: &TeamScope,
        run: impl FnOnce(Self) -> Result<Self::Output>,
    ) -> Result<Self::Output> {
        run(self)
    }
}

/// An operation on its way between hosts.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    pub caller: Option<Name>,
    pub user: Option<Name>,
    #[serde(with = "serde_bytes")]
    pub arguments: Vec<u8>,
    /// Which run the caller is.
    #[serde(default)]
    pub run: HeldBy,
}

/// How one kind of operation is served for another host.
pub struct Handler {
    pub name: &'static str,
    /// Takes the encoded arguments, and gives the encoded result.
    pub serve: fn(&TeamScope, &[u8]) -> Result<Vec<u8>>,
}

pub const fn handler<O: Operation>() -> Handler {
    Handler {
        name: O::NAME,
        serve: |team, arguments| {
            let operation: O = msgpack::decode(arguments)?;
            Ok(msgpack::encode(&operation.apply(team)))
        },
    }
}

/// Runs `operation` on the team's home: here, or over the fabric. With home away it fails within 5 s, as
/// unavailable, and does not take effect later.
pub fn run<O: Operation>(team: &TeamScope, operation: O) -> Result<O::Output> {
    run_within(team, operation, NodeHandle::PATIENCE)
}

/// The same, waiting only `patience` for a home that is not online.
pub fn run_within<O: Operation>(team: &TeamScope, operation: O, patience: Duration) -> Result<O::Output> {
    let run_at_home = |operation: O| match team.fabric()? {
        Some(fabric) if O::RUNS_AT_HOME && !fabric.is_home() => {
            fabric.require_membership(team.name())?;
            call(team, fabric.home()?, operation, patience)
        }
        _ => operation.apply(team),
    };
    if hooks::are_set(team) { operation.with_hooks(team, run_at_home) } else { run_at_home(operation) }
}

/// Runs `operation` on another host.
pub fn call<O: Operation>(
    team: &TeamScope,
    host: &Host,
    operation: O,
    patience: Duration,
) -> Result<O::Output> {
    let request = Request {
        name: O::NAME.into(),
        caller: team.identity().name.clone(),
        user: team.identity().user.clone(),
        // A damaged registry, which `doctor` reports, must not cut this host off from home.
        run: liveness::calling_run(team).unwrap_or_default(),
        arguments: msgpack::encode(&operation),
    };
    match team.local().node().call(team.name(), host.key.id(), msgpack::encode(&request), patience) {
        Ok(answer) => msgpack::decode(&answer)?,
        Err(cause) => Err(explain(team.name(), host, cause)),
    }
}

fn explain(team: &Name, host: &Host, cause: transport::Error) -> Error {
    let subject = format!("host '{}' of team '{team}'", host.name);
    let error = match cause {
        transport::Error::Call(CallError::Unreachable) => {
            Error::unavailable(format!("{subject} cannot be reached, so nothing was changed"))
                .hint(format!("try again when `clawteam team hosts {team}` shows it online"))
        }
        transport::Error::Call(CallError::Unconfirmed) => {
            Error::unavailable(format!("{subject} stopped answering"))
                .hint("it will not start this request later, but may have finished it: check when it is back")
        }
        other => return other.into(),
    };
    error.caused_by(cause)
}
