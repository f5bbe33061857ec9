//! The record of where an agent left off.

use serde_json::json;

use crate::sandbox::{Host, strings};

#[test]
fn a_session_keeps_what_a_later_save_leaves_out() {
    let host = Host::new().with_team(&["ann", "bob"]);
    host.run_as("ann", "session save t -s one").ok();
    host.run("session save t -a ANN --last-task t1").ok();
    host.run("session save t -a bob -s two").ok();

    let ann = host.run("session show t -a ann").json();
    assert_eq!(json!([ann["sessionId"], ann["lastTaskId"]]), json!(["one", "t1"]));
    assert_eq!(host.run("session clear t -a ann").json()["count"], 1);
    assert_eq!(strings(&host.run("session show t").json(), "agentName"), ["bob"]);
    host.run("session show t -a ann").refused();
}
