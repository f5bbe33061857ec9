//! `board live` at home, acting on the agents of another host.

use super::Site;
use super::permissions::decision_of;
use super::seat::two_sites;
use crate::sandbox::{assert_says, eventually};
use crate::terminal::Terminal;

/// It would set the terminal's title, if it were printed.
const STEERING: &str = r"\033]2;steered\007";

/// It is started again whenever it is quit.
fn board(site: &Site) -> Terminal<'_> {
    Terminal::running(
        site,
        "cd ~/'my repo'; while $0 board live t --interval 0.2; do echo Again?; read -r _; done",
        100,
    )
}

/// A new board has the first item of "Needs you" selected, however quickly items came and went on the old one.
fn reopen(terminal: &Terminal) {
    terminal.press("C-c");
    terminal.showing("Again?");
    terminal.press("Enter");
}

fn assert_not_steered(terminal: &Terminal) {
    assert_ne!(terminal.tmux("display -p '#{pane_title}'").trim(), "steered");
}

/// Opens the first item of "Needs you", once that holds `title`. The focus must be on the agents, and is again
/// once no item is left.
#[track_caller]
fn open_need(terminal: &Terminal, title: &str) {
    terminal.showing(title);
    terminal.press("BTab Home Enter");
}

#[test]
#[ignore = "needs tmux"]
fn a_permission_request_is_allowed_only_once_it_has_been_shown_whole() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess", "exec sleep 120");
    let terminal = board(&home);
    terminal.showing("bob");

    let hook = away.ask_permission("bob", &format!("make\u{200b}\n{}echo last", "true\n".repeat(100)));
    terminal.showing("Needs you");
    terminal.press("BTab y");
    terminal.showing("Read the whole command first");
    terminal.press("Enter");
    terminal.showing(r"1 │ make\u{200b}");
    terminal.press("End");
    terminal.showing("102 │ echo last");
    terminal.press("y");
    terminal.showing("Page through all of the command");
    assert_eq!(home.open_requests().len(), 1);
    terminal.press("Home Space Space Space y");
    assert_eq!(decision_of(hook)["behavior"], "allow");
    terminal.await_without("Needs you");

    let hook = away.ask_permission("bob", "make install");
    open_need(&terminal, "make install");
    terminal.press("n");
    terminal.enter("Not that");
    assert_says(decision_of(hook)["message"].as_str().unwrap(), "Not that");
    terminal.await_without("Needs you");

    let hook = away.ask_permission("bob", "cargo test --all");
    open_need(&terminal, "cargo test --all");
    terminal.press("A");
    terminal.enter("cargo test");
    assert_eq!(decision_of(hook)["behavior"], "allow");
    assert_eq!(away.run("permission list t").json()["always"][0]["start"], "cargo test");
}

#[test]
#[ignore = "needs tmux"]
fn a_key_for_an_item_that_has_gone_does_not_reach_the_next() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess", "exec sleep 120");
    let first = away.ask_permission("bob", "make one");
    let first_id = away.request_for("make one");
    let second = away.ask_permission("bob", "make two");
    let second_id = away.request_for("make two");
    let terminal = board(&home);
    terminal.showing("make two");

    terminal.press("Enter");
    terminal.showing("1 │ make one");
    away.run("permission deny t").arg(first_id).ok();
    assert_eq!(decision_of(first)["behavior"], "deny");
    terminal.showing("This no longer needs you");
    terminal.press("y q n Enter y");
    terminal.showing("Read the whole command first");

    away.run("permission deny t --reason Untouched").arg(second_id).ok();
    assert_says(decision_of(second)["message"].as_str().unwrap(), "Untouched");
}

#[test]
#[ignore = "needs tmux"]
fn a_question_is_answered_mail_is_cleared_and_a_spent_budget_is_raised() {
    let (home, away) = two_sites("");
    away.start("bob", "subprocess", "exec sleep 120");
    let terminal = board(&home);
    terminal.showing("bob");

    let asking = away.run_as("bob", "inbox ask t human 'Which port?'").start();
    open_need(&terminal, "bob asks you");
    terminal.press("r");
    terminal.enter("Port 81");
    assert_says(&asking.ok(), "Port 81");
    terminal.await_without("Needs you");

    away.run_as("bob", "inbox send t human").arg("Early \x1b]2;steered\x07").ok();
    open_need(&terminal, "1 message for you");
    terminal.showing("│ Early");
    assert_not_steered(&terminal);
    away.run_as("bob", "inbox send t human Late").ok();
    eventually("it is at home", || home.run("inbox peek t --agent human").ok().contains("Late"));
    terminal.press("d");
    terminal.showing("Cleared");
    assert_eq!(home.receive("human"), ["Late"]);
    terminal.await_without("Needs you");

    home.run("cost budget t 1 --tokens 5M").ok();
    away.run_as("bob", "cost report t --input-tokens 10 --cost-cents 150").ok();
    open_need(&terminal, "The budget is spent");
    assert_says(&terminal.showing("TOKENS"), "$1.50");
    terminal.press("r");
    terminal.enter("$5");
    terminal.showing("The budget is $5.00 or 5M tokens.");
}

#[test]
#[ignore = "needs tmux"]
fn a_crashed_agent_is_read_restarted_and_dismissed_and_mail_says_who_cannot_hear_it() {
    let (home, away) = two_sites("--grant");
    let terminal = board(&home);
    terminal.showing("leader");
    away.start(
        "bob",
        "subprocess",
        "echo ran >> ~/runs; echo run $(grep -c . ~/runs) broke; sleep 0.3; exit 3",
    );

    open_need(&terminal, "▲ bob exited with status 3");
    terminal.showing("run 1 broke");
    terminal.press("r y");
    terminal.showing("Restarted bob");
    away.text_with("runs", "ran\nran\n");
    away.await_state("bob", "exited");

    reopen(&terminal);
    terminal.showing("▲ bob exited with status 3");
    terminal.press("d");
    terminal.await_without("Needs you");

    terminal.press("End m hello Enter");
    terminal.showing("bob has exited");
    away.crash();
    terminal.showing("is away");
    terminal.press("m again Enter");
    terminal.showing("so bob gets it when that is back");

    // The board goes on while a call waits for that host.
    terminal.press("Enter q b");
    terminal.showing("To everyone:");
}

#[test]
#[ignore = "needs tmux"]
fn an_agents_screen_is_watched_and_typed_at_and_it_is_stopped_only_on_a_yes() {
    let (home, away) = two_sites("");
    let script = format!(
        r#"trap 'echo interrupted' INT; printf '{STEERING}ready\n'; while :; do read -r line && echo "heard $line"; done"#
    );
    away.start("bob", "tmux", &script);
    let terminal = board(&home);
    terminal.showing("bob");
    terminal.press("End Enter");
    terminal.showing("clawteam team grant");

    let hosts = home.run("team hosts t").json();
    away.run("team grant t").arg(hosts[0]["id"].as_str().unwrap()).ok();
    terminal.press("q Enter");
    assert_says(&terminal.showing("ready"), "Screen of bob");
    assert_not_steered(&terminal);

    terminal.press("i");
    terminal.enter("a line");
    terminal.showing("heard a line");
    terminal.press("t q x y z Enter");
    terminal.showing("heard qxyz");
    terminal.press("C-c");
    terminal.showing("^C");

    terminal.press("C-] x");
    terminal.showing("Stop bob? (y/n)");
    terminal.press("Enter i");
    terminal.enter("still there");
    terminal.showing("heard still there");
    terminal.press("x y");
    terminal.showing("Stopped bob.");
    terminal.showing("Output of bob");
    assert_eq!(away.agent("bob")["alive"], false);
}

/// Ends a site's keeper and lander when it is dropped.
struct Working<'a>(&'a Site);

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.run("team cleanup t --force --discard-queued").output();
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_diff_is_sent_back_with_a_comment_on_a_line_and_then_approved() {
    let (home, away) = two_sites("");
    away.git(&format!("fetch -q '{}' main", home.file("my repo").display()));
    away.git("reset -q --hard FETCH_HEAD");
    let _working = [Working(&away), Working(&home)];
    away.script(
        "bin/writer",
        &format!(
            r#"job=$("$CLAWTEAM_BIN" next t); echo "$job" >> ~/jobs
            printf 'one\n{STEERING}take %s\n' $(grep -c ^Task ~/jobs) > notes; git add -A; git commit -qm Write
            "$CLAWTEAM_BIN" task update t $(echo "$job" | sed -n '1s/^Task \([^ ]*\).*/\1/p') --status completed"#
        ),
    );
    let terminal = board(&home);
    terminal.showing("leader");

    let task = home.task("'Write notes'");
    home.run("task update t --status blocked").arg(&task).ok();
    let check = "test ! -f notes || { echo looking hard; until test -f ~/go; do sleep 0.05; done; }";
    home.in_repo(home.run("work t --agents 0 --review --detach --check").arg(check).args("-- true")).ok();
    away.in_repo(away.run("work t --agents 1 --detach --backend subprocess -- writer")).ok();
    open_need(&terminal, "is set aside");
    terminal.press("r y");

    terminal.showing("being checked");
    terminal.press("C");
    terminal.showing("│ looking hard");
    home.put("go", "");
    terminal.showing("passed");
    terminal.press("q");

    open_need(&terminal, "(Write notes) waits");
    terminal.showing("take 1");
    assert_not_steered(&terminal);
    terminal.press("End c");
    terminal.enter("Too terse");
    terminal.showing("▶ Too terse");
    terminal.press("n");
    terminal.enter("Nearly");
    assert_says(&away.text_with("jobs", "notes:2: Too terse"), "Nearly");

    eventually("it is back in review", || {
        home.in_repo(home.run("task diff t").arg(&task)).ok().contains("take 2")
            && home.run("task list t").ok().contains("in review")
    });
    reopen(&terminal);
    terminal.showing("(Write notes) waits");
    terminal.press("Enter");
    terminal.showing("take 2");
    terminal.press("y y");
    terminal.showing("Approved task");
    eventually("it has landed", || home.status_of(&task) == "completed");
}
