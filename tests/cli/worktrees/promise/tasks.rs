//! The same promise for tasks, on two hosts, with two more: a task that is claimed comes with its prerequisites'
//! files, and no file of an unfinished task reaches `main`.
//!
//! Every piece of work is a new file, so nothing conflicts, and a file's name says which task it was written for.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::config;
use crate::sandbox::eventually;
use crate::worktrees::Project;
use crate::worktrees::crew::{Agent, Crew};

const AGENTS: usize = 3;
const TASKS: usize = 7;

#[derive(Clone, Debug)]
enum Step {
    /// An agent asks for a task, and writes a file for it.
    Work {
        agent: usize,
        commits: bool,
        ending: Ending,
    },
    Reopen(Index),
    /// With no task, all are merged.
    Merge {
        is_at_home: bool,
        task: Option<Index>,
    },
    UserCommits,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    GoesOn,
    Completes,
    /// Only an agent on the other host can, so one at home just completes.
    CompletesWithHomeAway {
        loses_task_meanwhile: bool,
    },
    GivesBack,
    Dies,
}

fn step() -> impl Strategy<Value = Step> {
    let ending = prop_oneof![
        3 => Just(Ending::GoesOn),
        14 => Just(Ending::Completes),
        2 => any::<bool>().prop_map(|loses_task_meanwhile| Ending::CompletesWithHomeAway { loses_task_meanwhile }),
        3 => Just(Ending::GivesBack),
        3 => Just(Ending::Dies),
    ];
    prop_oneof![
        12 => (0..AGENTS, any::<bool>(), ending)
            .prop_map(|(agent, commits, ending)| Step::Work { agent, commits, ending }),
        3 => any::<Index>().prop_map(Step::Reopen),
        4 => (prop::bool::weighted(0.7), any::<Option<Index>>())
            .prop_map(|(is_at_home, task)| Step::Merge { is_at_home, task }),
        1 => Just(Step::UserCommits),
    ]
}

/// For each task, which of those before it it depends on.
fn plan() -> impl Strategy<Value = Vec<Vec<Index>>> {
    prop::collection::vec(prop::collection::vec(any::<Index>(), 0..3), TASKS)
}

struct World<'a> {
    crew: &'a Crew,
    agents: [Agent<'a>; AGENTS],
    /// In the order of the plan.
    tasks: Vec<String>,
    /// All that each task depends on, directly or not.
    upstream: BTreeMap<String, BTreeSet<String>>,
    /// For each completed task, the files of that task that its worker had when it completed it.
    accepted: BTreeMap<String, BTreeSet<String>>,
    /// Every file that an agent has written.
    written: BTreeSet<String>,
    /// Every file that has been handed in, and that home must therefore have.
    handed_in: BTreeSet<String>,
    /// Each hold that has been seen. Only a new one brings code.
    holds: BTreeSet<String>,
}

impl<'a> World<'a> {
    fn new(crew: &'a Crew, plan: &[Vec<Index>]) -> Self {
        let mut tasks: Vec<String> = Vec::new();
        let mut upstream = BTreeMap::<String, BTreeSet<String>>::new();
        for picks in plan {
            let direct: Vec<&str> =
                picks.iter().filter(|_| tasks.len() > 1).map(|pick| pick.get(&tasks).as_str()).collect();
            let id = crew.home.task(&format!("work --blocked-by '{}'", direct.join(",")));

            let mut all: BTreeSet<String> = direct.iter().map(|id| id.to_string()).collect();
            all.extend(direct.iter().flat_map(|id| upstream[*id].clone()));
            upstream.insert(id.clone(), all);
            tasks.push(id);
        }

        let agents = [
            crew.home.running_agent("ann"),
            crew.away().running_agent("bob"),
            crew.away().running_agent("cy"),
        ];
        Self {
            crew,
            agents,
            tasks,
            upstream,
            accepted: BTreeMap::new(),
            written: BTreeSet::new(),
            handed_in: BTreeSet::new(),
            holds: BTreeSet::new(),
        }
    }

    fn take(&mut self, step: &Step) {
        let crew = self.crew;
        let hosts = [&crew.home, crew.away()];
        let before = hosts.map(Project::users_state);

        let mut asked_host = None;
        match step {
            Step::Work { agent, commits, ending } => self.work(*agent, *commits, *ending),
            Step::Reopen(pick) => {
                if let Some(id) = self.completed_task(pick) {
                    crew.reopen(&id);
                    self.accepted.remove(&id);
                }
            }
            Step::Merge { is_at_home, task } => {
                let host = usize::from(!is_at_home);
                self.merge(hosts[host], task.and_then(|pick| self.completed_task(&pick)));
                asked_host = Some(host);
            }
            Step::UserCommits => {
                crew.home.mine("echo more >> README; git commit -qam More");
                asked_host = Some(0);
            }
        }

        for (host, before) in before.iter().enumerate().filter(|(host, _)| Some(*host) != asked_host) {
            assert_eq!(hosts[host].users_state(), *before, "a branch or a checkout has changed unasked");
        }
    }

    fn completed_task(&self, pick: &Index) -> Option<String> {
        let completed: Vec<&String> =
            self.tasks.iter().filter(|id| self.accepted.contains_key(*id)).collect();
        (!completed.is_empty()).then(|| pick.get(&completed).to_string())
    }

    fn work(&mut self, number: usize, commits: bool, ending: Ending) {
        let crew = self.crew;
        let agent = &self.agents[number];
        let task = agent.claim();
        let Some(id) = task["id"].as_str().map(str::to_owned) else { return };
        if self.holds.insert(format!("{id} since {}", task["lockedAt"])) {
            self.require_prerequisites(agent, &id);
        }

        let file = format!("{id}-{}", self.written.len());
        agent.write(&file);
        self.written.insert(file);
        if commits {
            agent.commit();
        }

        let is_blocked = task["blockedBy"] != Value::Array(Vec::new());
        match ending {
            Ending::GoesOn => {}
            Ending::GivesBack => agent.give_back(&id),
            Ending::Dies => {
                agent.host.run("agent stop t").arg(agent.name).ok();
                eventually("the task returns", || crew.home.status_of(&id) != "in_progress");
                agent.host.running(agent.name);
            }
            // What it builds on has been reopened.
            _ if is_blocked => drop(agent.complete(&id).refused()),
            Ending::CompletesWithHomeAway { loses_task_meanwhile } if number > 0 => {
                self.complete_with_home_away(number, &id, loses_task_meanwhile);
            }
            _ => {
                agent.complete(&id).ok();
                self.accept(number, &id);
            }
        }
    }

    fn complete_with_home_away(&mut self, number: usize, id: &str, loses_task_meanwhile: bool) {
        let home = &self.crew.home;
        let agent = &self.agents[number];
        home.crash();
        assert_eq!(agent.complete(id).json()["queued"], true);

        if !loses_task_meanwhile {
            eventually("it is handed in", || home.status_of(id) == "completed");
            return self.accept(number, id);
        }
        agent.host.crash();
        home.run_as("leader", &format!("task update t {id} --owner ann")).ok();
        eventually("the agent is told", || {
            agent.host.receive(agent.name).concat().contains("does not count")
        });
        self.handed_in.extend(files_of(agent, id));
    }

    fn accept(&mut self, number: usize, id: &str) {
        let files = files_of(&self.agents[number], id);
        self.handed_in.extend(files.clone());
        self.accepted.insert(id.to_owned(), files);
    }

    fn require_prerequisites(&self, agent: &Agent, id: &str) {
        for prerequisite in &self.upstream[id] {
            for file in self.accepted.get(prerequisite).into_iter().flatten() {
                assert!(agent.dir.join(file).exists(), "task {id} has come without {file}");
            }
        }
    }

    fn merge(&self, host: &Project, task: Option<String>) {
        let on_main = || -> BTreeSet<String> {
            host.new_files_in("main").split_whitespace().map(str::to_owned).collect()
        };
        let before = on_main();
        let selection = task.as_ref().map_or("--all".to_owned(), |id| format!("--task {id}"));

        let output = host.cli("workspace merge t").args(&selection).output();

        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains(" 0 failed"), "{said}{}", String::from_utf8_lossy(&output.stderr));
        let after = on_main();
        assert!(after.is_superset(&before));
        for file in after.difference(&before) {
            let is_accepted = self.accepted.values().any(|files| files.contains(file));
            assert!(is_accepted, "{file} is unfinished, and has reached main:\n{said}");
        }
        for (id, files) in &self.accepted {
            let is_asked_for = task.as_ref().is_none_or(|only| only == id);
            let is_skipped = said.contains(&format!("Skipped task {id}"));
            assert!(!is_asked_for || is_skipped || after.is_superset(files), "{id} is left out:\n{said}");
        }
    }

    /// Ends the team, and looks at what git still reaches on each host.
    fn require_nothing_lost(&self) {
        let [elsewhere, at_home] = [self.crew.away(), &self.crew.home].map(|host| {
            host.cli("team cleanup t --force").ok();
            let files = host.mine("git log --all --diff-merges=first-parent --name-only --format=");
            files.lines().map(str::to_owned).collect::<BTreeSet<_>>()
        });

        let lost: Vec<_> = self
            .written
            .iter()
            .filter(|file| !at_home.contains(*file) && !elsewhere.contains(*file))
            .collect();
        assert!(lost.is_empty(), "lost: {lost:?}");
        let not_at_home: Vec<_> = self.handed_in.difference(&at_home).collect();
        assert!(not_at_home.is_empty(), "handed in, and not at home: {not_at_home:?}");
    }
}

/// The files in an agent's worktree that were written for a task.
fn files_of(agent: &Agent, id: &str) -> BTreeSet<String> {
    let names = agent.dir.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with(id)).collect()
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn code_follows_tasks_and_only_finished_work_lands(
        plan in plan(),
        steps in prop::collection::vec(step(), 15..30),
    ) {
        let crew = Crew::on_two_hosts();
        let mut world = World::new(&crew, &plan);
        for step in &steps {
            world.take(step);
        }

        world.merge(&crew.home, None);
        world.require_nothing_lost();
    }
}
