//! Requests that run on one host of a team, whichever host makes them.

use std::time::Duration;

use clawteam_transport::p2p::{CallError, NodeHandle};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::team::Host;
use crate::{Error, ErrorKind, Name, Result, Team};

/// A typed request with a serializable result.
pub trait Operation: Serialize + DeserializeOwned {
    /// What it is called between hosts.
    const NAME: &'static str;
    /// What it gives.
    type Output: Serialize + DeserializeOwned;

    /// Carries it out on this host's own files. Callers use [`Team::run`], which picks the host.
    #[doc(hidden)]
    fn apply(self, team: &Team) -> Result<Self::Output>;

    /// Wraps `run` in its hooks. Called on the caller's host, and only if a hook is set.
    #[doc(hidden)]
    fn with_hooks(
        self,
        _team: &Team,
        run: impl FnOnce(Self) -> Result<Self::Output>,
    ) -> Result<Self::Output> {
        run(self)
    }
}

/// An operation between hosts.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub name: String,
    pub caller: Option<Name>,
    pub user: Option<Name>,
    #[serde(with = "serde_bytes")]
    pub arguments: Vec<u8>,
}

/// An operation's name, and the function that runs it for another host.
pub(crate) type Handler = (&'static str, fn(&Team, &[u8]) -> Result<Vec<u8>>);

pub(crate) const fn handler<O: Operation>() -> Handler {
    (O::NAME, |team, arguments| Ok(encode(&decode::<O>(arguments)?.apply(team))))
}

pub(crate) use crate::base::msgpack::{decode, encode};

impl Team {
    /// Runs `operation` on the team's home host: here, or over the fabric.
    ///
    /// With home away it fails within 5 s, with [`ErrorKind::Unavailable`], and does not take
    /// effect later.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.run_within(operation, NodeHandle::PATIENCE)
    }

    /// The same, waiting only `patience` for a home that is not online.
    pub(crate) fn run_within<O: Operation>(&self, operation: O, patience: Duration) -> Result<O::Output> {
        let run = |operation: O| match self.fabric()?.as_ref().filter(|fabric| !fabric.is_home()) {
            Some(fabric) => {
                fabric.require_membership(self.name())?;
                self.call(fabric.home()?, operation, patience)
            }
            None => operation.apply(self),
        };
        if self.has_hooks() { operation.with_hooks(self, run) } else { run(operation) }
    }

    /// Runs `operation` on another host.
    pub(crate) fn call<O: Operation>(
        &self,
        host: &Host,
        operation: O,
        patience: Duration,
    ) -> Result<O::Output> {
        let identity = self.clawteam().identity();
        let (caller, user) = (identity.name.clone(), identity.user.clone());
        let request = encode(&Request { name: O::NAME.into(), caller, user, arguments: encode(&operation) });
        let away = |consequence| {
            Error::new(
                ErrorKind::Unavailable,
                format!("host '{}' of team '{}' {consequence}", host.name, self.name()),
            )
        };
        match self.clawteam().node().call(self.name(), host.key.id(), request, patience) {
            Ok(answer) => decode(&answer)?,
            Err(clawteam_transport::Error::Call(CallError::Unreachable)) => {
                Err(away("cannot be reached, so nothing was changed")
                    .hint(format!("try again when `clawteam team hosts {}` shows it online", self.name())))
            }
            Err(clawteam_transport::Error::Call(CallError::Unconfirmed)) => Err(away("stopped answering")
                .hint(
                    "it will not start this request later, but may have finished it: check when it is back",
                )),
            Err(error) => Err(error.into()),
        }
    }
}
