//! What commits name and do not hold, Git LFS content and submodules, as tasks go from host to host.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Project;
use crate::sandbox::{Call, Host, assert_says};

/// A host with a clone, and one agent with a worktree and no process.
pub struct Site {
    pub project: Project,
    pub agent: &'static str,
    pub worktree: PathBuf,
}

impl Site {
    /// Home, with `ann`. The script `set_up` runs in its repository first.
    pub fn home(set_up: &str) -> Self {
        let project = Project::on(Host::p2p().with_team(&[]));
        project.start_repository();
        project.mine(set_up);
        Self::seat(project, "ann")
    }

    /// Another host, whose repository `script` makes. There, `$ORIGIN` is the URL of `origin`.
    pub fn guest(home: &Host, agent: &'static str, origin: &Path, script: &str) -> Self {
        let project = Project::on(Host::p2p().joining(home, agent));
        project.mine(&format!("ORIGIN='file://{}'; {script}", origin.display()));
        Self::seat(project, agent)
    }

    /// Another host with a clone of this one's repository, which it cannot reach again.
    pub fn with_clone(&self, agent: &'static str, set_up: &str) -> Self {
        let script = format!("{set_up}; git clone -q \"$ORIGIN\" .; git remote remove origin");
        Self::guest(&self.project, agent, &self.project.repo, &script)
    }

    fn seat(project: Project, agent: &'static str) -> Self {
        Self { worktree: project.worktree(agent), project, agent }
    }

    /// What a script prints in the agent's worktree.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.project.sh(&self.worktree, script)
    }

    pub fn claim(&self) -> Call {
        self.project.run_as(self.agent, "task claim t")
    }

    pub fn complete(&self, task: &str) -> Call {
        self.project.run_as(self.agent, &format!("task update t {task} --status completed"))
    }

    /// Makes a task that is this agent's own.
    pub fn assign(&self, after: Option<&str>) -> String {
        let after = after.map(|task| format!("--blocked-by {task}")).unwrap_or_default();
        self.project.task(&format!("work --owner {} {after}", self.agent))
    }

    /// Claims a new task and does `work` for it.
    #[track_caller]
    pub fn begin(&self, work: &str) -> String {
        let task = self.assign(None);
        self.claim().ok();
        self.sh(work);
        task
    }

    /// The same, and completes it.
    #[track_caller]
    pub fn finish(&self, work: &str) -> String {
        let task = self.begin(work);
        self.complete(&task).ok();
        task
    }
}

fn notes(claimed: &Value) -> String {
    claimed["code"]["notes"].to_string()
}

const INSTALL_LFS: &str = "git lfs install --skip-repo";
const STORED: &str = "find .git/lfs/objects -type f -exec cat {} + | sort";

fn home_with_lfs() -> Site {
    Site::home(&format!(
        "{INSTALL_LFS}; git lfs track '*.bin'; echo old > old.bin; git add -A; git commit -qm lfs"
    ))
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_content_follows_results_and_the_base_to_every_host_and_into_the_merge() {
    let home = home_with_lfs();
    let bea = home.with_clone("bea", INSTALL_LFS);
    let cy = home.with_clone("cy", INSTALL_LFS);
    let stored_at = "find .git/lfs/objects -type f -size 4c -exec ls -i {} +";
    let before = [&home, &cy].map(|site| site.project.mine(stored_at));

    let first = bea.finish("echo draft > new.bin; git add -A; git commit -qm draft; echo final > new.bin");
    bea.project.crash();
    home.project.commit(&home.project.repo, "base.bin", "based");
    home.project.mine(
        "git switch -qc private; echo secret > own.bin; git add -A; git commit -qm own; git switch -q main",
    );
    let second = cy.assign(Some(&first));
    cy.claim().ok();

    assert_eq!(cy.sh("cat old.bin base.bin new.bin; git status --porcelain"), "old\nbased\nfinal");
    assert_eq!(cy.project.mine(STORED), "based\ndraft\nfinal\nold");
    cy.sh("cp old.bin copy.bin; echo second > second.bin");
    cy.complete(&second).ok();
    home.project.cli("workspace merge t --all").ok();
    assert_eq!(home.project.mine("cat new.bin second.bin copy.bin"), "final\nsecond\nold");
    // What a host had already was not stored anew.
    assert_eq!([&home, &cy].map(|site| site.project.mine(stored_at)), before);
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_content_comes_with_an_agents_work_and_with_a_merge_away_from_home() {
    let home = home_with_lfs();
    let bea = home.with_clone("bea", INSTALL_LFS);
    bea.sh("echo loose > loose.bin");
    home.finish("echo anns > ann.bin");

    home.project.cli("workspace merge t bea").ok();
    bea.project.cli("workspace merge t --all").ok();

    assert_eq!(home.project.mine("cat loose.bin"), "loose");
    assert_eq!(bea.project.mine("cat ann.bin"), "anns");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_host_without_git_lfs_is_told_of_pointers_and_gets_no_task_that_brings_more() {
    let home = home_with_lfs();
    let bea = home.with_clone("bea", "true");
    let unrelated = bea.assign(None);
    assert_says(&notes(&bea.claim().json()), "only a Git LFS pointer, and not their content: old.bin");
    bea.complete(&unrelated).ok();

    let task = bea.assign(Some(&home.finish("echo new > new.bin")));
    assert_says(&bea.claim().refused(), "Git LFS is not set up on this host, and is needed for new.bin");
    assert_eq!(home.project.status_of(&task), "pending");

    bea.project.mine(INSTALL_LFS);
    bea.claim().ok();
    assert_eq!(bea.sh("cat new.bin"), "new");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_content_that_is_damaged_or_absent_enters_no_store_task_or_merge() {
    let home = home_with_lfs();
    let bea = home.with_clone("bea", INSTALL_LFS);
    let cy = home.with_clone("cy", INSTALL_LFS);
    let object = r#"hash=$(echo right | sha256sum | cut -c-64); object=$(echo $hash | sed -E 's,(..)(..).*,.git/lfs/objects/\1/\2/&,')"#;
    let task = bea.begin(
        "echo right > new.bin; git add -A; git commit -qm new; touch -t 200101010000 new.bin; git status",
    );

    bea.project.mine(&format!("{object}; rm $object"));
    assert_says(&bea.complete(&task).refused(), "the Git LFS content of new.bin is not in");
    bea.project.mine(&format!("{object}; echo wrong > $object"));
    assert_says(&bea.complete(&task).refused(), "does not match its SHA-256");
    assert_eq!(home.project.mine(STORED), "old");
    bea.project.mine(&format!("{object}; echo right > $object"));
    bea.complete(&task).ok();

    home.project.mine(&format!("{object}; mv $object ~/aside; git branch release"));
    let next = cy.assign(Some(&task));
    assert_says(&cy.claim().refused(), "new.bin");
    assert_eq!(home.project.status_of(&next), "pending");
    let merge = || home.project.cli("workspace merge t --all --target release");
    assert_says(&merge().refused(), "the Git LFS content of new.bin is not in");

    home.project.mine(&format!("{object}; mv ~/aside $object"));
    merge().ok();
    cy.claim().ok();
    assert_eq!(cy.sh("cat new.bin"), "right");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_home_with_neither_a_clone_nor_git_lfs_passes_content_on() {
    let origin = home_with_lfs();
    let home = Host::p2p().with_team(&[]);
    let clone = format!("{INSTALL_LFS}; git clone -q \"$ORIGIN\" .; git remote remove origin");
    let [bea, cy] = ["bea", "cy"].map(|agent| Site::guest(&home, agent, &origin.project.repo, &clone));

    cy.assign(Some(&bea.finish("echo new > new.bin")));
    cy.claim().ok();

    assert_eq!(cy.sh("cat new.bin"), "new");
}

fn home_with_submodule() -> Site {
    Site::home(
        "git init -qb main ~/lib; (cd ~/lib; echo one > code; git add code; git commit -qm one)
         git submodule -q add ~/lib lib; git commit -qm lib",
    )
}

const CLONE_WITH_SUBMODULES: &str = "git clone -q --recursive \"$ORIGIN\" .";
const COMMIT_IN_LIB: &str = "cd lib; echo two > code; git commit -qam two";
const PUSH_LIB: &str = "git -C lib push -q origin HEAD:refs/heads/topic";

#[test]
fn a_submodules_commit_must_be_pushed_to_complete_a_task_and_fetched_to_build_on_it() {
    let home = home_with_submodule();
    let bea = Site::guest(&home.project, "bea", &home.project.repo, CLONE_WITH_SUBMODULES);
    let first = bea.begin(COMMIT_IN_LIB);

    assert_says(&bea.complete(&first).refused(), "the submodule lib at commit");
    assert_eq!(home.project.status_of(&first), "in_progress");
    bea.sh(PUSH_LIB);
    bea.complete(&first).ok();

    let second = home.assign(Some(&first));
    // The first try has merged the result, and the second must still see that the submodule lags.
    for _ in 0..2 {
        assert_says(&home.claim().refused(), "the submodule lib is not up to date");
        assert_eq!(home.project.status_of(&second), "pending");
    }
    home.project.mine("git -C lib fetch -q");
    home.claim().ok();
    assert_eq!(home.sh("cat lib/code; git status --porcelain"), "two");

    home.project.cli("workspace merge t --all").ok();
    assert_eq!(home.project.mine("git submodule -q update; cat lib/code"), "two");
}

#[test]
fn a_submodule_that_lags_is_not_committed_as_if_the_agent_had_moved_it_back() {
    let home = home_with_submodule();
    home.sh("git -C lib branch touched");
    home.project.mine(&format!(
        "(cd; {COMMIT_IN_LIB}); git update-index --cacheinfo 160000,$(git -C ~/lib rev-parse HEAD),lib
         git commit -qm bump"
    ));
    home.assign(None);
    assert_says(&home.claim().refused(), "the submodule lib is not up to date");

    home.project.mine("echo newer > README; git commit -qm newer README");
    assert_says(&home.claim().refused(), "the submodule lib is not up to date");
    home.project.mine("git -C lib fetch -q");
    home.claim().ok();

    assert_eq!(home.sh("cat lib/code README; git diff main --stat"), "two\nnewer");
}

#[test]
fn a_sync_leaves_a_submodule_where_the_agent_has_put_it() {
    let home = home_with_submodule();
    home.begin(COMMIT_IN_LIB);

    home.project.cli("workspace sync t ann").ok();

    assert_eq!(home.sh("cat lib/code"), "two");
}

#[test]
fn an_agent_is_told_of_a_submodule_that_the_user_has_not_checked_out() {
    let home = home_with_submodule();
    let bea = home.with_clone("bea", "true");
    bea.assign(None);

    assert_says(&notes(&bea.claim().json()), "These submodules are empty: lib.");
}
