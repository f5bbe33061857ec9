//! What the leader is told that a full-screen agent printed last.

use super::island::Island;
use super::kill;
use crate::sandbox::{Host, assert_says};

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn the_last_output_of_codex_is_in_whole_lines_whether_or_not_its_supervisor_saw_it_end() {
    let island = Island::new();
    let site = island.site(Host::new().with_team(&[]));

    island.works(&site, &site, "stopped", "tmux codex");
    site.await_state("stopped", "idle");
    site.run("agent stop t stopped").ok();
    let mail = site.collect("leader", 1).remove(0);
    assert_eq!(mail.matches("Nothing").count(), 1, "{mail}");
    assert_says(&mail, "Nothing more to do.");

    island.works(&site, &site, "orphan", "tmux codex");
    site.await_state("orphan", "idle");
    kill(site.supervisor_of("orphan"));
    assert_says(&site.collect("leader", 1)[0], "Nothing more to do.");
}
