//! What an idle agent should be told, each thing once.
//!
//! Its CLI's hook takes the news where there is one; otherwise its supervisor types it. Word of
//! mail or a task holds nothing that a sender wrote, and the mail itself stays in the inbox.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::{Watch, random_hex};
use serde::{Deserialize, Serialize};

use super::{AgentState, Liveness};
use crate::mailbox::Inbox;
use crate::message::{Kind, Message};
use crate::task::ListTasks;
use crate::{Error, ErrorKind, Name, Result, Team, json, text, time};

/// Past this many, new mail is known by the count alone.
const MAIL_TRACKED: usize = 16;
const MAX_NOTICE_BYTES: usize = 2000;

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

/// What an agent was last told of.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Told {
    unread: usize,
    mail: BTreeSet<String>,
    tasks: BTreeSet<String>,
}

/// The news for one agent on this host.
pub(crate) struct Herald {
    team: Team,
    agent: Name,
    inbox: Inbox,
    dir: PathBuf,
}

impl Herald {
    pub fn of(team: &Team, agent: &Name) -> Result<Self> {
        let inbox = team.inbox(Some(agent))?;
        let agent: Name = inbox.agent().parse()?;
        Ok(Self { dir: team.agent_files(&agent).dir, team: team.acting_as(agent.clone()), agent, inbox })
    }

    fn notices(&self) -> PathBuf {
        self.dir.join("notices")
    }

    fn told(&self) -> PathBuf {
        self.dir.join("told.json")
    }

    fn hook_lock(&self) -> PathBuf {
        self.dir.join("hook.lock")
    }

    /// Has `watch` woken by anything that may be news.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(&self.notices())?;
        watch.folder(&self.notices());
        self.inbox.watch(watch).and(self.team.watch_board(watch))
    }

    /// Whether the CLI's own hook is waiting for news.
    pub fn has_hook(&self) -> Result<bool> {
        Ok(Lock::is_held(&self.hook_lock())?)
    }

    /// How long ago anything was last taken.
    pub fn quiet_for(&self) -> Result<Duration> {
        Ok(durable::age(&self.dir.join("woken"))?.unwrap_or(Duration::MAX))
    }

    /// Makes all that is waiting news again, for an agent that starts afresh.
    pub fn forget(&self) -> Result<()> {
        Ok(durable::unlink(&self.told()).map(drop)?)
    }

    /// Whether the agent has agreed to shut down within the past `time`.
    pub fn has_agreed_to_end(&self, time: Duration) -> Result<bool> {
        let is_recent = |message: &Message| time::since(&message.timestamp).is_some_and(|age| age <= time);
        let agrees =
            |message: &Message| message.kind == Kind::ShutdownApproved && message.from == *self.agent;
        let found = self.team.find_in_history(|message| agrees(message) || !is_recent(message))?;
        Ok(found.is_some_and(|message| is_recent(&message)))
    }

    /// One line that has not been given before, if there is one.
    pub fn take(&self) -> Result<Option<String>> {
        if self.team.is_waiting(&self.agent)? {
            return Ok(None);
        }
        let _lock = Lock::exclusive(&self.told().with_added_extension("lock"))?;
        let line = self.take_notice()?.map_or_else(|| self.take_work(), |notice| Ok(Some(notice)))?;
        if line.is_some() {
            let woken = self.dir.join("woken");
            std::fs::write(&woken, time::now())
                .map_err(|cause| Error::io(format!("write {}", woken.display()), cause))?;
        }
        Ok(line)
    }

    fn take_notice(&self) -> Result<Option<String>> {
        let names = durable::list(&self.notices())?.into_iter().filter(|name| !name.starts_with('.'));
        let Some(path) = names.min().map(|name| self.notices().join(name)) else { return Ok(None) };
        let line = durable::read(&path)?.map(|line| String::from_utf8_lossy(&line).into_owned());
        durable::unlink(&path)?;
        Ok(line)
    }

    fn take_work(&self) -> Result<Option<String>> {
        let before: Told = json::read(&self.told())?.unwrap_or_default();
        let mail = self.inbox.peek(MAIL_TRACKED)?.messages.into_iter().map(|message| message.id).collect();
        let mut now = Told { unread: self.inbox.count()?, mail, tasks: before.tasks.clone() };
        let (team, delegates) = (self.team.name(), self.team.delegates(&self.agent)?);
        let line = if !now.mail.is_subset(&before.mail) || now.unread > before.unread.max(MAIL_TRACKED) {
            let read = if delegates { "inbox receive" } else { "next" };
            Some(format!("[clawteam] You have mail. Run: clawteam {read} {team}"))
        } else {
            now.tasks = self.ready_tasks(delegates)?.unwrap_or(now.tasks);
            let is_new = !now.tasks.is_subset(&before.tasks);
            is_new.then(|| format!("[clawteam] A task is ready. Run: clawteam next {team}"))
        };
        if now != before {
            json::write(&self.told(), &now)?;
        }
        Ok(line)
    }

    /// The tasks that `next` could give, each with its version. `None` while home is away.
    fn ready_tasks(&self, only_its_own: bool) -> Result<Option<BTreeSet<String>>> {
        let list = match self.team.run_within(ListTasks::default(), Duration::ZERO) {
            Err(error) if error.kind == ErrorKind::Unavailable => return Ok(None),
            list => list?,
        };
        let is_free = list.held_by(&(&self.agent).into()).is_none();
        let ready = list.tasks.iter().filter(|task| {
            is_free && task.is_ready_for(&(&self.agent).into()) && !(only_its_own && task.owner.is_none())
        });
        Ok(Some(ready.map(|task| format!("{} {}", task.id, task.updated_at)).collect()))
    }
}

impl Team {
    /// Whether `agent` hands work out, and so leaves unowned tasks to the others.
    pub(crate) fn delegates(&self, agent: &Name) -> Result<bool> {
        let roster = self.roster()?;
        let leader = roster.leader()?;
        Ok(leader.name == *agent && text::same_word(&leader.agent_type, "leader"))
    }

    /// Sleeps until the caller is idle and has news, and gives the line to show it. For a CLI's
    /// hook. `None` if another hook already waits, or `watch` ends.
    pub fn wait_for_news(&self, watch: &mut Watch) -> Result<Option<String>> {
        let herald = Herald::of(self, &self.inbox(None)?.agent().parse()?)?;
        let Some(_lock) = Lock::try_exclusive(&herald.hook_lock())? else { return Ok(None) };
        herald.watch(watch).and(self.watch_agents(watch))?;
        watch.until(|| {
            let is_watched = self.liveness(&herald.agent)? == Liveness::Alive;
            let activity = self.activity(&herald.agent)?.filter(|_| is_watched);
            if activity.is_some_and(|activity| activity.state != AgentState::Idle) {
                Ok(None)
            } else {
                herald.take()
            }
        })
    }

    /// Has `notice` put before `agent` as soon as that is idle.
    pub fn inject(&self, agent: &Name, notice: &Notice) -> Result<()> {
        let mut parts = vec![format!("[clawteam] From {}: {}", notice.source, notice.summary)];
        parts.extend(notice.details.iter().cloned());
        parts.extend(notice.next_action.iter().map(|action| format!("Next: {action}")));
        let line = parts.join(" | ");
        if notice.summary.trim().is_empty() || line.len() > MAX_NOTICE_BYTES {
            return Err(Error::invalid(format!(
                "a notice needs a summary, and holds {MAX_NOTICE_BYTES} bytes"
            ))
            .hint("send longer text with `clawteam inbox send`"));
        }
        let herald = self.wakeable(agent)?;
        let path = herald.notices().join(format!("{}-{}", time::now().replace(':', ""), random_hex::<2>()));
        Ok(durable::replace(&path, text::harmless(&text::one_line(&line, MAX_NOTICE_BYTES)).as_bytes())?)
    }

    /// Hands over each message that wakes `agent`, or the caller, and leaves it unread for them.
    pub fn observe_wakes(
        &self,
        agent: Option<&str>,
        watch: &mut Watch,
        mut handle: impl FnMut(&Message) -> Result<()>,
    ) -> Result<()> {
        let herald = self.wakeable(&self.inbox(agent)?.agent().parse()?)?;
        herald.inbox.watch(watch)?;
        // The agent may take a message before it is seen here, so it is looked for in the history.
        let is_for_it = |message: &Message| message.to.as_deref() == Some(&herald.agent);
        let mut newest = self.find_in_history(is_for_it)?.map(|message| message.id);
        let unread = herald.inbox.peek(usize::MAX)?.messages;
        unread.iter().try_for_each(&mut handle)?;
        let looked = watch.until(|| {
            let mut arrived = Vec::new();
            self.find_in_history(|message| {
                let is_known = Some(&message.id) == newest.as_ref();
                arrived.extend((!is_known && is_for_it(message)).then(|| message.clone()));
                is_known
            })?;
            newest = arrived.first().map(|message| message.id.clone()).or(newest.take());
            arrived.retain(|message| !unread.contains(message));
            arrived.iter().rev().try_for_each(&mut handle).map(|()| None::<()>)
        });
        looked.map(drop)
    }

    fn wakeable(&self, agent: &Name) -> Result<Herald> {
        let herald = Herald::of(self, agent)?;
        let is_attended =
            self.liveness(&herald.agent)? == Liveness::Alive && self.activity(&herald.agent)?.is_some();
        if is_attended || herald.has_hook()? {
            return Ok(herald);
        }
        Err(Error::refused(format!("'{agent}' has no prompt at which it could be woken")).hint(format!(
            "spawn it in tmux, or write to it with `clawteam inbox send {} {agent} TEXT`",
            self.name()
        )))
    }
}
