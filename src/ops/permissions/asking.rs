//! The agent's side of a request.

use clawteam_transport::durable::Lock;
use clawteam_transport::random_hex;

use super::always;
use crate::base::{Name, Result, time};
use crate::clis::signals::ToolCall;
use crate::ops::scope::TeamScope;
use crate::store::permissions::{AlwaysAllowed, Outcome, PermissionRequest, PermissionStore, Settlement};

/// A longer call is left to the CLI, since a request is shown whole on every board.
const MAX_CALL_BYTES: usize = 64 << 10;

/// One prompt that waits for its answer. Dropping it withdraws the request.
pub struct Asking {
    store: PermissionStore,
    request: PermissionRequest,
    _waiter: Option<Lock>,
}

impl Asking {
    /// `None` if the prompt is left to the CLI.
    pub fn begin(team: &TeamScope, agent: &Name, call: ToolCall) -> Result<Option<Self>> {
        let is_turned_off = team.local().settings().duration("permission_timeout")?.is_zero();
        if is_turned_off || call.tool.len() + call.command.len() > MAX_CALL_BYTES {
            return Ok(None);
        }
        let request = PermissionRequest {
            id: random_hex::<6>(),
            agent: agent.clone(),
            tool: call.tool,
            command: call.command,
            is_shell_line: call.is_shell_line,
            asked_at: time::now(),
            settlement: None,
        };

        let store = PermissionStore::new(team.paths());
        let _in_use = team.keep_from_removal()?;
        // Under the lock, an answer for always is either found here or finds this request.
        let locked = store.lock()?;
        let mut waiter = None;
        match always::covering(&request, &store.always_allowed()?) {
            Some(allowed) => drop(locked.settle(request.clone(), settlement_by(allowed))?),
            None => waiter = Some(locked.open(&request)?),
        }
        drop(locked);
        Ok(Some(Self { store, request, _waiter: waiter }))
    }

    /// How it has ended, if it has.
    pub fn settlement(&self) -> Result<Option<Settlement>> {
        self.store.settlement(&self.request.id)
    }

    /// Gives the settlement that stands, which may be an answer that came just before.
    pub fn withdraw(self, reason: &str) -> Result<Option<Settlement>> {
        Ok(self.store.lock()?.settle(self.request.clone(), Settlement::withdrawn(reason))?.settlement)
    }
}

/// Withdraws the oldest request of `agent` for `call`, which has run, and so was allowed in its pane.
pub fn withdraw_for(team: &TeamScope, agent: &Name, call: &ToolCall) -> Result<()> {
    let store = PermissionStore::new(team.paths());
    let is_for_it = |request: &PermissionRequest| {
        request.agent == *agent && request.tool == call.tool && request.command == call.command
    };
    if let Some(request) = store.open_requests()?.into_iter().find(is_for_it) {
        store.lock()?.settle(request, Settlement::withdrawn("It was allowed in the pane."))?;
    }
    Ok(())
}

pub fn settlement_by(allowed: &AlwaysAllowed) -> Settlement {
    Settlement::new(Outcome::Allowed, &allowed.by, &format!("'{}' is always allowed.", allowed.start))
}

/// What the model is told of a denial.
pub fn denial_for_model(settlement: &Settlement) -> String {
    match settlement.reason.as_str() {
        "" => "The user has denied this. Go on without it.".into(),
        reason => format!("The user has denied this, and says: {reason}"),
    }
}
