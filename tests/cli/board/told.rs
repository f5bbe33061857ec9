//! The `NeedsAttention` hook, and the watcher that runs it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use clawteam::transport::durable::Lock;
use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

use crate::sandbox::{Host, PROGRAM, assert_says, eventually, read_json, strings};

const HOOK: &str = r#"printf '%s|%s|%s|%s\n' "$OH_KIND" "$OH_TEXT" "$OH_COMMAND" "$OH_HOST" >> ~/told"#;

impl Host {
    fn add_telling_hook(&self) {
        self.run("hook add -e NeedsAttention -c").arg(HOOK).ok();
    }

    /// Waits until the hook has run `count` times, and gives a line for each time.
    #[track_caller]
    fn told(&self, count: usize) -> Vec<String> {
        let read = || fs::read_to_string(self.root().join("told")).unwrap_or_default();
        eventually(&format!("the hook runs {count} times"), || read().lines().count() >= count);
        read().lines().map(str::to_owned).collect()
    }

    /// Waits until the watcher has saved these kinds of thing as told, and no others.
    #[track_caller]
    fn await_remembered(&self, kinds: &[&str]) {
        let path = self.data("work/t/told.json");
        eventually(&format!("the watcher remembers {kinds:?}"), || {
            path.exists() && {
                let told = read_json(path.clone());
                let keys = told.as_object().unwrap().keys();
                keys.map(|key| key.split(':').next().unwrap()).eq(kinds.iter().copied())
            }
        });
    }

    fn watcher(&self) -> Option<Pid> {
        let lock = self.data("work/t/.watcher.lock");
        if !Lock::is_held(&lock).unwrap() {
            return None;
        }
        Pid::from_raw(fs::read_to_string(lock).ok()?.parse().ok()?)
    }

    /// Its id is written a moment after it has taken its lock.
    #[track_caller]
    fn await_watcher(&self) -> Pid {
        let mut watcher = None;
        eventually("a watcher runs", || {
            watcher = self.watcher();
            watcher.is_some()
        });
        watcher.unwrap()
    }

    /// Kills the watcher along with the shell that would start it again, as a reboot does.
    fn lose_watcher(&self) {
        kill_process_group(getpgid(Some(self.await_watcher())).unwrap(), Signal::KILL).unwrap();
        eventually("the watcher dies", || self.watcher().is_none());
    }

    /// Has `agent` ask the person, and not wait for the reply.
    fn ask_person(&self, agent: &str, question: &str) {
        self.run_as(agent, "inbox ask t human --timeout 0 --").arg(question).output();
    }

    fn shell(&self, line: &str) -> String {
        self.program("sh").arg("-c").arg(line.replacen("clawteam", PROGRAM, 1)).ok()
    }
}

fn kinds(told: &[String]) -> Vec<&str> {
    told.iter().map(|line| line.split('|').next().unwrap()).collect()
}

fn exists(host: &Host, process: Pid) -> bool {
    host.program("ps").arg("-p").arg(process.to_string()).output().status.success()
}

#[test]
fn a_question_needs_the_person_until_its_command_has_replied() {
    let host = Host::new().with_team(&["ann"]);
    host.ask_person("ann", "Which database?");
    host.run_as("ann", "inbox ask t leader 'Not for the person' --timeout 0").output();
    assert_eq!(host.needs(), ["ann asks you"]);

    let question = host.run("inbox receive t --agent human").json()[0].clone();
    let item = host.board()["attention"][0].clone();
    assert_eq!([&item["detail"], &item["requestId"]], [&question["content"], &question["id"]]);

    host.shell(&item["command"].as_str().unwrap().replace("TEXT", "Postgres"));
    assert_eq!(host.receive("ann"), ["Postgres"]);
    assert!(host.needs().is_empty());
}

#[test]
fn each_thing_is_told_once_until_it_has_gone_and_come_back() {
    let host = Host::new();
    host.add_telling_hook();
    let host = host.with_team(&["ann"]);

    host.run_as("ann", "inbox send t human one").ok();
    assert_eq!(host.told(1), ["mail|1 message for you|clawteam inbox receive t --agent human|"]);

    host.run_as("ann", "inbox send t human two").ok();
    host.ask_person("ann", "Which database?");
    assert_says(
        &host.told(2)[1],
        "question|ann asks you: Which database?|clawteam inbox send t ann --reply-to",
    );

    host.receive("human");
    host.await_remembered(&["question"]);
    host.run_as("ann", "inbox send t human three").ok();
    assert_eq!(kinds(&host.told(3)), ["mail", "question", "mail"]);
}

#[test]
fn nothing_is_told_twice_or_missed_across_a_crash_and_a_reboot() {
    let host = Host::new().with_team(&["ann"]);
    host.add_telling_hook();
    host.run_as("ann", "inbox send t human one").ok();
    host.await_remembered(&["mail"]);

    let first = host.await_watcher();
    kill_process(first, Signal::KILL).unwrap();
    eventually("it is started again", || host.watcher().is_some_and(|watcher| watcher != first));
    host.lose_watcher();

    host.ask_person("ann", "Still there?");
    assert_eq!(host.run("team resume t").json()["started"][0], "watcher");
    host.await_remembered(&["mail", "question"]);
    assert_eq!(kinds(&host.told(2)), ["mail", "question"]);
}

#[test]
fn a_persons_command_starts_a_missing_watcher_and_an_agents_does_not() {
    let host = Host::new().with_team(&["ann"]);
    host.add_telling_hook();

    for mark in ["CLAWTEAM_AGENT_NAME", "CLAWTEAM_RUN", "CLAUDECODE"] {
        host.lose_watcher();
        host.run("task list t").env(mark, "ann").ok();
        assert_eq!(host.run("team resume t").json()["started"][0], "watcher");
    }

    host.lose_watcher();
    host.run("task list t").ok();
    host.await_watcher();
}

#[test]
fn the_watcher_lasts_only_as_long_as_the_hook_and_the_team() {
    let host = Host::new().with_team(&[]);
    host.run("hook add -e WorkerCrash -c true").ok();
    assert!(!host.data("work/t").exists());

    for ending in ["hook remove -e NeedsAttention", "team cleanup t --force"] {
        host.add_telling_hook();
        let watcher = host.await_watcher();
        host.run(ending).ok();
        eventually("the watcher ends", || !exists(&host, watcher));
    }
    for area in ["work/t", "teams/t", "tasks/t"] {
        assert!(!host.data(area).exists(), "{area}");
    }
}

#[test]
fn a_stall_is_told_though_no_file_changes() {
    let host = Host::new().with_team(&[]);
    host.run("config set stall_timeout 2").ok();
    host.add_telling_hook();
    host.run("spawn subprocess -t t -n ann --no-workspace --task Work -- sh -c 'sleep 60'").ok();

    let told = host.told(1);
    host.run("agent stop t ann").ok();
    assert_eq!(told, ["stalled|ann has stalled: It has never checked in.|clawteam agent logs t ann|"]);
}

#[test]
fn home_tells_of_another_hosts_things_and_not_again_when_that_host_blinks() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    home.add_telling_hook();
    away.add_telling_hook();
    assert!(away.watcher().is_none());

    away.run("spawn subprocess -t t -n cy --no-workspace -- sh -c 'while [ ! -e ~/go ]; do sleep 0.1; done; exit 3'")
        .ok();
    fs::write(away.root().join("go"), "").unwrap();
    let away_name = strings(&home.run("team hosts t").json(), "name").remove(1);
    assert_eq!(
        home.told(1),
        [format!("crashed|cy exited with status 3|clawteam agent logs t cy|{away_name}")]
    );

    // Each question shows that the watcher has looked since.
    away.run("node stop").ok();
    eventually("the host is away", || home.needs().iter().any(|title| title.ends_with("is away")));
    home.ask_person("leader", "While it is away?");
    home.told(2);
    away.run("team resume t").ok();
    eventually("the host is back", || home.needs().iter().any(|title| title.starts_with("cy")));
    away.ask_person("bea", "Now that it is back?");
    home.told(3);

    home.run("config set attention_delay 0").ok();
    away.run("node stop").ok();
    assert_eq!(kinds(&home.told(4)), ["crashed", "question", "question", "host_away"]);
    home.run("team cleanup t --force").ok();
}

#[test]
fn the_documented_line_sends_an_agents_words_as_they_are() {
    let phone = TcpListener::bind("127.0.0.1:0").unwrap();
    let docs = include_str!("../../../docs/settings.md");
    let line = docs.lines().find(|line| line.starts_with("clawteam hook add -e NeedsAttention")).unwrap();
    let on_loopback = line.replace("https://ntfy.sh", &format!("http://{}", phone.local_addr().unwrap()));
    assert_ne!(on_loopback, line);

    let host = Host::new().with_team(&["ann"]);
    host.shell(&on_loopback);
    let words = r#"@notes.txt $(echo ran) `echo ran` "it's" 100%s \n?"#;
    host.ask_person("ann", words);

    phone.set_nonblocking(true).unwrap();
    let mut connection = None;
    eventually("the phone is called", || {
        connection = phone.accept().ok();
        connection.is_some()
    });
    let (mut stream, _) = connection.unwrap();
    stream.set_nonblocking(false).unwrap();

    let mut request = BufReader::new(&stream);
    let headers: Vec<_> =
        request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")).unwrap();
    let mut body = String::new();
    request.take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
    stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    assert_says(&body, &format!("t: ann asks you: {words}\nclawteam inbox send t ann --reply-to "));
}
