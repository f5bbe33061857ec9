//! A team on two hosts, each with its own node on loopback.

use super::Transcript;
use crate::sandbox::Host;
use crate::worktrees::Project;

/// Hides this machine's name, and the widths of the columns that it would stretch.
fn without_host_names(mut transcript: Transcript, home: &Host) -> Transcript {
    let hosts = home.run("team hosts t").json();
    let machine = hosts[0]["name"].as_str().unwrap();

    let mut text = String::new();
    for line in transcript.text.lines() {
        let indent = &line[..line.len() - line.trim_start().len()];
        let cells: Vec<_> = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
        text += &format!("{indent}{}\n", cells.join("  "));
    }
    transcript.text = super::redaction::replace_word(&text, machine, "[machine]");
    transcript
}

/// Plays a script whose parts begin with `# At home` or `# Away`, each on that host.
#[track_caller]
fn on_both(home: &Host, away: &Host, script: &str) -> Transcript {
    let mut transcript = Transcript::default();
    let mut host = home;
    for line in script.lines() {
        match line.trim() {
            "# At home" => host = home,
            "# Away" => host = away,
            _ => {}
        }
        transcript.play(host, line);
    }
    without_host_names(transcript, home)
}

#[test]
fn a_host_is_invited_joins_and_leaves() {
    let script = r#"
        # At home
        $ clawteam node status [--json]
        $ clawteam --transport file team invite t [--json]
        $ clawteam --transport file node start
        $ clawteam team invite t --expires soon
        $ clawteam team invite t # [code]
        $ clawteam team invite t --expires 15m --json # [spare]
        $ clawteam node start [--json]
        $ clawteam team leave t
        # Away
        $ clawteam team join ct1-abc -n bea [--json]
        $ clawteam team join ct1-[code] -n leader
        $ clawteam team join ct1-[code] -n bea
        $ clawteam team join ct1-[code] -n cy
        $ clawteam team invite t [--json]
        $ clawteam team add-member t cy
        $ clawteam team status t [--json]
        $ clawteam team discover
        $ clawteam team snapshot t
        $ clawteam team revoke t nobody
        # At home
        until clawteam team hosts t | grep 'online, '
        $ clawteam team hosts t [--json]
        $ clawteam team revoke t nobody [--json]
        # Away
        $ clawteam team leave t
        $ clawteam team status t
        $ clawteam team leave t --json
        $ clawteam team join ct1-[spare] -n dee --json
        $ clawteam team leave t --json
        # At home
        $ clawteam team status t
        $ clawteam node stop [--json]
    "#;
    assert_transcript!(on_both(&Host::p2p().with_team(&[]), &Host::p2p(), script));
}

#[test]
fn mail_tasks_and_requests_cross_between_hosts() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    let script = r#"
        # Away
        $ clawteam task create t First # [first]
        $ echo '[{"subject": "Second", "blocked_by": ["[first]"]}]' | clawteam task import t - # [second]
        bea$ clawteam task claim t --json
        bea$ clawteam task update t [second] -s in_progress [--json]
        $ clawteam task get t zzz [--json]
        $ clawteam task claim t --agent leader
        $ clawteam task list t
        $ clawteam task graph t
        $ clawteam inbox send t bea orders --from leader
        $ clawteam inbox receive t --agent leader
        # At home
        $ clawteam task update t [first] -s completed
        $ clawteam agent stop t bea
        $ clawteam agent logs t bea
        given clawteam inbox send t bea hello -f leader
        # Away
        bea$ clawteam inbox receive t --timeout 30 --json
        bea$ clawteam task update t [first] -s completed
        bea$ clawteam next t --timeout 30
        $ clawteam task stats t
        bea$ clawteam cost report t --cost-cents 5
        $ clawteam cost budget t 3
        $ clawteam cost show t
        bea$ clawteam plan submit t bea "My plan" # [plan]
        # At home
        leader$ clawteam inbox receive t --timeout 30
        leader$ clawteam plan approve t [plan] bea
        # Away
        bea$ clawteam inbox receive t --timeout 30
        until clawteam agent list t | grep '^leader .* 0 *0$'
        $ clawteam agent list t [--json]
        # At home
        until clawteam team hosts t | grep 'online, ' && ! clawteam team hosts t --json | grep '"queued": [1-9]'
        $ clawteam board show t
        $ clawteam team revoke t $(clawteam team hosts t | grep bea | cut -d' ' -f1)
        $ clawteam task list t
        $ clawteam inbox send t bea hello
    "#;
    assert_transcript!(on_both(&home, &away, script));
}

#[test]
fn mail_is_queued_and_the_board_refused_while_a_host_is_away() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    let script = r#"
        # Away
        $ clawteam node stop
        # At home
        until clawteam team hosts t | grep away
        leader$ clawteam inbox send t bea later [--json]
        $ clawteam agent list t
        $ clawteam node stop
        # Away
        bea$ clawteam --transport file inbox send t leader later
        bea$ clawteam --transport file task claim t [--json]
        $ clawteam --transport file team hosts t
        # At home
        $ clawteam --transport file team revoke t $(clawteam --transport file team hosts t | grep bea | cut -d' ' -f1) --json
    "#;
    assert_transcript!(on_both(&home, &away, script));
}

#[test]
fn work_from_another_host_is_merged_at_home() {
    let home = Project::on(Host::p2p().with_team(&[]));
    home.start_repository();
    let away = Project::on(Host::p2p().joining(&home, "bea"));
    away.mine(&format!("git clone -q '{}' .", home.repo.display()));
    let script = r#"
        # Away
        $ cd 'my repo'; clawteam spawn subprocess -t t -n cy -- sleep 120
        given echo parser > data/workspaces/t/cy/parser
        $ clawteam workspace checkpoint t cy -m "Add the parser"
        $ clawteam workspace merge t leader
        # At home
        until clawteam agent list t | grep '^cy .* working .* 1$'
        $ clawteam agent list t
        $ clawteam workspace status t cy
        $ clawteam workspace merge t cy
        $ clawteam workspace merge t bea --repo 'my repo'
        $ clawteam workspace merge t cy --repo 'my repo' [--json]
        $ git -C 'my repo' log --topo-order --format=%s
    "#;
    assert_transcript!(on_both(&home, &away, script));
}
