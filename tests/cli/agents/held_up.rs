//! How an agent that waits for a permission is shown, and told of.

use serde_json::{Value, json};

use super::Site;
use super::permissions::decision_of;
use crate::sandbox::{Host, assert_says, strings};

fn attention(site: &Site) -> Value {
    site.run("board show t").json()["attention"].take()
}

#[test]
fn home_is_told_of_a_request_on_another_host_with_the_command_that_allows_it_there() {
    let home = Site::on(Host::p2p().with_team(&[]));
    let away = Site::on(Host::p2p().joining(&home, "bea"));
    away.start("ann", "subprocess --no-workspace", "exec sleep 120");
    let asking = away.ask_permission("ann", "make\nmake install");
    let id = away.request_for("make\nmake install");

    let items = attention(&home);
    assert_eq!(strings(&items, "kind"), ["permission"]);
    assert_eq!([&items[0]["detail"], &items[0]["requestId"]], ["make\nmake install", &id]);
    assert_says(&home.run("board show t").ok(), "│ make\n    │ make install\n");

    let hook = r#"printf '%s\n' "$OH_TEXT" "$OH_HOST" "$OH_COMMAND" > ~/told"#;
    home.run("hook add -e NeedsAttention -c").arg(hook).ok();
    let host = away.agent("ann")["host"].as_str().unwrap().to_owned();
    let allow = format!("permission allow t {id}");
    assert_eq!(
        home.text_with("told", &allow),
        format!("ann asks to use Bash ({id}): make ⏎ make install\n{host}\nclawteam {allow}\n")
    );

    away.run(&allow).ok();
    assert_eq!(decision_of(asking)["behavior"], "allow");
    assert_eq!(attention(&home), json!([]));
    // The watcher would start the node again.
    home.run("team cleanup t --force").ok();
}
