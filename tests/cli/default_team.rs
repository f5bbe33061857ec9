//! Leaving TEAM out of a command line.

use crate::sandbox::{Host, assert_says, strings};

/// Has the teams `t`, which is the default, and `shop`.
fn host() -> Host {
    let host = Host::new().with_team(&["ann"]);
    host.run("team spawn-team shop").ok();
    host.run("config set default_team t").ok();
    host
}

#[test]
fn the_default_team_stands_in_wherever_the_team_is_missing() {
    let host = host();
    let task = host.run("task create --priority high 'Fix the build'").json();
    let id = task["id"].as_str().unwrap();

    assert_eq!(host.run("task get").arg(id).json(), host.run("task get t").arg(id).json());
    assert_eq!(strings(&host.run("task list").json(), "id"), [id]);
    assert_says(&host.run("--transport file task --json list --owner ''").ok(), "[");
    assert_says(&host.run("team status").ok(), "ann");
    host.run("cost budget 25").ok();
    assert!(!host.run("work --detach -- no-such-program").refused().contains("<TEAM>"));
    host.run("lifecycle check-zombies").ok();
    host.run("lifecycle request-shutdown leader ann").ok();
    assert!(strings(&host.run("task list shop").json(), "id").is_empty());
}

#[test]
fn a_line_that_starts_with_a_member_is_for_the_default_team() {
    let host = host();
    host.run("inbox send ann one").ok();
    host.run("inbox send ann 'and two'").ok();
    host.run("inbox send ann").stdin("three").ok();
    assert_eq!(host.receive("ann"), ["one", "and two", "three"]);
    assert_says(&host.run("workspace sync ann").refused(), "'ann' has no worktree");
}

#[test]
fn a_word_that_may_be_meant_as_a_team_is_never_taken_for_anything_else() {
    let host = host();
    host.run("team add-member t shop").ok();
    let before = host.files();

    for (line, complaint) in [
        ("task create shop", "<SUBJECT>"),
        ("task create shpo", "<SUBJECT>"),
        ("task get SHOP", "<TASK_ID>"),
        ("team add-member shpo", "<MEMBER_NAME>"),
        ("inbox broadcast shpo", "shpo"),
        ("inbox send shpo ann", "shpo"),
        ("inbox send shop ann", "ann"),
        ("plan submit shpo", "shpo"),
        ("lifecycle request-shutdown shpo ann", "<TO_AGENT>"),
        ("team cleanup --force", "<TEAM>"),
    ] {
        assert_says(&host.run(line).stdin("text").refused(), complaint);
    }
    assert_eq!(host.files(), before);
}

#[test]
fn with_no_default_the_team_is_still_asked_for() {
    let host = Host::new().with_team(&["ann"]);
    assert_says(&host.run("task list").refused(), "<TEAM>");
    host.run("inbox send ann hello").refused();
}
