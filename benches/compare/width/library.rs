//! The main calls of the library. Callers are threads.

use clawteam::message::Draft;
use clawteam::task::{
    ClaimTask, CreateTask, DeleteTask, GetTask, ListTasks, Status, Task, TaskStats, UpdateTask,
};
use clawteam::team::AddMember;
use clawteam::{Result, Team, Watch};

use super::script::{Caller, Interface, Step, ours, table, untimed};
use crate::rig::Host;

/// A call's name, and its argument.
const STEPS: &[Step] = &[
    ours("Team::roster"),
    ours("Team::send {text}"),
    ours("Inbox::claim"),
    untimed("Team::send hello"),
    ours("Team::next"),
    ours("Inbox::peek"),
    ours("Team::log"),
    ours("CreateTask {text}").keeping(""),
    ours("GetTask {it}"),
    ours("DeleteTask {it}"),
    untimed("CreateTask more"),
    ours("AddMember a{n}"),
    ours("ClaimTask a{n}").keeping(""),
    ours("UpdateTask {it}"),
    ours("ListTasks"),
    ours("TaskStats"),
    ours("Team::agents"),
    ours("Team::board"),
];

fn call(team: &Team, name: &str, argument: &str) -> Result<Option<Task>> {
    match name {
        "Team::roster" => drop(team.roster()?),
        "Team::send" => drop(team.send("w2", Draft::text(argument))?),
        "Inbox::claim" => team.inbox(Some("w2"))?.claim(1)?.ack()?,
        "Team::next" => team.acting_as("w2".parse()?).next(&mut Watch::new(None))?.delivery.ack()?,
        "Inbox::peek" => drop(team.inbox(None)?.peek(100)?),
        "Team::log" => drop(team.log(50, None)?),
        "CreateTask" => {
            return team
                .run(CreateTask { description: argument.into(), ..CreateTask::titled("extra") })
                .map(Some);
        }
        "GetTask" => drop(team.run(GetTask { id: argument.into() })?),
        "DeleteTask" => drop(team.run(DeleteTask { id: argument.into(), force: false, seen: None })?),
        "AddMember" => drop(team.run(AddMember::named(argument.parse()?))?),
        "ClaimTask" => return team.acting_as(argument.parse()?).run(ClaimTask),
        "UpdateTask" => drop(team.run(UpdateTask::status(argument, Status::Completed))?),
        "ListTasks" => drop(team.run(ListTasks::default())?),
        "TaskStats" => drop(team.run(TaskStats)?),
        "Team::agents" => drop(team.agents()?),
        "Team::board" => drop(team.board()?),
        _ => panic!("there is no call {name}"),
    }
    Ok(None)
}

struct Library(Host);

impl Interface for Library {
    fn host(&self) -> &Host {
        &self.0
    }

    fn caller(&self) -> Caller<'_> {
        let team = self.0.team();
        Box::new(move |_, line| {
            let (name, argument) = line.split_once(' ').unwrap_or((line, ""));
            serde_json::to_vec(&call(&team, name, argument).unwrap().map(|task| task.id)).unwrap()
        })
    }
}

pub fn run() {
    table("Library", STEPS, |line| format!("`{}`", line.split(' ').next().unwrap()), |host, _| Library(host));
}
