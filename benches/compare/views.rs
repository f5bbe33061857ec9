//! The boards of a large team.

use std::io::{BufRead, Read};
use std::time::Duration;

use clawteam::message::Draft;
use clawteam::task::CreateTask;

use crate::report::{comparisons, median, ms, state, time};
use crate::rig::{Host, OURS, Size, processor_use, text};
use crate::server::Server;

pub fn run() {
    comparisons();
    let host = Host::new(OURS).with_team(Size { tasks: 2000, history: 100_000, ..Size::USUAL });
    state("`board show`, 2,000 tasks and 100,000 messages, the first time", ms(host.time("board show t")));
    let team = host.team();
    let after_a_send = || {
        team.send("w2", Draft::text(text())).unwrap();
        host.time("board show t")
    };
    state("The same, after each new message", ms(median(20, after_a_send)));

    let server = Server::of(&host);
    let whole = || time(|| drop(server.request("GET /api/team/t").read_to_end(&mut Vec::new())));
    state("The same, by `GET /api/team/t`", ms(median(50, whole)));
    let (mut events, mut marks) = (server.request("GET /api/events/t").lines().map(Result::unwrap), 0..);
    let mut until_shown = |change: &dyn Fn(String)| {
        median(20, || {
            std::thread::sleep(Duration::from_millis(200));
            let mark = format!("mark-{}.", marks.next().unwrap());
            time(|| {
                change(mark.clone());
                events.find(|line| line.contains(&mark)).unwrap();
            })
        })
    };
    state(
        "A new task until the page is sent it",
        ms(until_shown(&|mark| drop(team.run(CreateTask::titled(mark)).unwrap()))),
    );
    state(
        "A new message until the page is sent it",
        ms(until_shown(&|mark| drop(team.send("w2", Draft::text(mark)).unwrap()))),
    );
    state("An open, idle board", processor_use(server.process.child.id(), Duration::from_secs(20)));
}
