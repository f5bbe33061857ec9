//! Every other command at the usual size; then many callers at once, and a busy disk.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::report::{compare, comparisons, heading, median, ms, state, time};
use crate::rig::{Host, OURS, Size, peer, timed};

/// `{n}` is a new number each time. A second command follows, untimed, to undo the first.
const SHARED: &[(&str, &str)] = &[
    ("team discover", ""),
    ("team spawn-team u{n}", "team cleanup u{n} --force"),
    ("inbox broadcast t hello", ""),
    ("inbox peek t", ""),
    ("inbox log t", ""),
    ("task stats t", ""),
    ("plan submit t w1 'a plan'", ""),
    ("lifecycle idle t --last-task {n}", ""),
    ("lifecycle request-shutdown t leader w1", ""),
    ("identity show", ""),
    ("config show", ""),
    ("config set timezone UTC", ""),
    ("profile set fast --agent claude --model m", ""),
    ("profile list", ""),
    ("template list", ""),
    ("template show software-dev", ""),
    ("cost report t --input-tokens 9 --cost-cents 1", ""),
    ("cost show t", ""),
    ("cost budget t {n}00", ""),
    ("session save t -s {n}", ""),
    ("session show t", ""),
    ("board overview", ""),
    ("board show t", ""),
    ("team snapshot t -t s{n}", ""),
    ("team snapshots t", ""),
];
const OURS_ALONE: [&str; 9] = [
    "config health",
    "task graph t",
    "agent list t",
    "team hosts t",
    "inbox dead-letters t",
    "hook list",
    "node status",
    "team prune t --older-than 30d",
    "--help",
];
const CALLERS: usize = 32;
const CALLS_EACH: usize = 20;

pub fn run() {
    comparisons();
    let hosts = Host::pair(Size::USUAL);
    for (line, undo) in SHARED {
        // Equally often, since some of them add to the team.
        let [ours, python] = hosts.each_ref().map(|host| {
            let mut times: Vec<_> = (1..=7).map(|number| once(host, line, undo, number)).collect();
            times.sort();
            times[3]
        });
        compare(&name(line), ours, "Python", python);
    }
    OURS_ALONE.into_iter().for_each(|line| state(&name(line), ms(hosts[0].median(line))));
    crowded();
}

fn once(host: &Host, line: &str, undo: &str, number: usize) -> Duration {
    let [line, undo] = [line, undo].map(|line| line.replace("{n}", &number.to_string()));
    let taken = host.time(&line);
    if !undo.is_empty() {
        host.time(&undo);
    }
    taken
}

fn name(line: &str) -> String {
    format!("`{}`", line.split(' ').take(2).collect::<Vec<_>>().join(" "))
}

fn crowded() {
    heading(&["Time a call", "1 caller", "32 callers, in all", "1 caller, while a build writes"]);
    let host = Host::new(OURS).with_team(Size::USUAL);
    let floor = || timed(host.other(peer("floor"), ". hello"));
    let lines = [
        "inbox send t w2 hello",
        "inbox receive t --agent w2 --limit 1",
        "task claim t",
        "task list t",
        "task create t extra",
    ];
    let commands =
        lines.map(|line| (name(line), Box::new(|| host.time(line)) as Box<dyn Fn() -> Duration + Sync>));
    for (name, call) in [("The floor".to_owned(), Box::new(floor) as Box<_>)].into_iter().chain(commands) {
        let alone = median(100, &call);
        let together = time(|| {
            thread::scope(|scope| {
                (0..CALLERS).for_each(|_| drop(scope.spawn(|| (0..CALLS_EACH).map(|_| call()).max())))
            });
        });
        let busy = while_a_build_writes(&host, || median(100, &call));
        println!(
            "| {name} | {} | {} | {} |",
            ms(alone),
            ms(together / (CALLERS * CALLS_EACH) as u32),
            ms(busy)
        );
    }
}

/// Writes and replaces large files without syncing, as a compiler does; at most 20 GiB.
fn while_a_build_writes(host: &Host, measure: impl FnOnce() -> Duration) -> Duration {
    let (done, object) = (AtomicBool::new(false), vec![7; 4 << 20]);
    thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..5000).take_while(|_| !done.load(Ordering::Relaxed)) {
                File::create(host.home().join(format!("object{}", round % 64)))
                    .unwrap()
                    .write_all(&object)
                    .unwrap();
            }
        });
        thread::sleep(Duration::from_millis(300));
        let taken = measure();
        done.store(true, Ordering::Relaxed);
        taken
    })
}
