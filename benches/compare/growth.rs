//! The usual team, and 10 and 100 times that.

use std::time::Duration;

use clawteam::message::Draft;

use crate::board;
use crate::report::{heading, ms, time};
use crate::rig::{Host, OURS, Running, Size, memory, output, text};

type Row = (&'static str, fn(&Host) -> Duration);

const ROWS: [Row; 12] = [
    ("`inbox send`", |host| host.median("inbox send t w2 hello")),
    ("`inbox peek --limit 10`", |host| host.median("inbox peek t --limit 10")),
    ("`inbox log`", |host| host.median("inbox log t")),
    ("`task create`", board::create),
    ("`task get`", board::get),
    ("`task claim`", board::claim),
    ("Completing a task", board::complete),
    ("`task list`", |host| host.median("task list t")),
    ("`board show`", |host| host.median("board show t")),
    ("Draining the inbox by `inbox watch`", |host| drain(host, |unread| drop(watch_all(host, unread)))),
    ("The same by `inbox receive`, 10 at a time", |host| drain_in_tens(host, "inbox receive t")),
    ("The same by `next`", |host| drain_in_tens(host, "next t")),
];

fn watch_all(host: &Host, unread: usize) -> Running {
    let mut watcher = host.start("--json inbox watch t");
    (0..unread).for_each(|_| drop(watcher.line()));
    watcher
}

fn drain_in_tens(host: &Host, line: &str) -> Duration {
    drain(host, |unread| (0..unread / 10).for_each(|_| drop(output(host.command(line)))))
}

/// Times `read` on the leader's mail, and then sends as much again.
fn drain(host: &Host, read: impl FnOnce(usize)) -> Duration {
    let (team, inbox) = (host.team(), host.team().inbox(None).unwrap());
    let unread = inbox.count().unwrap();
    let taken = time(|| read(unread));
    // A watcher is killed before its last ack.
    inbox.drain(usize::MAX, |_| Ok(())).unwrap();
    team.send_all("leader", vec![Draft::text(text()); unread]).unwrap();
    taken
}

pub fn run() {
    heading(&["Work", "Usual", "10 times", "100 times"]);
    let hosts = [1, 10, 100].map(|factor| Host::new(OURS).with_team(Size::USUAL.times(factor)));
    for (work, measure) in ROWS {
        println!("| {work} | {} |", hosts.each_ref().map(|host| ms(measure(host))).join(" | "));
    }
    let memories = hosts
        .each_ref()
        .map(|host| memory(watch_all(host, host.team().inbox(None).unwrap().count().unwrap()).child.id()));
    println!("| Memory of that `inbox watch` | {} |", memories.join(" | "));
}
