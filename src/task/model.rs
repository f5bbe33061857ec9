//! The board on real files against a plain model of it, through random requests and crashes.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::store::{Change, Store};
use super::{ClaimTask, CreateTask, DeleteTask, ListTasks, Priority, Status, Task, UpdateTask};
use crate::team::NewTeam;
use crate::{Clawteam, Environment, Result, Team, json};

const AGENTS: [&str; 3] = ["leader", "ann", "bob"];

/// Numbers pick among the tasks that exist.
#[derive(Clone, Debug)]
enum Request {
    Create {
        priority: Priority,
        blocked_by: Option<usize>,
        blocks: Option<usize>,
    },
    Link(usize, usize),
    Unlink(usize, usize),
    Set(usize, Status),
    Delete(usize),
    Claim,
    /// The agent's process ends, and the next claim finds it so.
    Die,
}

fn request() -> impl Strategy<Value = Request> {
    let (task, status) =
        (0..8usize, prop::sample::select(&[Status::Pending, Status::InProgress, Status::Completed][..]));
    let maybe = || prop::option::of(0..8usize);
    prop_oneof![
        4 => (prop::sample::select(Priority::ALL), maybe(), maybe()).prop_map(|(priority, blocked_by, blocks)| Request::Create { priority, blocked_by, blocks }),
        2 => (task.clone(), task.clone()).prop_map(|(blocker, dependent)| Request::Link(blocker, dependent)),
        1 => (task.clone(), task.clone()).prop_map(|(blocker, dependent)| Request::Unlink(blocker, dependent)),
        5 => (task.clone(), status).prop_map(|(task, status)| Request::Set(task, status)),
        1 => task.prop_map(Request::Delete),
        3 => Just(Request::Claim),
        1 => Just(Request::Die),
    ]
}

#[derive(Clone, Debug, PartialEq)]
struct Modelled {
    id: String,
    priority: Priority,
    holder: Option<&'static str>,
    completed: bool,
}

#[derive(Clone, Default)]
struct Model {
    /// Oldest first.
    tasks: Vec<Modelled>,
    /// `(blocker, dependent)`.
    edges: BTreeSet<(String, String)>,
    dead: BTreeSet<&'static str>,
}

impl Model {
    fn id(&self, pick: usize) -> String {
        self.tasks.get(pick % self.tasks.len().max(1)).map_or("00000000".into(), |task| task.id.clone())
    }

    fn task(&mut self, id: &str) -> Option<&mut Modelled> {
        self.tasks.iter_mut().find(|task| task.id == id)
    }

    fn waits(&self, task: &Modelled) -> bool {
        self.tasks
            .iter()
            .any(|blocker| !blocker.completed && self.edges.contains(&(blocker.id.clone(), task.id.clone())))
    }

    fn status(&self, task: &Modelled) -> Status {
        match (task.completed, task.holder, self.waits(task)) {
            (true, ..) => Status::Completed,
            (_, Some(_), _) => Status::InProgress,
            (.., true) => Status::Blocked,
            _ => Status::Pending,
        }
    }

    fn reaches(&self, from: &str, to: &str) -> bool {
        from == to
            || self.edges.iter().any(|(blocker, dependent)| blocker == from && self.reaches(dependent, to))
    }

    fn link(&mut self, blocker: &str, dependent: &str) -> Option<()> {
        self.task(blocker)?;
        self.task(dependent)?;
        (!self.reaches(dependent, blocker)).then(|| self.edges.extend([(blocker.into(), dependent.into())]))
    }

    fn may_touch(&mut self, id: &str, agent: &str, leader_may: bool) -> Option<()> {
        let holder = self.task(id)?.holder;
        holder
            .is_none_or(|holder| {
                holder == agent || (leader_may && agent == "leader") || self.dead.contains(holder)
            })
            .then_some(())
    }

    /// `None` if the board must refuse. `new_id` is the id that the board gave, if it gave one.
    fn after(mut self, agent: &'static str, request: &Request, new_id: &str) -> Option<Self> {
        match *request {
            Request::Create { priority, blocked_by, blocks } => {
                let [blocked_by, blocks] = [blocked_by, blocks].map(|pick| pick.map(|pick| self.id(pick)));
                self.tasks.push(Modelled { id: new_id.into(), priority, holder: None, completed: false });
                blocked_by.iter().try_for_each(|blocker| self.link(blocker, new_id))?;
                blocks.iter().try_for_each(|dependent| self.link(new_id, dependent))?;
            }
            Request::Link(blocker, dependent) => self.link(&self.id(blocker), &self.id(dependent))?,
            Request::Unlink(blocker, dependent) => {
                self.tasks.first()?;
                self.edges.remove(&(self.id(blocker), self.id(dependent)));
            }
            Request::Set(pick, status) => {
                let id = self.id(pick);
                let task = self.task(&id)?.clone();
                let was = self.status(&task);
                let jumps_ahead = self.waits(&task) && was != status && status != Status::Pending;
                (was != Status::Blocked
                    && !jumps_ahead
                    && (was, status) != (Status::Completed, Status::InProgress))
                    .then_some(())?;
                self.may_touch(&id, agent, status != Status::InProgress)?;
                let task = self.task(&id)?;
                (task.holder, task.completed) =
                    ((status == Status::InProgress).then_some(agent), status == Status::Completed);
            }
            Request::Delete(pick) => {
                let id = self.id(pick);
                self.may_touch(&id, agent, true)?;
                self.tasks.retain(|task| task.id != id);
                self.edges.retain(|(blocker, dependent)| *blocker != id && *dependent != id);
            }
            Request::Claim => {
                for task in &mut self.tasks {
                    task.holder =
                        task.holder.filter(|holder| *holder == agent || !self.dead.contains(holder));
                }
                let ready = self.tasks.iter().filter(|task| self.status(task) == Status::Pending);
                let best = ready.min_by_key(|task| task.priority).map(|task| task.id.clone());
                if let Some(id) = best.filter(|_| self.tasks.iter().all(|task| task.holder != Some(agent))) {
                    self.task(&id)?.holder = Some(agent);
                }
            }
            Request::Die => self.dead.extend([agent]),
        }
        Some(self)
    }
}

/// Gives the id of a task that was created.
fn perform(team: &Team, model: &Model, agent: &str, request: &Request) -> Result<String> {
    let team = team.acting_as(agent.parse()?);
    let ids = |pick: Option<usize>| Vec::from_iter(pick.map(|pick| model.id(pick)));
    // Nobody owns a task here, so that priority and age alone decide a claim.
    let update =
        |pick| UpdateTask { id: model.id(pick), owner: Some(String::new()), ..UpdateTask::default() };
    let changed = match *request {
        Request::Create { priority, blocked_by, blocks } => team.run(CreateTask {
            priority,
            blocked_by: ids(blocked_by),
            blocks: ids(blocks),
            ..CreateTask::titled("job")
        }),
        Request::Link(blocker, dependent) => {
            team.run(UpdateTask { add_blocked_by: ids(Some(blocker)), ..update(dependent) })
        }
        Request::Unlink(blocker, dependent) => {
            team.run(UpdateTask { remove_blocked_by: ids(Some(blocker)), ..update(dependent) })
        }
        Request::Set(pick, status) => team.run(UpdateTask { status: Some(status), ..update(pick) }),
        Request::Delete(pick) => return team.run(DeleteTask { id: model.id(pick), force: false }),
        Request::Claim => team.run(ClaimTask).map(Option::unwrap_or_default),
        Request::Die => {
            let no_such_process =
                serde_json::json!({ "backend": "subprocess", "pid": i32::MAX, "command": [] });
            json::update(&team.dir().join("spawn_registry.json"), |registry: &mut json::Extra| {
                registry.insert(agent.into(), no_such_process);
                Ok(Task::default())
            })
        }
    };
    Ok(changed?.id)
}

fn stored(store: &Store) -> Vec<Task> {
    store.ids().unwrap().iter().map(|id| *store.read(id).unwrap().unwrap()).collect()
}

/// Puts the files as a crash would have left them: the journal written, and of the change from
/// `before` only the part that `survivors` has bits for.
fn crash(store: &Store, before: &[Task], survivors: u8) {
    let after = stored(store);
    let find = |tasks: &[Task], id: &str| tasks.iter().find(|task| task.id == id).cloned();
    let mut ids: BTreeSet<_> = before.iter().chain(&after).map(|task| &task.id).collect();
    ids.retain(|id| find(before, id) != find(&after, id));
    let change = |id: &str, to| Change {
        id: id.into(),
        was: find(before, id).map(|task| task.updated_at),
        task: find(to, id),
    };
    if ids.len() > 1 {
        let lost = ids.iter().enumerate().filter(|(at, _)| survivors >> (at % 8) & 1 == 0);
        store.apply(&lost.map(|(_, id)| change(id, before)).collect::<Vec<_>>(), || Ok(())).unwrap();
        json::write(&store.journal_path(), &ids.iter().map(|id| change(id, &after)).collect::<Vec<_>>())
            .unwrap();
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_task_has_one_holder_no_cycle_forms_and_nothing_sticks(
        steps in prop::collection::vec((prop::sample::select(&AGENTS[..]), request(), prop::option::weighted(0.3, any::<u8>())), 1..50),
    ) {
        let home = tempfile::tempdir().unwrap();
        let team = Clawteam::open(Environment::at(home.path())).unwrap().create_team(NewTeam::named("t".parse().unwrap())).unwrap();
        let (store, mut model) = (Store::of(&team), Model::default());
        for (agent, request, crashes) in steps {
            let before = stored(&store);
            let outcome = perform(&team, &model, agent, &request);
            let expected = model.clone().after(agent, &request, outcome.as_deref().unwrap_or("new"));
            prop_assert_eq!(outcome.is_ok(), expected.is_some(), "{:?} by {} gave {:?}", request, agent, outcome);
            model = expected.unwrap_or(model);
            crashes.into_iter().for_each(|survivors| crash(&store, &before, survivors));

            let listed = team.run(ListTasks::default()).unwrap().tasks;
            let actual: Vec<_> = listed.iter().map(|task| (&*task.id, task.status, &*task.locked_by)).collect();
            let modelled: Vec<_> = model.tasks.iter().map(|task| (&*task.id, model.status(task), task.holder.unwrap_or_default())).collect();
            prop_assert_eq!(actual, modelled, "after {:?} by {}", request, agent);
        }

        // One worker can finish the board, once the leader has released whatever is held.
        let worker = team.acting_as("cy".parse().unwrap());
        for held in model.tasks.iter().filter(|task| task.holder.is_some()) {
            team.acting_as("leader".parse().unwrap()).run(UpdateTask::status(&held.id, Status::Pending)).unwrap();
        }
        while let Some(task) = worker.run(ClaimTask).unwrap() {
            worker.run(UpdateTask::status(&task.id, Status::Completed)).unwrap();
        }
        prop_assert!(stored(&store).iter().all(|task| task.status == Status::Completed));
    }
}
