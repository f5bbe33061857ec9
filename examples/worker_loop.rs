//! Two workers work off a plan, each asleep in `next` until there is something for it to do.

use std::thread;
use std::time::Duration;

use clawteam::next::Job;
use clawteam::task::{ImportTasks, Status, UpdateTask, WaitOutcome};
use clawteam::team::{AddMember, NewTeam};
use clawteam::{Clawteam, Environment, Result, Team, Watch};

const PLAN: &str = r#"[
    {"name": "schema"},
    {"name": "routes", "blocked_by": ["schema"]},
    {"name": "client", "blocked_by": ["schema"]},
    {"name": "docs", "blocked_by": ["routes", "client"]}
]"#;

fn work(team: &Team) -> Result<()> {
    loop {
        let next = team.next(&mut Watch::new(None))?;
        match &next.job {
            Job::Task { task, .. } => {
                println!("{} does {}", next.agent, task.subject);
                team.run(UpdateTask::status(&task.id, Status::Completed))?;
            }
            Job::Mail { messages } => messages.iter().for_each(|message| println!("{}", message.text())),
            Job::Shutdown { request_id, .. } => {
                team.answer_shutdown(request_id, next.agent.clone(), true, "")?;
                return next.delivery.ack();
            }
            Job::Timeout { .. } => {}
        }
        next.delivery.ack()?;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let team = Clawteam::open(Environment::at(home.path()))?.create_team(NewTeam::named("api".parse()?))?;
    let mut workers = Vec::new();
    for name in ["ann", "bob"] {
        let worker = team.acting_as(team.run(AddMember::named(name.parse()?))?.name);
        workers.push((name, thread::spawn(move || work(&worker))));
    }

    team.run(ImportTasks::parse("plan.json".as_ref(), PLAN.as_bytes())?)?;
    let result = team.wait_for_tasks(None, &mut Watch::new(Some(Duration::from_secs(30))), |_| Ok(()))?;
    assert_eq!((result.status, result.counts.completed), (WaitOutcome::Completed, 4));

    for (name, worker) in workers {
        team.request_shutdown("leader".parse()?, name, "all done")?;
        worker.join().expect("a worker does not panic")?;
    }
    Ok(())
}
