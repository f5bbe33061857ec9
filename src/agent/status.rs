//! What each agent of a team is doing, on whichever host it is.

use std::thread;
use std::time::Duration;

use clawteam_transport::{Watch, durable};
use serde::{Deserialize, Serialize};

use super::registry::Entry;
use super::{Exit, Liveness};
use crate::task::{ListTasks, Task};
use crate::team::{Member, Roster};
use crate::{Error, ErrorKind, Name, Operation, Result, Team, json};

/// Enough for a node that has just been started to find home.
const PATIENCE: Duration = Duration::from_secs(1);

pub use crate::store::runs::AgentState;

/// One member, at one moment. What is not known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    /// Its name.
    pub name: Name,
    /// What it is doing.
    pub state: AgentState,
    /// Whether its process runs.
    pub alive: Option<bool>,
    /// How it ended.
    pub exit: Option<Exit>,
    /// Its host, in a team that spans hosts.
    pub host: Option<Name>,
    /// Where it was started.
    pub backend: Option<String>,
    /// How often it has been brought back after a crash.
    pub restarts: u32,
    /// The id of the task that it holds.
    pub task: Option<String>,
    /// That task's subject.
    pub task_subject: Option<String>,
    /// How many messages it has yet to read.
    pub unread: Option<usize>,
    /// How many of its commits the base branch lacks.
    pub unmerged_commits: Option<usize>,
    /// What its screen asks, while it needs input.
    pub question: Option<String>,
}

/// What a supervisor has read from its agent's screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activity {
    pub state: AgentState,
    pub question: Option<String>,
}

/// What an agent's own host knows. Whether it has stalled also depends on the board.
#[derive(Serialize, Deserialize)]
pub(super) struct Sighting {
    status: AgentStatus,
    is_silent: bool,
    never_checked_in: bool,
}

/// The agents that live on the host that is asked.
#[derive(Serialize, Deserialize)]
pub(super) struct HostAgents;

impl Operation for HostAgents {
    const NAME: &'static str = "agent.here";
    type Output = Vec<Sighting>;

    fn apply(self, team: &Team) -> Result<Vec<Sighting>> {
        let (roster, registry) = (team.roster()?, team.registry()?);
        let here = roster.config.members.iter().filter(|member| roster.remote_host(&member.name).is_none());
        here.map(|member| team.sight(&roster, member, registry.get(member.name.as_str()))).collect()
    }
}

/// The agents of every online host but the one that asks, and the tasks that concern any agent.
#[derive(Serialize, Deserialize)]
pub(super) struct TeamAgents;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Survey {
    sightings: Vec<Sighting>,
    /// Each holder, with its task's id and subject.
    held: Vec<(String, String, String)>,
    /// Those who have started any task.
    workers: Vec<String>,
}

impl Operation for TeamAgents {
    const NAME: &'static str = "agent.all";
    type Output = Survey;

    fn apply(self, team: &Team) -> Result<Survey> {
        let online = team.online_peers()?;
        let others = online.iter().filter(|host| Some(host.key) != team.origin());
        let sightings = thread::scope(|scope| {
            let ask = |host| (host, scope.spawn(move || team.call(host, HostAgents, Duration::ZERO)));
            let asked: Vec<_> = others.map(ask).collect();
            let mut sightings = HostAgents.apply(team)?;
            for (host, answer) in asked {
                let theirs = answer.join().ok().and_then(Result::ok).unwrap_or_default();
                sightings.extend(theirs.into_iter().filter(|seen| host.agents.contains(&seen.status.name)));
            }
            Ok::<_, Error>(sightings)
        })?;
        let tasks = ListTasks::default().apply(team)?.tasks;
        let started = tasks.iter().filter(|task| !task.started_at.is_empty());
        let mut workers: Vec<_> = started.map(|task| task.owner_name().to_owned()).collect();
        workers.sort();
        workers.dedup();
        let held = tasks.into_iter().filter(|task| task.holder.is_some());
        let held =
            held.map(|task| (task.holder_name().to_owned(), task.id.to_string(), task.subject)).collect();
        Ok(Survey { sightings, held, workers })
    }
}

impl Team {
    /// Every member, in the roster's order. Those on a host that is not online are unknown.
    pub fn agents(&self) -> Result<Vec<AgentStatus>> {
        let roster = self.roster()?;
        let mut survey = match self.run_within(TeamAgents, PATIENCE) {
            // Home is away, or this host is no longer in the team.
            Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Refused) => {
                Survey::default()
            }
            survey => survey?,
        };
        if roster.fabric.as_ref().is_some_and(|fabric| !fabric.is_home()) {
            survey.sightings.extend(HostAgents.apply(self)?);
        }
        let status_of = |member: &Member| {
            let at = survey.sightings.iter().position(|seen| seen.status.name == member.name);
            let Sighting { mut status, is_silent, never_checked_in } =
                at.map_or_else(|| Sighting::unknown(&roster, member), |at| survey.sightings.remove(at));
            let held = survey.held.iter().find(|(holder, ..)| *holder == *member.name);
            (status.task, status.task_subject) =
                held.map(|(_, id, subject)| (id.clone(), subject.clone())).unzip();
            let has_worked = survey.workers.iter().any(|worker| *worker == *member.name);
            if if held.is_some() { is_silent } else { never_checked_in && !has_worked } {
                status.state = AgentState::Stalled;
            }
            status
        };
        Ok(roster.config.members.iter().map(status_of).collect())
    }

    /// Has `watch` woken when an agent on this host starts, ends or changes what it is doing.
    pub(crate) fn watch_agents(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(&self.activity_dir())?;
        watch.folder(self.dir());
        watch.folder(&self.activity_dir());
        Ok(())
    }

    pub(crate) fn activity(&self, agent: &Name) -> Result<Option<Activity>> {
        json::read(&self.agent_files(agent).activity)
    }

    /// Shows that `agent` is in touch, and keeps the id of its conversation where its CLI gives one.
    pub(crate) fn check_in(&self, agent: &Name) {
        let conversation = self.clawteam().environment().get("CODEX_THREAD_ID").unwrap_or_default();
        // One that was not spawned has no folder.
        let _ = std::fs::write(self.agent_files(agent).checked_in(), conversation);
    }

    fn sight(&self, roster: &Roster, member: &Member, entry: Option<&Entry>) -> Result<Sighting> {
        let (agent, mut seen) = (&member.name, Sighting::unknown(roster, member));
        let liveness = entry.map_or(Ok(Liveness::Unknown), |entry| self.liveness_of(agent, entry))?;
        let status = &mut seen.status;
        status.unread = Some(clawteam_transport::Transport::count(&self.files(), &member.inbox())?);
        status.unmerged_commits = self.unmerged_commits(agent).ok();
        status.backend = entry.map(|entry| entry.place.backend.clone());
        status.restarts = entry.map_or(0, |entry| entry.restarts);
        status.alive = (liveness != Liveness::Unknown).then_some(liveness == Liveness::Alive);
        match (liveness, entry) {
            (Liveness::Dead, Some(entry)) => {
                (status.state, status.exit) = (AgentState::Exited, Some(entry.exit.unwrap_or_default()));
            }
            _ if self.is_waiting(agent)? => status.state = AgentState::Idle,
            (Liveness::Alive, Some(entry)) if entry.is_supervised() => {
                let activity = self.activity(agent)?;
                status.state = activity.as_ref().map_or(AgentState::Working, |activity| activity.state);
                status.question = activity.and_then(|activity| activity.question);
                if status.state != AgentState::NeedsInput {
                    let is_leader = roster.leader()? == member;
                    (seen.is_silent, seen.never_checked_in) =
                        self.signs_of_stalling(agent, entry, is_leader)?;
                }
            }
            (Liveness::Alive, _) => status.state = AgentState::Working,
            _ => {}
        }
        Ok(seen)
    }

    /// Whether it has been silent for too long, and whether it is long overdue to check in.
    fn signs_of_stalling(&self, agent: &Name, entry: &Entry, is_leader: bool) -> Result<(bool, bool)> {
        let (files, limit) = (self.agent_files(agent), self.clawteam().settings().duration("stall_timeout")?);
        if entry.age().is_none_or(|age| age <= limit) {
            return Ok((false, false));
        }
        let [printed, checked_in] = [durable::age(&files.log())?, durable::age(&files.checked_in())?];
        let is_silent = [printed, checked_in].into_iter().flatten().all(|age| age > limit);
        let is_overdue = entry.prompted && !is_leader && checked_in.is_none_or(|age| Some(age) > entry.age());
        if !is_silent && !is_overdue {
            return Ok((false, false));
        }
        let sent = self
            .history()?
            .flatten()
            .filter_map(|message| Some((crate::time::since(&message.timestamp)?, message)));
        // Older mail would change neither answer.
        let horizon = if is_overdue { entry.age().unwrap_or(limit) } else { limit };
        let mut recent = sent.take_while(|(age, _)| *age <= horizon);
        let wrote =
            recent.find(|(_, message)| message.from == **agent && message.key.is_none()).map(|(age, _)| age);
        Ok((
            is_silent && wrote.is_none_or(|age| age > limit),
            is_overdue && wrote.is_none_or(|age| Some(age) > entry.age()),
        ))
    }
}

impl AgentStatus {
    pub(crate) fn unknown(name: Name) -> Self {
        Self {
            name,
            state: AgentState::Unknown,
            alive: None,
            exit: None,
            host: None,
            backend: None,
            restarts: 0,
            task: None,
            task_subject: None,
            unread: None,
            unmerged_commits: None,
            question: None,
        }
    }
}

impl Sighting {
    fn unknown(roster: &Roster, member: &Member) -> Self {
        let host = roster.fabric.as_ref().and_then(|fabric| fabric.hosts.of(&member.name));
        let status = AgentStatus {
            host: host.map(|host| host.name.clone()),
            ..AgentStatus::unknown(member.name.clone())
        };
        Self { status, is_silent: false, never_checked_in: false }
    }
}
