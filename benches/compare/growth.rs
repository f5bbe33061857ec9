//! The usual team, and 10 and 100 times that.

use std::time::Duration;

use crate::board;
use crate::report::{heading, ms, time};
use crate::rig::{Host, OURS, Size};

type Row = (&'static str, fn(&Host) -> Duration);

const ROWS: [Row; 10] = [
    ("`inbox send`", |host| host.median("inbox send t w2 hello")),
    ("`inbox peek --limit 10`", |host| host.median("inbox peek t --limit 10")),
    ("`inbox log`", |host| host.median("inbox log t")),
    ("`task create`", board::create),
    ("`task get`", board::get),
    ("`task claim`", board::claim),
    ("Completing a task", board::complete),
    ("`task list`", |host| host.median("task list t")),
    ("`board show`", |host| host.median("board show t")),
    ("Draining the inbox by `inbox watch`", |host| {
        let unread = host.team().inbox(None).unwrap().count().unwrap();
        time(|| {
            let mut watcher = host.start("--json inbox watch t");
            (0..unread).for_each(|_| drop(watcher.line()));
        })
    }),
];

pub fn run() {
    heading(&["Work", "Usual", "10 times", "100 times"]);
    let hosts = [1, 10, 100].map(|factor| Host::new(OURS).with_team(Size::USUAL.times(factor)));
    for (work, measure) in ROWS {
        println!("| {work} | {} |", hosts.each_ref().map(|host| ms(measure(host))).join(" | "));
    }
}
