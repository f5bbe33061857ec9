//! Waking an agent from outside its supervisor: through its CLI's hook, or with a notice.

use clawteam_transport::Watch;

use super::find;
use super::news::{MAX_NOTICE_BYTES, News};
use crate::base::{Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::store::mail::{MailStore, Message};
use crate::store::runs::{Activity, AgentState, RunStore};

/// A line for an agent's prompt.
#[derive(Clone, Debug, Default)]
pub struct Notice {
    /// Who or what it comes from.
    pub source: String,
    /// What it says.
    pub summary: String,
    /// Labels such as its priority, and facts that back it up.
    pub details: Vec<String>,
    /// What the agent should do.
    pub next_action: Option<String>,
}

impl Notice {
    fn to_line(&self) -> Result<String> {
        let mut parts = vec![format!("From {}: {}", self.source, self.summary)];
        parts.extend(self.details.iter().cloned());
        if let Some(action) = &self.next_action {
            parts.push(format!("Next: {action}"));
        }
        let line = parts.join(" | ");

        if self.summary.trim().is_empty() || line.len() > MAX_NOTICE_BYTES {
            return Err(Error::invalid(format!(
                "a notice needs a summary, and holds {MAX_NOTICE_BYTES} bytes"
            ))
            .hint("send longer text with `clawteam inbox send`"));
        }
        Ok(line)
    }
}

/// Sleeps until the caller is idle and has news, and gives the line to show it. For a CLI's hook.
/// `None` if another hook already waits, or `watch` ends.
pub fn wait_for_news(team: &TeamScope, watch: &mut Watch) -> Result<Option<String>> {
    let news = News::of(team, &find::local_member(team, None)?)?;
    let Some(_hook) = news.records().try_lock_hook()? else { return Ok(None) };
    news.watch(watch)?;
    RunStore::new(team.paths()).watch(watch)?;

    watch.until(|| match live_activity(team, news.agent())? {
        // A person may have started another turn since the hook began to wait.
        Some(activity) if !matches!(activity.state, AgentState::Idle | AgentState::Stalled) => Ok(None),
        _ => news.take(),
    })
}

/// Has `notice` put before `agent` as soon as that is idle.
pub fn inject(team: &TeamScope, agent: &Name, notice: &Notice) -> Result<()> {
    let line = notice.to_line()?;
    wakeable(team, agent)?.records().add_notice(&line)
}

/// Hands over each message that wakes `agent`, or the caller, and leaves it unread for them.
pub fn observe_wakes(
    team: &TeamScope,
    agent: Option<&str>,
    watch: &mut Watch,
    mut handle: impl FnMut(&Message) -> Result<()>,
) -> Result<()> {
    let news = wakeable(team, &find::local_member(team, agent)?)?;
    news.inbox().watch(watch)?;

    // The agent may take a message before it is seen here, so new ones are looked for in the history.
    // The place in that is noted before the inbox is read, so that none falls between the two.
    let history = MailStore::new(team.paths());
    let is_for_it = |message: &Message| message.to.as_deref() == Some(news.agent());
    let mut newest_seen = history.find_in_history(is_for_it)?.map(|message| message.id);
    let unread_at_start = news.inbox().peek(usize::MAX)?.messages;
    for message in &unread_at_start {
        handle(message)?;
    }

    loop {
        let mut newest_first = Vec::new();
        history.find_in_history(|message| {
            let is_seen = Some(&message.id) == newest_seen.as_ref();
            if !is_seen && is_for_it(message) {
                newest_first.push(message.clone());
            }
            is_seen
        })?;
        if let Some(newest) = newest_first.first() {
            newest_seen = Some(newest.id.clone());
        }

        for message in newest_first.iter().rev().filter(|message| !unread_at_start.contains(message)) {
            handle(message)?;
        }
        if !watch.wait() {
            return Ok(());
        }
    }
}

/// The news of `agent`, provided that a supervisor or a hook is there to pass it on.
fn wakeable(team: &TeamScope, agent: &Name) -> Result<News> {
    let news = News::of(team, agent)?;
    if live_activity(team, news.agent())?.is_some() || news.records().has_hook()? {
        return Ok(news);
    }
    let send = format!("clawteam inbox send {} {agent} TEXT", team.name());
    Err(Error::refused(format!("'{agent}' has no prompt at which it could be woken"))
        .hint(format!("spawn it in tmux, or write to it with `{send}`")))
}

/// What the screen of `agent` shows, if a supervisor is reading that. The record outlasts the run.
fn live_activity(team: &TeamScope, agent: &Name) -> Result<Option<Activity>> {
    if liveness::of(team, agent)? != Liveness::Alive {
        return Ok(None);
    }
    RunStore::new(team.paths()).activity(agent)
}
