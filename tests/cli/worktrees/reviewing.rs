//! Reading a task's or an agent's change.

use std::path::Path;

use serde_json::json;

use super::Project;
use crate::sandbox::{PROGRAM, assert_says, strings};

impl Project {
    /// Has `agent` take the task `id`, run `script` in `worktree`, and complete the task.
    fn carry_out(&self, agent: &str, id: &str, worktree: &Path, script: &str) {
        self.run_as(agent, &format!("task update t {id} --status in_progress")).ok();
        self.sh(worktree, script);
        self.run_as(agent, &format!("task update t {id} --status completed")).ok();
    }

    /// What a shell command shows on a terminal.
    fn on_terminal(&self, line: &str) -> String {
        let line = format!("stty cols 80; {line}");
        self.program("script").arg("-qec").arg(line).arg("/dev/null").env("TERM", "xterm").ok()
    }
}

#[test]
fn a_tasks_diff_has_neither_its_prerequisites_nor_its_agents_other_work() {
    let project = Project::new();
    let [ann, bob] = ["ann", "bob"].map(|agent| project.worktree(agent));
    let [first, other] = ["first", "other"].map(|subject| project.task(subject));
    let last = project.task(&format!("last --blocked-by {first}"));
    assert_says(&project.cli(&format!("task diff t {first}")).refused(), "nobody has worked on it");

    project.carry_out("ann", &first, &ann, "echo one > first");
    project.carry_out("bob", &other, &bob, "echo two > other");
    project.carry_out("bob", &last, &bob, "echo three > last; echo more >> first");

    // This runs outside any clone.
    let diff = project.run(&format!("task diff t {last}")).json();
    assert_eq!(strings(&diff["files"], "file"), ["first", "last"]);
    assert_says(diff["patch"].as_str().unwrap(), " one\n+more\n");
    let stat = project.run(&format!("task diff t {last} --stat")).ok();
    assert_eq!(stat, "first | +1 -0\nlast | +1 -0\n2 files changed, +2 -0\n");
}

#[test]
fn a_task_that_was_sent_back_shows_each_attempt_and_all_of_it_applies() {
    let project = Project::new();
    let ann = project.worktree("ann");
    let [task, between] = ["task", "between"].map(|subject| project.task(subject));
    project.carry_out("ann", &task, &ann, "echo long > text");
    project.carry_out("ann", &between, &ann, "echo x > between");
    project.cli(&format!("task reopen t {task} --reason shorter")).ok();
    assert!(project.cli(&format!("task diff t {task}")).ok().starts_with("# Sent back to ann: commit "));

    project.carry_out("ann", &task, &ann, "echo short > text");

    let parts = &project.cli(&format!("task diff t {task} --stat")).json()["parts"];
    assert_eq!(strings(parts, "state"), ["returned", "handed_in"]);
    let applied =
        project.mine(&format!("'{PROGRAM}' task diff t {task} | git apply; cat text; git status -s"));
    assert_eq!(applied, "short\n?? text");
}

#[test]
fn an_agents_diff_gives_its_very_files_runs_no_driver_and_leaves_no_trace() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.commit(&ann, "committed", "x");
    project.sh(
        &ann,
        r"git mv lines moved; echo edit >> README; printf '\0\1\2' > binary; printf '\351\r\n' > latin
          echo '* -diff' > .gitattributes; yes é | head -n 99999 | tr -d '\n' > long",
    );
    project.mine(
        "git config diff.external 'touch ~/ran'; git config diff.x.textconv 'touch ~/ran; cat'
         git config diff.noprefix true; git config color.ui always; echo 'README diff=x' > .git/info/attributes",
    );
    let trace = || (project.state(&ann), project.mine("find .git -type f | sort"));
    let before = trace();

    let diff = project.cli("workspace diff t ann").json();

    assert_eq!(trace(), before);
    assert_says(diff["patch"].as_str().unwrap(), &format!("+{}\n", "é".repeat(99999)));
    assert_eq!(diff["files"][1], json!({ "file": "README", "insertions": 1, "deletions": 0 }));
    project.mine(&format!(
        "'{PROGRAM}' workspace diff t ann | git apply; diff -r -x .git . '{}'",
        ann.display()
    ));
    assert!(!project.root().join("ran").exists());
}

#[test]
fn a_terminal_gets_a_harmless_patch_through_a_pager_that_may_quit() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.sh(&ann, r"printf '\033]0;title\007\n' > escape; seq 200000 > large");
    let diff = format!("'{PROGRAM}' workspace diff t ann");

    let paged = project.on_terminal(&format!("PAGER='echo paged; head -n 7' {diff}"));
    assert!(paged.starts_with("paged") && !paged.contains("error"), "{paged}");
    assert_says(&paged, "m+\\u{1b}]0;title\\u{7}\u{1b}[");

    let of_agent = project.on_terminal(&format!("CLAWTEAM_RUN=1 PAGER='echo paged' {diff} --stat"));
    assert!(of_agent.starts_with("escape | +1 -0"), "{of_agent}");
    assert_says(&project.on_terminal(&format!("PAGER=absent {diff} || true")), "cannot be run");
    assert_eq!(project.mine(&format!("{{ {diff} 2> ~/said; echo $? >> ~/said; }} | true; cat ~/said")), "0");
}
