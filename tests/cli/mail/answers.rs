//! A request has one answer, and the person has one name.

use std::{fs, thread};

use serde_json::Value;

use crate::sandbox::{Host, assert_says, eventually, strings};

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Home with the leader, a host with bea, and one with cy, once each knows of the others.
fn three_hosts() -> [Host; 3] {
    let home = Host::p2p().with_team(&[]);
    let bea = Host::p2p().joining(&home, "bea");
    let cy = Host::p2p().joining(&home, "cy");
    eventually("bea knows of cy", || bea.run("team status t").ok().contains("cy"));
    [home, bea, cy]
}

fn submit_plan(host: &Host, author: &str) -> String {
    text_of(&host.run(&format!("plan submit t {author} 'Drop the table'")).json()["planId"]).to_owned()
}

#[test]
fn of_answers_from_several_hosts_at_once_exactly_one_stands() {
    let hosts = three_hosts();
    let [home, bea, _] = &hosts;
    for _ in 0..5 {
        let plan = submit_plan(bea, "bea");
        home.collect("leader", 1);

        let answers = hosts.iter().flat_map(|host| ["approve", "reject"].map(|verb| (host, verb)));
        let answer = |host: &Host, verb: &str| host.run(&format!("plan {verb} t {plan} bea")).output();
        let outcomes: Vec<_> = thread::scope(|scope| {
            let calls: Vec<_> =
                answers.map(|(host, verb)| scope.spawn(move || (verb, answer(host, verb)))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        });

        let (won, lost): (Vec<_>, Vec<_>) = outcomes.iter().partition(|(_, output)| output.status.success());
        assert_eq!(won.len(), 1);
        for (_, output) in lost {
            assert_says(&String::from_utf8_lossy(&output.stderr), "has been answered: 'human'");
        }
        let heard = bea.run_as("bea", "inbox receive t --timeout 30").json();
        assert_eq!(heard.as_array().unwrap().len(), 1);
        assert!(text_of(&heard[0]["type"]).starts_with(&format!("plan_{}", won[0].0)));
    }
}

#[test]
fn a_join_and_a_shutdown_are_answered_once_too() {
    let [home, bea, cy] = three_hosts();
    let join = bea.run("team request-join t dan --timeout 0").json()["requestId"].take();
    home.collect("leader", 1);
    cy.run("team approve-join t").arg(text_of(&join)).ok();
    assert_says(&home.run("team reject-join t").arg(text_of(&join)).refused(), "has been answered");
    eventually("dan lives on bea's host", || bea.run_as("dan", "inbox peek t").output().status.success());

    let request = home.run("lifecycle request-shutdown t leader bea").json()["requestId"].take();
    bea.collect("bea", 1);
    bea.run(&format!("lifecycle reject-shutdown t {} bea", text_of(&request))).ok();
    let second = bea.run(&format!("lifecycle approve-shutdown t {} bea", text_of(&request)));
    assert_says(&second.refused(), "'bea' rejected it");
}

#[test]
fn an_answer_that_a_crash_kept_from_its_inbox_is_delivered_by_the_next_try() {
    let host = Host::new().with_team(&["ann"]);
    let plan = submit_plan(&host, "ann");
    host.run(&format!("plan reject t {plan} ann")).ok();
    // As a kill between the history and the inbox leaves it.
    host.receive("ann");
    let lock = fs::read_dir(host.data("teams/t/answers")).unwrap().next().unwrap().unwrap().path();
    fs::rename(lock.with_extension("json"), lock.with_extension("sending")).unwrap();

    for _ in 0..2 {
        assert_says(&host.run(&format!("plan approve t {plan} ann")).refused(), "rejected it");
    }
    assert_eq!(strings(&host.run_as("ann", "inbox receive t").json(), "type"), ["plan_rejected"]);
}

#[test]
fn a_prune_keeps_what_may_yet_be_answered_and_the_answers_to_what_it_keeps() {
    let host = Host::new().with_team(&["ann"]);
    host.run_as("leader", "inbox ask t ann why --timeout 0").output();
    host.run_as("leader", "inbox send t ann done").ok();
    let question = host.run_as("ann", "inbox receive t").json()[0]["id"].take();
    let unread = host.run_as("leader", "inbox send t ann unread").json()["id"].take();
    let plan = submit_plan(&host, "ann");
    host.run(&format!("plan reject t {plan} ann")).ok();

    host.run("team prune t --older-than 0s").ok();

    assert!(!host.run("inbox log t").ok().contains("done"));
    for id in [question, unread] {
        host.run_as("ann", "inbox send t leader because --reply-to").arg(text_of(&id)).ok();
    }
    assert_says(&host.run(&format!("plan approve t {plan} ann")).refused(), "has been answered");
}

#[test]
fn an_answer_stands_after_it_was_pruned_and_its_request_restored() {
    let host = Host::new().with_team(&["ann"]);
    let plan = submit_plan(&host, "ann");
    let snapshot = host.run("team snapshot t").json()["id"].take();
    host.run(&format!("plan reject t {plan} ann")).ok();
    host.receive("ann");
    host.receive("leader");
    host.run("team prune t --older-than 0s").ok();
    host.run("team restore t --force").arg(text_of(&snapshot)).ok();

    assert_says(&host.run(&format!("plan approve t {plan} ann")).refused(), "rejected it");
}

#[test]
fn a_request_from_another_host_does_not_look_open_after_a_prune() {
    let home = Host::p2p().with_team(&[]);
    let bea = Host::p2p().joining(&home, "bea");
    let plan = submit_plan(&bea, "bea");
    home.collect("leader", 1);
    home.run(&format!("plan approve t {plan} bea")).ok();
    home.run("team prune t --older-than 0s").ok();

    assert_eq!(home.run("board show t").json()["requests"], Value::Array(Vec::new()));
    assert_says(&bea.run(&format!("plan reject t {plan} bea")).refused(), "approved it");
}

#[test]
fn an_unread_answer_keeps_its_request_through_a_prune() {
    let host = Host::new().with_team(&[]);
    let join = host.run("team request-join t dan --no-wait").json()["requestId"].take();
    host.run("team approve-join t").arg(text_of(&join)).ok();
    host.receive("leader");
    host.run("team prune t --older-than 0s").ok();

    assert_eq!(host.run("team join-status t").arg(text_of(&join)).json()["status"], "approved");
}

#[test]
fn plain_mail_cannot_carry_a_verdict() {
    let host = Host::new().with_team(&["ann"]);
    let plan = submit_plan(&host, "ann");
    let request = host.run_as("leader", "inbox receive t").json()[0]["id"].take();

    let forged = host.run_as("ann", "inbox send t ann yes --type plan_approved --reply-to");
    assert_says(&forged.arg(text_of(&request)).refused(), "is not answered by mail");
    host.run(&format!("plan reject t {plan} ann")).ok();
}

#[test]
fn the_person_is_human_and_has_an_inbox_but_no_rights() {
    let host = Host::new().with_team(&["ann"]);
    assert_eq!(host.run("inbox send t ann hello").json()["from"], "human");
    host.run_as("ann", "inbox send t Human fine").ok();

    assert_says(&host.run("inbox receive t").refused(), "it is not clear whose mail");
    assert_says(&host.run("board show t").ok(), "1 message for you");
    assert_eq!(strings(&host.run("inbox receive t --agent human").json(), "content"), ["fine"]);

    for join in
        ["team add-member t human", "team spawn-team u -n HUMAN", "spawn subprocess -t t -n human -- true"]
    {
        assert_says(&host.run(join).refused(), "is the person's");
    }
    host.task("Job");
    assert_says(&host.run_as("human", "task claim t").refused(), "no member 'human'");
}

#[test]
fn the_person_is_asked_and_answers_on_any_host() {
    let [home, bea, cy] = three_hosts();
    for (asker, name) in [(&bea, "bea"), (&home, "leader"), (&cy, "cy")] {
        let reading = cy.run("inbox receive t --agent human --timeout 30 --json").start();
        let asking = asker.run_as(name, "inbox ask t human 'Which one?' --timeout 30").start();
        let question = reading.json()[0].take();
        assert_eq!(question["content"], "Which one?");

        let reply =
            cy.run(&format!("inbox send t {name} 'The first' --reply-to {}", text_of(&question["id"])));
        assert_eq!(reply.json()["from"], "human");
        assert_says(&asking.ok(), "The first");
    }
    assert!(home.receive("human").is_empty());
}

#[test]
fn the_person_asks_and_is_answered_while_home_is_away() {
    let [home, bea, cy] = three_hosts();
    home.run("node stop").ok();

    let asking = bea.run("inbox ask t cy 'How is it going?' --timeout 30").start();
    let question = cy.run_as("cy", "inbox receive t --timeout 30").json()[0].take();
    assert_eq!(question["from"], "human");
    cy.run_as("cy", "inbox send t human Fine --reply-to").arg(text_of(&question["id"])).ok();
    assert_says(&asking.ok(), "Fine");
}
