//! The panels that can take the focus, and the things in them that can be selected.

use clawteam::overview::{Attention, HistoryEntry, MemberStatus, Overview};
use clawteam::task::Task;
use clawteam::{Name, TaskId};

use crate::render::overview::{landing, messages};

/// One for each status of a task.
pub const TASK_COLUMNS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pane {
    Attention,
    Agents,
    Landing,
    /// One of the task columns, counted from the left.
    Tasks(usize),
    Messages,
}

impl Pane {
    /// The panes on the screen, in the order that Tab visits them.
    pub fn all(overview: &Overview) -> Vec<Self> {
        let mut panes = Vec::new();
        if !overview.attention.is_empty() {
            panes.push(Self::Attention);
        }
        panes.push(Self::Agents);
        if !landing::tasks(overview).is_empty() {
            panes.push(Self::Landing);
        }
        panes.extend((0..TASK_COLUMNS).map(Self::Tasks));
        panes.push(Self::Messages);
        panes
    }

    /// What it lists, from the top.
    pub fn items(self, overview: &Overview) -> Vec<Item<'_>> {
        match self {
            Self::Attention => overview.attention.iter().map(Item::Attention).collect(),
            Self::Agents => overview.members.iter().map(Item::Agent).collect(),
            Self::Landing => landing::tasks(overview).into_iter().map(Item::Task).collect(),
            Self::Tasks(column) => {
                let (_status, tasks) = overview.records.tasks.columns()[column];
                tasks.iter().map(Item::Task).collect()
            }
            Self::Messages => messages::newest_first(overview).into_iter().map(Item::Message).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Attention(&'a Attention),
    Agent(&'a MemberStatus),
    Task(&'a Task),
    Message(&'a HistoryEntry),
}

/// What a key can act on.
#[derive(Clone, Default)]
pub struct Target {
    pub agent: Option<Name>,
    pub task: Option<TaskId>,
    /// The [key](Attention::key) of an item of "Needs you".
    pub need: Option<String>,
}

impl Target {
    pub fn of_agent(agent: Option<Name>) -> Self {
        Self { agent, ..Self::default() }
    }

    /// Its item of "Needs you", unless that has been dealt with meanwhile.
    pub fn open_need<'a>(&self, overview: &'a Overview) -> Option<&'a Attention> {
        overview.attention.iter().find(|item| Some(&item.key) == self.need.as_ref())
    }

    pub fn member<'a>(&self, overview: &'a Overview) -> Option<&'a MemberStatus> {
        overview.members.iter().find(|member| Some(&member.status.name) == self.agent.as_ref())
    }

    pub fn current_task<'a>(&self, overview: &'a Overview) -> Option<&'a Task> {
        overview.records.tasks.get(self.task.as_ref()?)
    }
}

impl<'a> Item<'a> {
    /// Tells it from the others in its pane, from one overview to the next.
    pub fn key(self) -> &'a str {
        match self {
            Self::Attention(item) => &item.key,
            Self::Agent(agent) => &agent.inbox_name,
            Self::Task(task) => &task.id,
            Self::Message(entry) => &entry.message.id,
        }
    }

    pub fn target(self, overview: &Overview) -> Target {
        let member_named = |written: &str| {
            let mut names = overview.members.iter().map(|agent| &agent.status.name);
            names.find(|name| name.as_str() == written).cloned()
        };
        match self {
            Self::Attention(item) => {
                Target { agent: item.agent.clone(), task: item.task.clone(), need: Some(item.key.clone()) }
            }
            Self::Agent(agent) => Target::of_agent(Some(agent.status.name.clone())),
            Self::Task(task) => {
                let mut holder_then_owner = task.holder.iter().chain(&task.owner);
                let agent = holder_then_owner.find_map(|actor| member_named(actor.as_str()));
                Target { agent, task: Some(task.id.clone()), need: None }
            }
            Self::Message(entry) => Target::of_agent(member_named(&entry.from_label)),
        }
    }
}
