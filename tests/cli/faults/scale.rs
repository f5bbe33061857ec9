//! Many messages, hosts, workers and reconnects.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::lan::Lan;
use super::{Seat, measured, numbered, patiently, sized};
use crate::sandbox::{Call, Host, strings};

fn has_no_mail_queued(host: &Host) -> bool {
    host.run("team hosts t").json().as_array().unwrap().iter().all(|host| host["queued"] == 0)
}

#[test]
#[ignore = "needs root"]
fn no_message_is_lost_repeated_or_reordered_through_kills_and_partitions() {
    let (lan, rounds, batch) = (Lan::team(5), sized(20, 200), sized(20, 100));
    let (seats, start) = (lan.seats::<5>(), Instant::now());
    let output = |seat: Seat| seat.host.root().join("read");
    let _readers = seats.map(|seat| {
        let mut reader = seat.host.run_as(seat.agent, "inbox watch t --json");
        reader.0.stdout(File::create(output(seat)).unwrap());
        reader.start()
    });
    let mut dice = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut sent = BTreeMap::<_, Vec<_>>::new();
    for round in 0..rounds {
        let (texts, cut) = (numbered(&format!("round {round}"), batch), dice.random_range(0..5));
        scope(|scope| {
            for (at, from) in seats.into_iter().enumerate() {
                let (to, texts) = (seats[(at + 1 + round % 4) % 5], &texts);
                sent.entry((from.agent.to_owned(), to.agent)).or_default().extend(texts.clone());
                scope.spawn(move || from.send(to, texts));
            }
            sleep(Duration::from_millis(dice.random_range(0..150)));
            lan.cut(cut);
            let victim = seats[dice.random_range(0..5)].host;
            victim.run("node start").ok();
            sleep(Duration::from_millis(dice.random_range(0..150)));
            victim.crash();
        });
        // Some partitions outlast the sessions that cross them.
        sleep(Duration::from_millis(if round % 10 == 9 { 2500 } else { 0 }));
        lan.heal(cut);
    }
    patiently("every outbox empties", || lan.hosts.iter().all(has_no_mail_queued));
    let mut read = BTreeMap::<_, Vec<_>>::new();
    for seat in seats {
        patiently("the reader catches up", || {
            seat.host.run_as(seat.agent, "inbox peek t").json()["count"] == 0
        });
        for line in fs::read_to_string(output(seat)).unwrap().lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            let [from, text] = ["from", "content"].map(|key| message[key].as_str().unwrap().to_owned());
            read.entry((from, seat.agent)).or_default().push(text);
        }
    }
    let (total, took) = (read.values().map(Vec::len).sum::<usize>(), start.elapsed());
    assert!(read == sent, "{total} read of {}", 5 * rounds * batch);
    measured(format!("{total} messages, 5 hosts, {rounds} kills and {rounds} partitions: {took:.0?}"));
}

#[test]
#[ignore = "needs root"]
fn every_agent_on_many_hosts_hears_every_other() {
    let (hosts, each) = sized((6, 2), (32, 8));
    let (lan, mut agents) = (Lan::team(hosts), Vec::new());
    for seat in (0..hosts).map(|at| lan.seat(at)) {
        agents.push((seat.host, seat.agent.to_owned()));
        for agent in (1..each).map(|number| format!("{}-{number}", seat.agent)) {
            seat.host.run("team add-member t").arg(&agent).ok();
            agents.push((seat.host, agent));
        }
    }
    let last = &agents.last().unwrap().1;
    patiently("all know the roster", || lan.hosts.iter().all(|host| !host.view_of(last).is_null()));
    let start = Instant::now();
    scope(|scope| {
        for some in agents.chunks(each) {
            let speak =
                |(host, agent): &(&Host, String)| host.run_as(agent, "inbox broadcast t").arg(agent).ok();
            scope.spawn(move || some.iter().map(speak).collect::<Vec<_>>());
        }
    });
    patiently("every outbox empties", || lan.hosts.iter().all(has_no_mail_queued));
    let (took, count) = (start.elapsed(), agents.len());
    for (host, agent) in &agents {
        let mut others: Vec<_> =
            agents.iter().map(|other| other.1.clone()).filter(|other| other != agent).collect();
        let mut heard = host.receive(agent);
        others.sort();
        heard.sort();
        assert_eq!(heard, others);
    }
    let peak = lan.hosts.iter().map(|host| host.node_memory("VmHWM")).fold(0.0, f64::max);
    let messages = count * (count - 1);
    measured(format!(
        "{hosts} hosts, {count} agents, {messages} messages: {took:.1?}; largest node {peak:.1} MB"
    ));
}

#[test]
#[ignore = "needs root"]
fn a_long_queue_for_an_absent_host_takes_little_memory() {
    let lan = Lan::team(3);
    let ([leader, ann, bea], texts) = (lan.seats(), numbered("queued", sized(2000, 100_000)));
    lan.cut(1);
    leader.send(ann, &texts);
    leader.talk(bea, 3);
    assert_eq!(leader.host.queued_for(ann.agent), texts.len() as u64);
    let waiting = leader.host.node_memory("VmRSS");
    lan.heal(1);
    let start = Instant::now();
    ann.expect(leader, &texts);
    let (peak, took) = (leader.host.node_memory("VmHWM"), start.elapsed());
    measured(format!(
        "{} queued: {waiting:.1} MB waiting, {peak:.1} MB at most; read in {took:.1?}",
        texts.len()
    ));
    assert!(peak < 50.0);
}

#[test]
#[ignore = "needs root"]
fn descriptors_and_memory_stay_flat_over_many_reconnects() {
    let (lan, count) = (Lan::team(2), sized(40, 500));
    let [leader, ann] = lan.seats();
    let reconnect = |times| {
        for _ in 0..times {
            ann.host.crash();
            ann.host.run("task list t").ok();
        }
        leader.talk(ann, 1);
        let descriptors = (0..5).map(|_| leader.host.node_descriptors()).min().unwrap();
        (descriptors, leader.host.node_memory("VmRSS"))
    };
    let (before, after) = (reconnect(10), reconnect(count));
    measured(format!("descriptors and MB over {count} reconnects: {before:.2?}, then {after:.2?}"));
    // A dial that crossed the last session may still be open, and mDNS remembers up to its limit.
    assert!(after.0 <= before.0 + 6 && after.1 < before.1 + 2.0);
}

#[test]
#[ignore = "needs root"]
fn an_idle_node_is_small() {
    let (lan, idle) = (Lan::team(3), Duration::from_secs(sized(3, 120)));
    let (stat, home) = (lan.hosts[0].node_file("stat"), &lan.hosts[0]);
    let ticks = || -> u64 {
        let stat = fs::read_to_string(&stat).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    let before = ticks();
    sleep(idle);
    // A tick is a hundredth of a second.
    let percent = (ticks() - before) as f64 / idle.as_secs_f64();
    let resident = home.node_memory("VmRSS");
    measured(format!("a node with two peers, idle for {idle:?}: {resident:.1} MB, {percent:.3} % of a core"));
    assert!(resident < 15.0);
}

#[test]
#[ignore = "needs root"]
fn thirty_two_workers_on_three_hosts_do_each_task_once_and_after_its_blockers() {
    let (lan, count) = (Lan::team(3), sized(100, 1000));
    let blockers = |task: usize| [17, 40].into_iter().filter_map(move |back| task.checked_sub(back));
    let name = |task| format!("job {task}");
    let plan = (0..count)
        .map(|at| json!({ "name": name(at), "blocked_by": blockers(at).map(name).collect::<Vec<_>>() }));
    fs::write(lan.hosts[0].root().join("plan.json"), Value::from_iter(plan).to_string()).unwrap();
    lan.hosts[0].run("task import t plan.json").ok();
    let numbers: HashMap<_, _> = (0..count).map(|at| (name(at), at)).collect();
    let (done, retries, start) = (Mutex::new(BTreeSet::new()), AtomicUsize::new(0), Instant::now());
    // A home that is too busy refuses a request, and an agent would try again.
    let insist = |call: &dyn Fn() -> Call| {
        let mut said = Vec::new();
        patiently("home answers", || {
            let output = call().arg("--json").output();
            retries.fetch_add(usize::from(!output.status.success()), Ordering::Relaxed);
            said = output.stdout;
            output.status.success()
        });
        serde_json::from_slice::<Value>(&said).unwrap()
    };
    let work = |host: &Host, agent: &str| {
        patiently("the board is worked off", || {
            while let Value::Object(task) =
                insist(&|| host.run_as(agent, "next t --timeout 1"))["task"].take()
            {
                let at = numbers[task["subject"].as_str().unwrap()];
                let mut done = done.lock().unwrap();
                assert!(blockers(at).all(|blocker| done.contains(&blocker)), "{at} started early");
                assert!(done.insert(at), "{at} was given out twice");
                drop(done);
                insist(&|| {
                    host.run_as(agent, "task update t -s completed").arg(task["id"].as_str().unwrap())
                });
            }
            done.lock().unwrap().len() == count
        });
    };
    let workers: Vec<_> = (0..32).map(|at| (&lan.hosts[at % 3], format!("w{at}"))).collect();
    workers.iter().for_each(|(host, agent)| drop(host.run("team add-member t").arg(agent).ok()));
    scope(|scope| workers.iter().for_each(|(host, agent)| drop(scope.spawn(|| work(host, agent)))));
    assert_eq!(strings(&lan.hosts[1].run("task list t").json(), "status"), vec!["completed"; count]);
    measured(format!(
        "{count} tasks, 32 workers: {:.1?}, with {retries:?} requests repeated",
        start.elapsed()
    ));
}
