//! Steering another host's agents, by that host's grant.

use std::io::{BufRead, BufReader};

use clawteam::transport::p2p::NodeHandle;
use serde_json::{Value, json};

use super::Site;
use super::permissions::decision_of;
use crate::sandbox::{Host, assert_says, eventually};

const ECHO: &str = r#"while printf "> "; read -r line; do echo "heard $line"; done"#;

/// Home, and a host that has joined it with these options.
pub fn two_sites(options: &str) -> (Site, Site) {
    let home = Site::on(Host::p2p().with_team(&[]));
    let away = joining(&home, options);
    (home, away)
}

fn joining(home: &Site, options: &str) -> Site {
    let site = Site::on(Host::p2p());
    site.run("team join").arg(home.run("team invite t").json()["code"].as_str().unwrap()).args(options).ok();
    site
}

impl Site {
    fn own_host(&self) -> Value {
        let hosts = self.run("team hosts t").json();
        hosts.as_array().unwrap().iter().find(|host| host["local"] == true).unwrap().clone()
    }

    fn host_id(&self) -> String {
        self.own_host()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn await_screen(&self, agent: &str, wanted: &str) {
        eventually(&format!("{agent} shows {wanted:?}"), || {
            self.run("agent screen t").arg(agent).ok().contains(wanted)
        });
    }
}

#[test]
fn without_a_grant_each_command_is_refused_and_names_the_one_to_run_there() {
    let (home, away) = two_sites("");
    away.start("bob", "subprocess", "exec sleep 120");
    let hook = away.ask_permission("bob", "make");
    let request = home.request_for("make");
    let way = format!("`clawteam team grant t {}`", home.host_id());

    for line in [
        "agent logs t bob",
        "agent logs t bob -f",
        "agent screen t bob",
        "agent type t bob no",
        "agent attach t bob",
        "agent stop t bob",
        "workspace status t bob",
        "workspace diff t bob",
        &format!("permission allow t {request}"),
        &format!("permission allow t {request} --always make"),
        &format!("permission deny t {request}"),
        &format!("work t --host {} --agents 3", away.host_id()),
    ] {
        assert_says(&home.run(line).refused(), &way);
    }
    away.run("permission deny t").arg(&request).ok();
    assert_eq!(decision_of(hook)["behavior"], "deny");
}

#[test]
fn with_one_they_work_as_on_local_agents_and_each_use_is_logged() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess", "echo started; echo new > file; exec sleep 120");
    eventually("it has written", || home.run("workspace diff t bob").ok().contains("+new"));
    assert_eq!(home.run("workspace diff t bob").ok(), away.run("workspace diff t bob").ok());
    assert_eq!(home.run("workspace status t bob").json(), away.run("workspace status t bob").json());
    assert_eq!(home.run("agent logs t BOB").ok(), "started\n");

    let hook = away.ask_permission("bob", "make");
    home.run("permission allow t").arg(home.request_for("make")).env("USER", "pat").ok();
    assert_eq!(decision_of(hook)["behavior"], "allow");
    assert_says(away.settled_requests()[0]["settlement"]["by"].as_str().unwrap(), "pat@");

    home.run("agent stop t bob").ok();
    assert_eq!(away.agent("bob")["state"], "exited");
    let log = away.text("data/grants/t/uses.log");
    for deed in
        ["is given a grant", "reads the diff of bob", "reads the output of", "allows request", "stops bob"]
    {
        assert_says(&log, deed);
    }
}

#[test]
fn a_grant_is_for_one_host_and_no_agent_gives_or_uses_one() {
    let (home, away) = two_sites("");
    let third = joining(&home, "");
    away.start("bob", "subprocess", "echo started; exec sleep 120");
    eventually("each knows of the other", || third.run("team status t").ok().contains("bob"));

    assert_says(
        &away.run("team grant t").arg(third.host_id()).env("CLAUDECODE", "1").refused(),
        "only a person",
    );
    away.run("team grant t").arg(third.host_id()).ok();
    eventually("the third host reads", || third.run("agent logs t bob").output().stdout == b"started\n");
    assert_says(&home.run("agent logs t bob").refused(), "no grant");
    assert_says(&third.run("workspace status t bob").env("CLAWTEAM_RUN", "1").refused(), "spawned agent");

    let hosts = home.run("team hosts t").json();
    let grants: Vec<&Value> = hosts.as_array().unwrap().iter().map(|host| &host["grants"]).collect();
    assert_eq!(grants, [&json!([]), &json!([third.host_id()]), &json!([])]);
}

#[test]
fn a_new_invite_brings_no_grant_back() {
    let (home, away) = two_sites("--grant");
    let third = joining(&home, "");
    for (giver, taker) in [(&home, &away), (&third, &away)] {
        eventually("the grant is given", || {
            giver.run("team grant t").arg(taker.host_id()).output().status.success()
        });
    }

    home.run("team revoke t").arg(away.host_id()).ok();
    eventually("the third host hears", || third.run("team hosts t").json().as_array().unwrap().len() == 2);
    away.run("team join").arg(home.run("team invite t").json()["code"].as_str().unwrap()).ok();

    for site in [&home, &away, &third] {
        eventually("it has no grant", || site.own_host()["grants"] == json!([]));
    }
}

#[test]
fn a_request_that_is_handed_straight_to_the_node_as_from_a_sandbox_uses_no_grant() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess", "exec sleep 120");

    #[derive(serde::Serialize)]
    struct Request {
        name: &'static str,
        arguments: serde_bytes::ByteBuf,
    }
    let arguments = rmp_serde::to_vec_named(&json!({ "deed": "bob", "nonce": "1" })).unwrap().into();
    let request = rmp_serde::to_vec_named(&Request { name: "seat.stop", arguments }).unwrap();
    let node = NodeHandle::new(home.data("node"));
    let answer = node.call("t", away.host_id().parse().unwrap(), request, NodeHandle::PATIENCE).unwrap();

    assert_says(&String::from_utf8_lossy(&answer), "from inside a sandbox");
    assert_eq!(away.agent("bob")["alive"], true);
}

#[test]
fn a_flood_is_followed_whole_while_mail_passes_and_removing_the_grant_ends_that() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess", "echo 0; until test -f ~/go; do sleep 0.05; done; seq 400000; until test -f ~/more; do sleep 0.05; done; echo secret; exec sleep 120");
    let mut follower = home.run("agent logs t bob -f").start();
    let mut lines = BufReader::new(follower.child().stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "0");

    away.put("go", "");
    away.run_as("bob", "inbox send t leader meanwhile").ok();
    assert_eq!(home.collect("leader", 1), ["meanwhile"]);
    assert!(lines.by_ref().take(400_000).eq((1..=400_000).map(|number| number.to_string())));

    away.run("team grant t --remove").arg(home.host_id()).ok();
    away.put("more", "");
    assert_eq!(lines.next(), None);
    assert!(!follower.child().wait().unwrap().success());
}

#[test]
fn a_crashed_agent_is_restarted_as_it_was_or_dismissed() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "subprocess --task Count", "echo \"$*\" | grep -c Count >> ~/runs; sleep 0.3; exit 3");
    let team = home.library().team(&"t".parse().unwrap()).unwrap();
    let bob = "bob".parse().unwrap();
    let is_crash_shown = || home.run("board show t").ok().contains("exited with status 3");
    let has_item = || !team.board().unwrap().attention.iter().all(|item| item.agent.is_none());
    eventually("it has crashed", || is_crash_shown() && has_item());

    team.restart_agent(&bob).unwrap();
    away.text_with("runs", "1\n1\n");
    eventually("it has crashed again", has_item);

    team.dismiss_agent(&bob).unwrap();
    assert!(!has_item());
}

#[test]
fn another_hosts_pool_is_resized_but_not_made() {
    let (home, away) = two_sites("--grant");
    let resize = format!("work t --host {} --agents 5", away.host_id());
    assert_says(&home.run(&resize).refused(), "has no pool");

    away.in_repo(away.run("work t --agents 0 --detach --backend subprocess -- true")).ok();
    home.run(&resize).ok();
    assert_eq!(home.run("team hosts t").json()[1]["pool"]["agents"], 5);
    away.run("team cleanup t --force").ok();
}

#[test]
#[ignore = "needs tmux"]
fn a_screen_is_read_and_typed_at_here_and_from_another_host() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "tmux", ECHO);

    for (site, word) in [(&home, "far"), (&away, "near")] {
        site.run("agent type t bob").arg(format!("{word} $(x) Enter")).ok();
        site.await_screen("bob", &format!("heard {word} $(x) Enter"));
    }
    home.run("agent type t bob --key k --key Enter").ok();
    home.await_screen("bob", "heard k");

    let hook = away.ask_permission("bob", "make");
    let request = home.request_for("make");
    assert_says(&home.run("agent type t bob no").refused(), "would take Enter");
    home.run("permission deny t").arg(request).ok();
    assert_eq!(decision_of(hook)["behavior"], "deny");
    assert_says(&away.run("agent type t bob yes").env("CLAWTEAM_RUN", "1").refused(), "only a person");
}

#[test]
#[ignore = "needs tmux"]
fn attaching_from_another_host_passes_keys_and_fits_the_screen_for_as_long_as_it_lasts() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "tmux", ECHO);
    let columns = || away.run("agent screen t bob").json()["columns"].as_u64().unwrap();
    let own_columns = columns();

    let attach = format!("'{}' agent attach t bob; echo left $?; sleep 60", crate::sandbox::PROGRAM);
    home.tmux("new-session -d -x 60 -y 20").arg(attach).ok();
    let await_shown =
        |wanted: &str| eventually(wanted, || home.tmux("capture-pane -p").ok().contains(wanted));
    await_shown(">");
    home.tmux("send-keys hello Enter").ok();
    await_shown("heard hello");
    assert_eq!(columns(), 60);

    home.tmux("send-keys C-]").ok();
    await_shown("left 0");
    eventually("it has its own size again", || columns() == own_columns);
}

#[test]
#[ignore = "needs tmux"]
fn keys_for_an_attach_that_has_broken_do_not_reach_the_persons_shell() {
    let (home, away) = two_sites("--grant");
    away.start("bob", "tmux", ECHO);
    let attach = format!(
        "'{}' agent attach t bob; read -r line; echo \"got $line.\"; sleep 60",
        crate::sandbox::PROGRAM
    );
    home.tmux("new-session -d").arg(attach).ok();
    let await_shown =
        |wanted: &str| eventually(wanted, || home.tmux("capture-pane -p").ok().contains(wanted));
    await_shown(">");

    away.run("team grant t --remove").arg(home.host_id()).ok();
    home.tmux("send-keys early Enter").ok();
    await_shown("Press Ctrl-] to leave");
    home.tmux("send-keys late Enter C-]").ok();
    await_shown("team grant");
    home.tmux("send-keys mine Enter").ok();
    await_shown("got mine.");
    assert!(!away.run("agent screen t bob").ok().contains("early"));
}
