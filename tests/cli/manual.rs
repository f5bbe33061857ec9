//! The README and the command reference, held to the program.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{Host, PROGRAM, assert_says};

const README: &str = include_str!("../../README.md");

/// The lines of the first shell block under a heading.
fn commands_under(heading: &str) -> std::str::Lines<'static> {
    let section = README.split_once(&format!("\n## {heading}\n")).unwrap().1;
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0.lines()
}

/// Runs a line in a shell whose `PATH` starts with this build and the host's own folder.
fn shell(host: &Host, line: &str) -> String {
    let path = format!(
        "{}:{}:{}",
        Path::new(PROGRAM).parent().unwrap().display(),
        host.root().display(),
        std::env::var("PATH").unwrap()
    );
    host.program("sh").env("PATH", path).args("-ec").arg(line).ok()
}

#[test]
fn the_readmes_two_hosts_exchange_mail() {
    let (mut hosts, mut at, mut said, mut code) =
        ([Host::new(), Host::new()], 0, String::new(), String::new());
    for line in commands_under("Mail between hosts") {
        if let Some(host) = line.strip_prefix("# on host ") {
            at = usize::from(host.starts_with('B'));
        } else if let Some((name, value)) =
            line.strip_prefix("export ").and_then(|variable| variable.split_once('='))
        {
            hosts[at].variables.insert(name.into(), value.into());
        } else {
            said = shell(&hosts[at], &line.replace("CODE", &code));
            code.extend(said.split(' ').find(|word| word.starts_with("ct1-")));
        }
    }
    assert_says(&said, "start on auth");
}

#[test]
#[ignore = "needs tmux"]
fn the_readmes_team_merges_its_work() {
    const AGENT: &str = r#"#!/bin/sh
        while :; do
            task=$(clawteam next shop --timeout 5 | sed -n 's/^Task \([0-9a-f]*\) .*/\1/p')
            [ -n "$task" ] || continue
            echo done > "$task.txt" && git add -A && git commit -qm "Do $task"
            clawteam task update shop "$task" --status completed
        done"#;
    let mut host = Host::new();
    host.variables.insert("CLAWTEAM_SPAWN_READY_TIMEOUT".into(), "0.2".into());
    let stand_in = host.root().join("claude");
    std::fs::write(&stand_in, AGENT).unwrap();
    std::fs::set_permissions(&stand_in, std::fs::Permissions::from_mode(0o755)).unwrap();
    shell(&host, "git config --global user.name Test; git config --global user.email test@example.com");
    shell(&host, "git init -qb main repo; git -C repo commit -qm Start --allow-empty");
    // Whatever fails, no agent is left running.
    let script = format!(
        "trap 'tmux kill-server || :' EXIT; cd repo\n{}",
        commands_under("A team that you tend").collect::<Vec<_>>().join("\n")
    );
    shell(&host, &script);
    assert_eq!(shell(&host, "git -C repo ls-tree --name-only main").lines().count(), 2);
}

#[test]
fn the_command_reference_is_current_and_every_command_has_an_example() {
    let reference = Host::new().run("manual").ok();
    assert!(
        reference == include_str!("../../docs/commands.md"),
        "run `cargo run -q -- manual > docs/commands.md`"
    );
    for section in reference.split("\n## ").skip(1) {
        assert!(section.contains("\nExample"), "{section}");
    }
}

#[test]
fn completions_and_manual_pages_reach_the_innermost_options() {
    let host = Host::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_says(&host.run("completions").arg(shell).ok(), "each-line");
    }
    host.run("manual --out man").ok();
    assert_says(
        &std::fs::read_to_string(host.root().join("man/clawteam-inbox-send.1")).unwrap(),
        "each\\-line",
    );
}
