//! The four main CLIs, each from its spawn to its waking and resuming.

use super::island::{Island, expect_report};
use crate::sandbox::{Host, assert_says};

fn from_spawn_to_wake_and_resume(cli: &str) {
    let island = Island::new();
    let site = island.site(Host::new().with_team(&[]));
    island.works(&site, &site, cli, &format!("tmux {cli}"));
    island.wakes(&site, &site, cli);

    island.works(&site, &site, "headless", &format!("subprocess {cli}"));
    assert_says(&site.collect("leader", 1)[0], "exited with status 0");

    site.run("agent stop t").arg(cli).ok();
    site.receive("leader");
    // Its worktree holds work, and a teammate's conversation is the latest in the repository.
    island.works(&site, &site, cli, &format!("tmux {cli} --resume"));
    assert_says(&island.heard.lock().unwrap().conversation, "leader pong");

    if cli != "codex" {
        site.run("runtime inject t").arg(cli).args("--summary 'Run: clawteam spawn subprocess true'").ok();
        assert_says(&site.collect("leader", 1)[0], "needs input");
        assert_eq!(site.registry().as_object().unwrap().len(), 2);
    }
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_code_works_wakes_and_resumes() {
    from_spawn_to_wake_and_resume("claude");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn codex_works_wakes_and_resumes() {
    from_spawn_to_wake_and_resume("codex");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn gemini_works_wakes_and_resumes() {
    from_spawn_to_wake_and_resume("gemini");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn opencode_works_wakes_and_resumes() {
    from_spawn_to_wake_and_resume("opencode");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_code_and_codex_share_a_team_across_two_hosts() {
    let island = Island::new();
    let [home, away] = [Host::p2p(), Host::p2p()].map(|host| island.site(host));
    home.run("team spawn-team t").ok();
    let invite = home.run("team invite t").json();
    away.run("team join --agent-name bea").arg(invite["code"].as_str().unwrap()).ok();
    for (site, cli) in [(&home, "claude"), (&away, "codex")] {
        island.works(&home, site, cli, &format!("tmux {cli}"));
        island.wakes(&home, site, cli);
    }
    home.task("More --owner codex");
    expect_report(&home, &away, "codex", "done");
}
