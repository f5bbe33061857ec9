//! The board on real files against a plain model of it, through random requests and crashes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::dependencies::{self, Dependency};
use super::files::{Change, TaskFiles};
use super::verbs::{self, Caller, Role};
use super::{Board, HeldBy, Hold, Priority, Status, Task, TaskStore};
use crate::base::{Actor, Name, Result, TaskId, json};
use crate::store::TeamPaths;

const LEADER: &str = "leader";
const AGENTS: [&str; 3] = [LEADER, "ann", "bob"];

/// Picks one of the tasks that exist.
type Pick = usize;

#[derive(Clone, Debug)]
enum Request {
    Create {
        priority: Priority,
        blocked_by: Option<Pick>,
        blocks: Option<Pick>,
    },
    Link {
        blocker: Pick,
        dependent: Pick,
    },
    Unlink {
        blocker: Pick,
        dependent: Pick,
    },
    SetStatus(Pick, Status),
    /// Gives the task to anyone.
    Reassign(Pick),
    Delete(Pick),
    Claim,
    /// The agent's process ends, and the next claim finds it so.
    Die,
}

#[derive(Clone, Debug)]
struct Step {
    agent: &'static str,
    request: Request,
    /// If the request is cut short by a crash, a bit for each changed file that got written.
    crash: Option<u8>,
}

fn step() -> impl Strategy<Value = Step> {
    let pick = || 0..8usize;
    let status = prop::sample::select(&[Status::Pending, Status::InProgress, Status::Completed][..]);
    let create = (prop::sample::select(Priority::ALL), prop::option::of(pick()), prop::option::of(pick()));
    let request = prop_oneof![
        4 => create.prop_map(|(priority, blocked_by, blocks)| Request::Create { priority, blocked_by, blocks }),
        2 => (pick(), pick()).prop_map(|(blocker, dependent)| Request::Link { blocker, dependent }),
        1 => (pick(), pick()).prop_map(|(blocker, dependent)| Request::Unlink { blocker, dependent }),
        5 => (pick(), status).prop_map(|(task, status)| Request::SetStatus(task, status)),
        1 => pick().prop_map(Request::Delete),
        2 => pick().prop_map(Request::Reassign),
        3 => Just(Request::Claim),
        1 => Just(Request::Die),
    ];
    (prop::sample::select(&AGENTS[..]), request, prop::option::weighted(0.3, any::<u8>()))
        .prop_map(|(agent, request, crash)| Step { agent, request, crash })
}

#[derive(Clone, Debug, PartialEq)]
struct ModelTask {
    id: TaskId,
    priority: Priority,
    holder: Option<&'static str>,
    /// Who lost it, and may not have it back yet.
    barred: Option<&'static str>,
    is_completed: bool,
}

#[derive(Clone, Default)]
struct Model {
    /// Oldest first.
    tasks: Vec<ModelTask>,
    /// Each is a blocker and its dependent.
    edges: BTreeSet<(TaskId, TaskId)>,
    dead: BTreeSet<&'static str>,
}

/// `None` unless `condition` holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Model {
    fn id(&self, pick: Pick) -> TaskId {
        let task = self.tasks.get(pick % self.tasks.len().max(1));
        task.map_or("00000000".into(), |task| task.id.clone())
    }

    fn task(&mut self, id: &TaskId) -> Option<&mut ModelTask> {
        self.tasks.iter_mut().find(|task| task.id == *id)
    }

    fn waits(&self, task: &ModelTask) -> bool {
        let mut unfinished = self.tasks.iter().filter(|blocker| !blocker.is_completed);
        unfinished.any(|blocker| self.edges.contains(&(blocker.id.clone(), task.id.clone())))
    }

    fn status(&self, task: &ModelTask) -> Status {
        if task.is_completed {
            Status::Completed
        } else if task.holder.is_some() {
            Status::InProgress
        } else if self.waits(task) {
            Status::Blocked
        } else {
            Status::Pending
        }
    }

    fn reaches(&self, from: &TaskId, to: &TaskId) -> bool {
        from == to
            || self.edges.iter().any(|(blocker, dependent)| blocker == from && self.reaches(dependent, to))
    }

    fn link(&mut self, blocker: TaskId, dependent: TaskId) -> Option<()> {
        self.task(&blocker)?;
        self.task(&dependent)?;
        require(!self.reaches(&dependent, &blocker))?;
        self.edges.insert((blocker, dependent));
        Some(())
    }

    fn require_hold(&mut self, id: &TaskId, agent: &str, leader_may: bool) -> Option<()> {
        let Some(holder) = self.task(id)?.holder else { return Some(()) };
        require(holder == agent || (leader_may && agent == LEADER) || self.dead.contains(holder))
    }

    fn set_status(&mut self, id: &TaskId, status: Status, agent: &'static str) -> Option<()> {
        let task = self.task(id)?.clone();
        let was = self.status(&task);
        let jumps_ahead = self.waits(&task) && was != status && status != Status::Pending;
        let restarts = was == Status::Completed && status == Status::InProgress;
        let is_barred = task.barred == Some(agent) && status != Status::Pending;
        require(was != Status::Blocked && !is_barred && !jumps_ahead && !restarts)?;
        self.require_hold(id, agent, status != Status::InProgress)?;

        let task = self.task(id)?;
        task.holder = (status == Status::InProgress).then_some(agent);
        task.barred = task.barred.filter(|_| status == Status::Pending);
        task.is_completed = status == Status::Completed;
        Some(())
    }

    /// How many unfinished tasks wait for this one, in the longest chain.
    fn chain_behind(&self, id: &TaskId) -> usize {
        let waiting = self
            .tasks
            .iter()
            .filter(|task| !task.is_completed && self.edges.contains(&(id.clone(), task.id.clone())));
        waiting.map(|task| 1 + self.chain_behind(&task.id)).max().unwrap_or(0)
    }

    fn claim(&mut self, agent: &'static str) -> Option<()> {
        for task in &mut self.tasks {
            task.holder = task.holder.filter(|holder| *holder == agent || !self.dead.contains(holder));
        }
        let is_free = self.tasks.iter().all(|task| task.holder != Some(agent));
        let ready = self
            .tasks
            .iter()
            .filter(|task| self.status(task) == Status::Pending && task.barred != Some(agent));
        if let Some(id) = ready
            .min_by_key(|task| (task.priority, Reverse(self.chain_behind(&task.id))))
            .map(|task| task.id.clone())
            && is_free
        {
            let task = self.task(&id)?;
            task.holder = Some(agent);
            task.barred = None;
        }
        Some(())
    }

    /// `None` if the board must refuse. `new_id` is the id that the board gave a new task.
    fn after(mut self, step: &Step, new_id: TaskId) -> Option<Self> {
        match step.request {
            Request::Create { priority, blocked_by, blocks } => {
                let blocker = blocked_by.map(|pick| self.id(pick));
                let dependent = blocks.map(|pick| self.id(pick));
                self.tasks.push(ModelTask {
                    id: new_id.clone(),
                    priority,
                    holder: None,
                    barred: None,
                    is_completed: false,
                });
                if let Some(blocker) = blocker {
                    self.link(blocker, new_id.clone())?;
                }
                if let Some(dependent) = dependent {
                    self.link(new_id, dependent)?;
                }
            }
            Request::Link { blocker, dependent } => self.link(self.id(blocker), self.id(dependent))?,
            Request::Unlink { blocker, dependent } => {
                require(!self.tasks.is_empty())?;
                self.edges.remove(&(self.id(blocker), self.id(dependent)));
            }
            Request::SetStatus(pick, status) => self.set_status(&self.id(pick), status, step.agent)?,
            Request::Reassign(pick) => {
                let id = self.id(pick);
                self.require_hold(&id, step.agent, true)?;
                let task = self.task(&id)?;
                require(!task.is_completed)?;
                task.barred = task.holder.take().or(task.barred);
            }
            Request::Delete(pick) => {
                let id = self.id(pick);
                self.require_hold(&id, step.agent, true)?;
                self.tasks.retain(|task| task.id != id);
                self.edges.retain(|(blocker, dependent)| *blocker != id && *dependent != id);
            }
            Request::Claim => self.claim(step.agent)?,
            Request::Die => self.dead.extend([step.agent]),
        }
        Some(self)
    }
}

fn caller(agent: &str) -> Caller {
    Caller {
        actor: Actor::new(agent),
        member_name: Actor::new(agent),
        run: HeldBy::Run(agent.into()),
        role: if agent == LEADER { Role::Leader } else { Role::Worker },
        labels: Vec::new(),
        is_of_pool: false,
    }
}

fn link(board: &mut Board, blocker: TaskId, dependent: TaskId) -> Result<()> {
    dependencies::link(board, &[Dependency { blocker, dependent: dependent.clone() }])?;
    dependencies::refuse_cycles(board, &[dependent], |task| task.id.to_string())
}

/// Makes the request of the real board, and gives the id of a task that it created.
fn perform(store: &TaskStore, model: &Model, step: &Step) -> Result<TaskId> {
    let caller = caller(step.agent);
    let has_ended = |hold: &Hold| Ok(model.dead.contains(hold.holder.as_str()));
    let mut board = store.lock()?;
    let mut new_id = TaskId::default();

    match step.request {
        Request::Create { priority, blocked_by, blocks } => {
            new_id = board.insert(Task { subject: "job".into(), priority, ..Task::default() });
            if let Some(blocker) = blocked_by {
                link(&mut board, model.id(blocker), new_id.clone())?;
            }
            if let Some(dependent) = blocks {
                link(&mut board, new_id.clone(), model.id(dependent))?;
            }
        }
        Request::Link { blocker, dependent } => link(&mut board, model.id(blocker), model.id(dependent))?,
        Request::Unlink { blocker, dependent } => {
            dependencies::unlink(&mut board, &model.id(blocker), &model.id(dependent))?;
        }
        Request::SetStatus(pick, status) => {
            let id = model.id(pick);
            verbs::permit_status(board.get(&id)?, status, &caller, &has_ended)?;
            verbs::set_status(&mut board, &id, status, &caller)?;
            // Nobody owns a task here, so that priority and age alone decide a claim.
            board.edit(&id)?.owner = None;
        }
        Request::Reassign(pick) => {
            verbs::permit_ending_hold(board.get(&model.id(pick))?, &caller, &has_ended)?;
            verbs::reassign(board.edit(&model.id(pick))?, None)?;
        }
        Request::Delete(pick) => {
            verbs::permit_ending_hold(board.get(&model.id(pick))?, &caller, &has_ended)?;
            verbs::delete(&mut board, &model.id(pick))?;
        }
        Request::Claim => drop(verbs::claim(&mut board, &caller, &has_ended)?),
        Request::Die => {}
    }
    board.commit()?;
    Ok(new_id)
}

fn on_disk(files: &TaskFiles) -> Vec<Task> {
    files.ids().unwrap().iter().map(|id| *files.read(id).unwrap().unwrap()).collect()
}

/// Puts the files as a crash would have left them: the journal written, and of the change from `before`
/// only the part that `written` has bits for.
fn crash(files: &TaskFiles, before: &[Task], written: u8) {
    let after = on_disk(files);
    let find = |tasks: &[Task], id: &TaskId| tasks.iter().find(|task| task.id == *id).cloned();
    let mut changed: BTreeSet<_> = before.iter().chain(&after).map(|task| &task.id).collect();
    changed.retain(|id| find(before, id) != find(&after, id));
    if changed.len() < 2 {
        return;
    }

    let change = |id: &TaskId, to| Change {
        id: id.clone(),
        was: find(before, id).map(|task| task.updated_at),
        task: find(to, id),
    };
    let unwritten = changed.iter().enumerate().filter(|(at, _)| written >> (at % 8) & 1 == 0);
    let undoing: Vec<_> = unwritten.map(|(_, id)| change(id, before)).collect();
    files.apply(&undoing, || Ok(())).unwrap();
    let journal: Vec<_> = changed.iter().map(|id| change(id, &after)).collect();
    json::write(&files.journal_path(), &journal).unwrap();
}

/// The tasks as a reader sees them, oldest first.
fn listed(store: &TaskStore) -> Vec<Task> {
    let mut board = store.read().unwrap();
    board.load_all().unwrap();
    let mut tasks: Vec<_> = board.into_tasks().map(|task| *task).collect();
    tasks.sort_by(|one, other| one.created_at.cmp(&other.created_at));
    tasks
}

/// Lets one live worker take and complete whatever it can, with everyone else dead.
fn work_off(store: &TaskStore) {
    let worker = caller("cy");
    loop {
        let mut board = store.lock().unwrap();
        let Some(task) = verbs::claim(&mut board, &worker, &|_| Ok(true)).unwrap() else { return };
        verbs::set_status(&mut board, &task.id, Status::Completed, &worker).unwrap();
        board.commit().unwrap();
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_task_has_one_holder_no_cycle_forms_and_nothing_sticks(steps in prop::collection::vec(step(), 1..50)) {
        let dir = tempfile::tempdir().unwrap();
        let store = TaskStore::new(&TeamPaths::new(dir.path(), Name::literal("t")));
        let mut model = Model::default();

        for step in steps {
            let before = on_disk(&store.files);
            let outcome = perform(&store, &model, &step);
            let expected = model.clone().after(&step, outcome.clone().unwrap_or("new".into()));
            prop_assert_eq!(outcome.is_ok(), expected.is_some(), "{:?} gave {:?}", step, outcome);
            model = expected.unwrap_or(model);
            if let Some(written) = step.crash {
                crash(&store.files, &before, written);
            }

            let tasks = listed(&store);
            let actual: Vec<_> = tasks.iter().map(|task| (&task.id, task.status, task.holder_name())).collect();
            let modelled: Vec<_> =
                model.tasks.iter().map(|task| (&task.id, model.status(task), task.holder.unwrap_or(""))).collect();
            prop_assert_eq!(actual, modelled, "after {:?}", step);
        }

        work_off(&store);
        prop_assert!(on_disk(&store.files).iter().all(|task| task.status == Status::Completed));
    }
}
