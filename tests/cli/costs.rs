//! Cost reports, and the budget.

use serde_json::json;

use crate::sandbox::{Host, assert_says, strings};

#[test]
fn costs_are_summed_across_hosts_and_the_leader_hears_once_of_each_budget_passed() {
    let home = Host::p2p().with_team(&["ann"]);
    let away = Host::p2p().joining(&home, "bea");
    away.run("cost budget t 0.03").ok();
    let report =
        |host: &Host, agent| host.run_as(agent, "cost report t --cost-cents 1 --input-tokens 10").start();

    [report(&home, "ann"), report(&home, "ann"), report(&away, "bea")]
        .into_iter()
        .for_each(|report| drop(report.ok()));
    assert_eq!(home.receive("leader"), [""; 0]);
    report(&away, "bea").ok();
    [report(&home, "ann"), report(&away, "bea")].into_iter().for_each(|report| drop(report.ok()));
    assert_eq!(home.receive("leader"), ["Team t has spent $0.04, past its budget of $0.03."]);

    home.run("cost budget t 0.065").ok();
    report(&home, "ann").ok();
    assert_eq!(home.receive("leader"), ["Team t has spent $0.07, past its budget of $0.065."]);
    let costs = away.run("cost show t -a bea").json();
    assert_eq!(costs["summary"]["byAgent"], json!({ "ann": 4.0, "bea": 3.0 }));
    assert_eq!(
        (strings(&costs["events"], "agentName").len(), &costs["summary"]["totalInputTokens"]),
        (3, &json!(70))
    );
}

#[test]
fn a_cost_that_is_no_amount_is_refused_and_a_damaged_one_is_reported() {
    let host = Host::new().with_team(&[]);
    for line in [
        "report t --cost-cents=-1",
        "report t --cost-cents NaN",
        "report t --input-tokens=-5",
        "budget t inf",
        "budget t 1,5",
    ] {
        host.run("cost").args(line).refused();
    }
    host.run("cost report t --cost-cents 250").ok();
    std::fs::write(host.data("costs/t/cost-x.json"), "{").unwrap();
    let said = host.run("cost show t").refused();
    assert_says(&said, "cost-x.json is damaged");
    assert_says(&said, "Spent: $2.50");
}
