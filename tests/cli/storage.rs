//! Data dirs as released versions wrote them. The keys in them are used nowhere else.

use serde_json::json;

use crate::sandbox::{Host, strings};

fn restored(name: &str) -> Host {
    let host = Host::p2p();
    host.program("cp")
        .arg("-R")
        .arg(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR")))
        .arg(host.data(""))
        .ok();
    host
}

#[test]
fn format_1_opens_whole() {
    let (home, away) = (restored("format-1/home"), restored("format-1/away"));
    let node = home.run("node start").json();
    let hints = json!({ node["id"].as_str().unwrap(): node["addresses"] });
    std::fs::write(away.data("node/addresses.json"), hints.to_string()).unwrap();

    assert_eq!(away.collect("bea", 1), ["still queued"]);
    assert_eq!(home.receive("leader"), ["from afar"]);
    assert_eq!(strings(&home.run("inbox log t").json()["messages"], "from"), ["bea", "leader"]);
    let tasks = away.run("task list t").json();
    assert_eq!(
        [strings(&tasks, "status"), strings(&tasks, "lockedBy")],
        [["in_progress", "blocked"], ["leader", ""]]
    );
    assert_eq!(away.run("cost show t").json()["summary"]["totalCostCents"], 5.0);
    assert_eq!(home.run("session show t --agent leader").json()["sessionId"], "one");
    home.run("team restore t 20270102T121751-kept --force").ok();
    assert_eq!(home.receive("leader"), ["from afar"]);
}
