//! The hook through which a spawned agent's CLI reports to us. It runs outside the CLI's sandbox.

use clawteam_transport::Watch;
use serde_json::Value;

use super::network::{self, SHORT_PATIENCE};
use super::permissions::{self, Asking, denial_for_model};
use super::scope::TeamScope;
use super::tasks::ListTasks;
use crate::base::{Actor, Name, Result, text};
use crate::clis::signals::{self, Signal, ToolCall};
use crate::store::permissions::{Outcome, PermissionStore};
use crate::store::runs::RunStore;

/// The program and arguments that call [`take`] for `agent`. A CLI may withhold our variables from its hooks.
pub fn hook(team: &TeamScope, agent: &Name) -> Vec<String> {
    let program = team.local().environment().program.to_string_lossy();
    let data_dir = team.local().data_dir().to_string_lossy();
    [&*program, "signal", "--data-dir", &data_dir, team.name(), agent].map(String::from).into()
}

/// Acts on the hook's `input`, and gives what it is to print. That may take as long as a person does.
pub fn take(team: &TeamScope, agent: &Name, input: &[u8]) -> Result<Option<Value>> {
    match Signal::read(input)? {
        Some(Signal::Started { record, may_have_forgotten }) => {
            if let Some(record) = record {
                let _in_use = team.keep_from_removal()?;
                RunStore::new(team.paths()).records(agent).add(&record)?;
            }
            if !may_have_forgotten {
                return Ok(None);
            }
            Ok(Some(signals::adding_context(&reminder(team, agent)?)))
        }
        Some(Signal::Asks(call)) => ask_person(team, agent, call),
        Some(Signal::Ran(call)) => {
            permissions::withdraw_for(team, agent, &call)?;
            Ok(None)
        }
        Some(Signal::TurnCutShort(message)) => {
            RunStore::new(team.paths()).news(agent).add_notice(&message)?;
            Ok(None)
        }
        None => Ok(None),
    }
}

/// Who `agent` is, the task that it holds, and its loop.
pub fn reminder(team: &TeamScope, agent: &Name) -> Result<String> {
    let from_prompt = RunStore::new(team.paths()).reminder(agent)?.unwrap_or_default();
    // With home away, the agent learns of its task from `next`.
    let board = network::run_within(team, ListTasks::default(), SHORT_PATIENCE).unwrap_or_default();
    let Some(task) = board.held_by(&Actor::from(agent)) else { return Ok(from_prompt) };

    let subject = text::one_line(&task.subject, 200);
    let show = format!("clawteam task get {} {}", team.name(), task.id);
    Ok(format!("You hold task {}: {subject}. `{show}` shows all of it.\n\n{from_prompt}", task.id))
}

/// With no answer, the prompt is left to the CLI.
fn ask_person(team: &TeamScope, agent: &Name, call: ToolCall) -> Result<Option<Value>> {
    let Some(asking) = Asking::begin(team, agent, call)? else { return Ok(None) };
    let mut watch = Watch::new(Some(team.local().settings().duration("permission_timeout")?));
    PermissionStore::new(team.paths()).watch(&mut watch)?;

    let mut settlement = watch.until(|| {
        team.paths().require_dir()?;
        asking.settlement()
    })?;
    if settlement.is_none() {
        settlement = asking.withdraw("Nobody answered within permission_timeout.")?;
    }
    Ok(settlement.and_then(|settlement| match settlement.outcome {
        Outcome::Allowed => Some(signals::deciding(None)),
        Outcome::Denied => Some(signals::deciding(Some(&denial_for_model(&settlement)))),
        Outcome::Withdrawn => None,
    }))
}
