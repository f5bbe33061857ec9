//! Whole jobs under `clawteam work`, beside plain git and beside the best schedule.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fabric::join;
use crate::report::{compare, comparisons, median};
use crate::rig::{Host, OURS, Size, timed};

/// Takes its task, sleeps for as many seconds as its argument says, adds a file and completes the task.
const AGENT: &str = r#"
task=$("$CLAWTEAM_BIN" next t | sed -n '1s/^Task \([^ ]*\).*/\1/p')
sleep "$1"
echo "$task" > "$task.txt"
exec "$CLAWTEAM_BIN" task update t "$task" --status completed
"#;

pub fn run() {
    comparisons();
    for files in [200, 20_000] {
        let work = format!("A task of a chain that alternates between two hosts, {files} files");
        compare(&work, hand_over(files), "`git pull`, `add`, `commit` and `push`", plain_hand_over(files));
    }
    let work = "60 tasks of 2 s in 5 layers, 12 agents on 3 hosts, a check of 1 s";
    compare(work, layers(), "the best schedule", Duration::from_secs(5 * (2 + 1)));
}

fn hand_over(files: usize) -> Duration {
    const TASKS: u32 = 12;
    let chain = (0..TASKS).map(|at| {
        let before = Vec::from_iter(at.checked_sub(1).map(|before| format!("step {before}")));
        json!({"subject": format!("step {at}"), "blocked_by": before, "needs": [format!("host{}", at % 2)]})
    });
    let job = Job { hosts: 2, agents_each: 1, files, task_seconds: 0, check: "true" };
    job.time(chain.collect()) / TASKS
}

/// Each task waits for two of the layer before its own.
fn layers() -> Duration {
    const WIDTH: usize = 12;
    let subject = |layer: usize, place: usize| format!("step {layer}.{}", place % WIDTH);
    let tasks = (0..5 * WIDTH).map(|at| {
        let (layer, place) = (at / WIDTH, at % WIDTH);
        let before = match layer {
            0 => Vec::new(),
            _ => vec![subject(layer - 1, place), subject(layer - 1, place + 1)],
        };
        json!({"subject": subject(layer, place), "blocked_by": before})
    });
    Job { hosts: 3, agents_each: 4, files: 200, task_seconds: 2, check: "sleep 1" }.time(tasks.collect())
}

struct Job {
    hosts: usize,
    agents_each: usize,
    files: usize,
    task_seconds: u32,
    check: &'static str,
}

impl Job {
    /// From the start of `work` at home until every task has landed. The other hosts' pools wait already.
    fn time(&self, tasks: Vec<Value>) -> Duration {
        let host = || Host::new(OURS).with("CLAWTEAM_TRANSPORT", "p2p");
        let home = host().with_repository(self.files).with_team(Size::EMPTY);
        let mut hosts = vec![home];
        for number in 1..self.hosts {
            let name = format!("guest{number}");
            let guest = host().with("CLAWTEAM_AGENT_NAME", &name).with_clone_of(hosts[0].home());
            guest.time(&join(&hosts[0], &name));
            guest.time(&self.work(number, "--detach"));
            hosts.push(guest);
        }
        fs::write(hosts[0].home().join(".plan.json"), json!({"tasks": tasks}).to_string()).unwrap();
        let taken = hosts[0].time(&self.work(0, &format!("--plan .plan.json --check '{}'", self.check)));
        for host in &hosts {
            host.time("work t --stop");
        }
        taken
    }

    fn work(&self, host: usize, flags: &str) -> String {
        let pool = format!("--agents {} --label host{host} --backend subprocess", self.agents_each);
        let script = shlex::try_quote(AGENT).unwrap();
        format!("work t {pool} {flags} -- sh -c {script} agent {}", self.task_seconds)
    }
}

/// Two clones take turns to add a file, through a bare repository on the same disk.
fn plain_hand_over(files: usize) -> Duration {
    let first = Host::new(OURS).with_repository(files);
    timed(first.other("git", "clone -q --bare . .shared"));
    let shared = first.home().join(".shared");
    let clones = [(); 2].map(|()| Host::new(OURS).with_clone_of(&shared));
    let mut turns = 0..;
    median(20, || {
        let turn = turns.next().unwrap();
        let clone = &clones[turn % 2];
        fs::write(clone.home().join(format!("step{turn}.txt")), turn.to_string()).unwrap();
        let steps = ["pull -q origin main", "add -A", "commit -qm Step", "push -q origin main"];
        steps.into_iter().map(|step| timed(clone.other("git", step))).sum()
    })
}
