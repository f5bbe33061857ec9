//! Requests and answers. Each is tried with `ann` on the leader's host, and on another.

use serde_json::Value;

use crate::sandbox::{Host, assert_says, eventually, strings};

fn on_one_host_and_on_two(scenario: impl Fn(&Host, &Host)) {
    let alone = Host::new().with_team(&["ann"]);
    scenario(&alone, &alone);
    let home = Host::p2p().with_team(&[]);
    scenario(&home, &Host::p2p().joining(&home, "ann"));
}

fn next_message(host: &Host, agent: &str) -> Value {
    host.run_as(agent, "inbox receive t --limit 1 --timeout 30").json()[0].take()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn ask_waits_for_the_reply_to_its_own_question() {
    on_one_host_and_on_two(|home, away| {
        let asking = away.run_as("ann", "--json inbox ask t leader which --timeout 30").start();
        let question = next_message(home, "leader");
        home.run_as("leader", "inbox send t ann unrelated").ok();
        home.run_as("leader", "inbox send t ann this --reply-to").arg(text(&question["id"])).ok();
        assert_eq!(asking.json()["content"], "this");
        assert_eq!(away.receive("ann"), ["unrelated"]);
        assert_says(
            &away.run_as("ann", "inbox ask t leader again --timeout 0").refused(),
            "has yet to answer",
        );
    });
}

#[test]
fn a_plan_travels_whole_and_its_answer_returns_to_its_author() {
    on_one_host_and_on_two(|home, away| {
        std::fs::write(away.root().join("plan.md"), "1. One\n2. Two\n").unwrap();
        let id = away.run("plan submit t ann plan.md").json()["planId"].take();
        assert_eq!(next_message(home, "leader")["plan"], "1. One\n2. Two\n");
        assert_says(&away.run("plan submit t ann paln.md").refused(), "no file paln.md");
        assert_says(
            &away.run_as("ann", "plan approve t").arg(text(&id)).arg("ann").refused(),
            "its own plan",
        );
        assert_says(&home.run("plan approve t 123 ann").refused(), "no plan '123'");
        assert_says(&home.run("plan approve t").arg(text(&id)).arg("leader").refused(), "is from 'ann'");
        home.run("plan reject t").arg(text(&id)).args("ann -f shorter").ok();
        let answer = next_message(away, "ann");
        assert_eq!(
            [&answer["type"], &answer["from"], &answer["feedback"]].map(text),
            ["plan_rejected", "human", "shorter"]
        );
    });
}

#[test]
fn a_shutdown_answer_goes_to_who_asked_and_eats_no_mail() {
    on_one_host_and_on_two(|home, away| {
        home.run("team add-member t bob").ok();
        home.run("inbox send t ann other").ok();
        let id = home.run("lifecycle request-shutdown t bob ann").json()["requestId"].take();
        eventually("both arrive", || away.run_as("ann", "inbox peek t").json()["count"] == 2);
        away.run("lifecycle reject-shutdown t").arg(text(&id)).args("ann -r busy").ok();
        assert_eq!(next_message(home, "bob")["reason"], "busy");
        assert_eq!(away.receive("ann")[0], "other");
        assert!(home.receive("leader").is_empty());
    });
}

#[test]
fn an_applicant_becomes_a_member_on_the_host_that_it_asked_from() {
    on_one_host_and_on_two(|home, away| {
        let applying = away.run("--json team request-join t cy --timeout 30").start();
        let id = next_message(home, "leader")["requestId"].take();
        home.run("team approve-join t").arg(text(&id)).args("--assigned-name cyrus").ok();
        assert_eq!(applying.json()["assignedName"], "cyrus");
        assert_eq!(away.run("team join-status t").arg(text(&id)).json()["status"], "approved");
        assert_says(&home.run("team reject-join t").arg(text(&id)).refused(), "has been answered");
        home.run("inbox send t cyrus welcome").ok();
        assert_eq!(away.collect("cyrus", 1), ["welcome"]);
    });
}

#[test]
fn a_repeated_status_is_sent_once_while_it_is_unread() {
    on_one_host_and_on_two(|home, away| {
        let unread = || strings(&home.run_as("leader", "inbox peek t").json()["messages"], "lastTask");
        for (task, expected) in [("a", &["a"][..]), ("a", &["a"]), ("a", &["a"]), ("b", &["a", "b"])] {
            away.run_as("ann", "lifecycle idle t --last-task").arg(task).ok();
            eventually("the notice arrives", || unread() == expected);
        }
    });
}
