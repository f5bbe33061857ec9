//! Whether an agent still shows signs of life: printing, asking for work, or sending mail.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Name, Result, time};
use crate::clis::{self, ConversationSource};
use crate::ops::scope::TeamScope;
use crate::store::mail::MailStore;
use crate::store::runs::{Run, RunStore};

/// What an agent's own host can tell. Whether it has stalled also depends on the board.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StallSigns {
    /// It has shown no sign of life for `stall_timeout`.
    pub is_silent: bool,
    /// It was told to ask for work, and in that time has neither done so nor sent mail.
    pub never_checked_in: bool,
}

/// Shows that `agent` is in touch, and keeps the id of its conversation where its CLI gives one.
pub fn check_in(team: &TeamScope, agent: &Name) {
    let conversation = clis::KNOWN.iter().find_map(|cli| match cli.resuming()?.source {
        ConversationSource::Variable(variable) => team.local().environment().get(variable),
        _ => None,
    });
    RunStore::new(team.paths()).check_in(agent, &conversation.unwrap_or_default());
}

/// The signs of the live `run`. A leader need not ask for work.
pub fn signs(team: &TeamScope, agent: &Name, run: &Run, is_leader: bool) -> Result<StallSigns> {
    let limit = team.local().settings().duration("stall_timeout")?;
    let Some(run_age) = run.age().filter(|age| *age > limit) else { return Ok(StallSigns::default()) };
    let is_within = |since: Option<Duration>, time: Duration| since.is_some_and(|since| since <= time);

    let runs = RunStore::new(team.paths());
    let since_output = runs.log(agent).age()?;
    let since_check_in = runs.since_check_in(agent)?;
    let is_silent = !is_within(since_output, limit) && !is_within(since_check_in, limit);
    // A check-in that is older than the run is that of an earlier one.
    let is_overdue = run.prompted && !is_leader && !is_within(since_check_in, run_age);
    if !is_silent && !is_overdue {
        return Ok(StallSigns::default());
    }

    // The history is read last, and only as far back as could change an answer.
    let since_mail = since_last_mail(team, agent, if is_overdue { run_age } else { limit })?;
    Ok(StallSigns {
        is_silent: is_silent && !is_within(since_mail, limit),
        never_checked_in: is_overdue && !is_within(since_mail, run_age),
    })
}

/// How long ago `agent` last sent mail, if that was within `horizon`.
fn since_last_mail(team: &TeamScope, agent: &Name, horizon: Duration) -> Result<Option<Duration>> {
    for message in MailStore::new(team.paths()).history()?.flatten() {
        let Some(age) = time::since(&message.timestamp) else { continue };
        if age > horizon {
            break;
        }
        // What its supervisor sends in its name has a key.
        if message.from == **agent && message.key.is_none() {
            return Ok(Some(age));
        }
    }
    Ok(None)
}
