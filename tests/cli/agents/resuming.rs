//! `team resume`, after a machine has gone down.

use serde_json::json;

use super::Site;
use crate::sandbox::{Host, assert_says};

#[test]
fn resuming_starts_the_node_of_a_team_that_spans_hosts_once() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    away.run("node stop").ok();

    assert_eq!(away.run("team resume t").json()["started"], json!(["node"]));
    assert_eq!(away.run("node status").json()["running"], true);
    assert_says(&away.run("team resume t").ok(), "nothing to resume");
}

#[test]
fn a_spawned_agent_may_not_resume_a_team() {
    let site = Site::new();
    assert_says(&site.run("team resume t").env("CLAWTEAM_RUN", "1").refused(), "may not resume a team");
}
