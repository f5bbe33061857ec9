//! Steering an agent on another host, beside doing the same on its own.

use std::time::Duration;

use clawteam::agent::{Look, Typing};
use clawteam::{Name, Team};

use crate::fabric::{join, until_in_inbox};
use crate::report::{compare, comparisons, median, ms, percentile, samples, state, time};
use crate::rig::{Host, OURS, Size};

pub fn run() {
    comparisons();
    let home = Host::new(OURS).with("CLAWTEAM_TRANSPORT", "p2p").with_team(Size::USUAL);
    let away = Host::new(OURS)
        .with("CLAWTEAM_TRANSPORT", "p2p")
        .with("CLAWTEAM_AGENT_NAME", "bea")
        .with_repository(200);
    away.time(&format!("{} --grant", join(&home, "bea")));
    away.time("spawn tmux --team t --agent-name echo -- sh -c 'stty -icanon; exec cat >/dev/null'");

    let remote = key_to_screen(&home.team());
    let local = key_to_screen(&away.team());
    compare(
        "A key until it is on the screen of a watcher on another host",
        percentile(&remote, 50),
        "on its own",
        percentile(&local, 50),
    );
    state("The same, 99th percentile", ms(percentile(&remote, 99)));

    for line in
        ["agent screen t echo", "agent logs t echo", "workspace status t echo", "workspace diff t echo"]
    {
        compare(&format!("`{line}` from another host"), home.median(line), "on its own", away.median(line));
    }
    compare(
        "`permission list`",
        home.median("permission list t"),
        "`agent list`",
        home.median("agent list t"),
    );

    let mail = || median(100, || until_in_inbox(&away, || drop(home.json("inbox send t bea hello"))));
    let when_quiet = mail();
    away.time(
        "spawn subprocess --team t --agent-name flood --no-workspace -- timeout 20 yes 'A line of a flood'",
    );
    let unwatched = mail();
    let mut follower =
        home.command("agent logs t flood -f").stdout(std::process::Stdio::null()).spawn().unwrap();
    let watched = mail();
    compare("Mail to a host whose flood of output is followed", watched, "with nobody following", unwatched);
    compare("", watched, "with no flood", when_quiet);

    away.time("agent stop t flood");
    assert!(follower.wait().unwrap().success());
    away.time("agent stop t echo");
}

/// A watcher is already waiting when the key is pressed, as in `agent attach`.
fn key_to_screen(team: &Team) -> Vec<Duration> {
    let agent: Name = "echo".parse().unwrap();
    samples(300, || {
        let seen = Some(team.agent_screen(&agent, &Look::default()).unwrap().version);
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| team.agent_screen(&agent, &Look { seen, size: None }).unwrap());
            std::thread::sleep(Duration::from_millis(5));
            time(|| {
                team.type_into(&agent, Typing::Keys(b"x".into())).unwrap();
                assert_ne!(Some(watcher.join().unwrap().version), seen);
            })
        })
    })
}
