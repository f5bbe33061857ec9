//! The task board on one host.

use std::process::Command;
use std::time::Duration;

use clawteam::task::{ClaimTask, CreateTask, DeleteTask, ListTasks, Status, UpdateTask};

use crate::mail::until_next_returns;
use crate::report::{compare, comparisons, median, ms, state};
use crate::rig::{Host, OURS, Size, peer, succeed, timed};

pub fn run() {
    comparisons();
    for tasks in [200, 2000] {
        let [ours, python] = Host::pair(Size { tasks, ..Size::USUAL });
        let row = |work: &str, measure: fn(&Host) -> Duration| {
            compare(&format!("{work}, {tasks} tasks"), measure(&ours), "Python", measure(&python))
        };
        row("`task create`", create);
        row("`task get`", get);
        row("`task list`", |host| host.median("task list t"));
        row("`task list --json`", |host| host.median("--json task list t"));
        row("Completing a task", complete);
        // With no claim, its users list what is ready and then start one.
        let start = format!("task update t {} --status in_progress", first_task(&python));
        let listing_and_starting =
            python.median("--json task list t --status pending --sort-priority") + python.median(&start);
        let claiming = claim(&ours);
        compare(
            &format!("`task claim`, {tasks} tasks"),
            claiming,
            "Python, list then update",
            listing_and_starting,
        );
        let floor = median(300, || timed(ours.other(peer("floor"), ". done .clawteam/tasks/t")));
        compare("", claiming, "the floor, with a `stat` of each task", floor);
    }
    index_gain();
    let host = Host::new(OURS).with_team(Size::USUAL);
    state(
        "Start of `task create` until a waiting `next` has exited",
        ms(until_next_returns(&host, &host, "w2", "task create t job")),
    );
}

/// Both file systems are in memory, and a board keeps an index only on tmpfs.
fn index_gain() {
    for tasks in [200, 2000] {
        let [with_index, without] = ["tmpfs", "ramfs"].map(|file_system| {
            let host = Host::new(OURS);
            succeed(Command::new("mount").args(["-t", file_system, "none"]).arg(host.home()));
            claim(&host.with_team(Size { tasks, ..Size::USUAL }))
        });
        compare(&format!("`task claim` in memory, {tasks} tasks"), with_index, "with no `.index`", without);
    }
}

fn first_task(host: &Host) -> String {
    host.team().run(ListTasks::default()).unwrap().tasks.remove(0).id.to_string()
}

/// The new tasks are removed afterwards, so that the board keeps its size for other rows.
pub fn create(host: &Host) -> Duration {
    let (taken, team) = (median(50, || host.time("task create t extra -d details")), host.team());
    for task in
        team.run(ListTasks::default()).unwrap().tasks.into_iter().filter(|task| task.subject == "extra")
    {
        team.run(DeleteTask { id: task.id, force: false, seen: None }).unwrap();
    }
    taken
}

pub fn get(host: &Host) -> Duration {
    host.median(&format!("task get t {}", first_task(host)))
}

pub fn claim(host: &Host) -> Duration {
    let team = host.team();
    median(100, || {
        let taken = host.time("task claim t");
        team.run(UpdateTask::status(&team.run(ClaimTask).unwrap().unwrap().id, Status::Pending)).unwrap();
        taken
    })
}

pub fn complete(host: &Host) -> Duration {
    let team = host.team();
    let id = team.run(CreateTask::titled("finish")).unwrap().id;
    median(100, || {
        team.run(UpdateTask { force: true, ..UpdateTask::status(&id, Status::InProgress) }).unwrap();
        host.time(&format!("task update t {id} --status completed"))
    })
}
