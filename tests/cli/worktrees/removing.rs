use serde_json::Value;

use super::{Project, saved};
use crate::sandbox::assert_says;

#[test]
fn every_kind_of_change_is_saved_whatever_the_hooks_say() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.commit(&ann, "committed", "1");
    project.sh(
        &ann,
        "echo staged > both; git add both; echo edited > both; echo 2 > ':odd [name]*'; echo 3 > forced.log; git add -f forced.log
         git update-index --assume-unchanged README; git update-index --skip-worktree lines; echo 4 > README; echo 5 > lines
         git config status.showUntrackedFiles no; git config commit.gpgSign true; touch \"$(git rev-parse --git-dir)/index.lock\"",
    );
    project.install_hooks("pre-commit commit-msg reference-transaction post-index-change", "exit 1");

    let said = project.cli("workspace cleanup t").ok();

    assert!(!ann.exists());
    project.mine("rm -r .git/hooks; git gc -q --prune=now");
    project.sh(project.root(), said.split_once("get it back: ").unwrap().1);
    let files = "for file in committed ':odd [name]*' forced.log README lines both; do git cat-file -p \"recovered-ann:$file\"; done";
    assert_eq!(project.mine(files), "1\n2\n3\n4\n5\nedited");
    assert_eq!(project.mine("git show recovered-ann^2:both"), "staged");
}

#[test]
fn work_in_the_middle_of_a_rebase_is_saved_with_the_branch_that_it_came_from() {
    let project = Project::new();
    let ann = project.worktree("ann");
    let commit = project.commit(&ann, "README", "ann");
    project.commit(&project.repo, "README", "main");
    project.sh(&ann, "echo stashed > lines; ! git rebase --autostash main; echo half resolved > README");

    let (saved, _) = saved(&project.cli("workspace cleanup t").json());

    assert_eq!(
        project.mine(&format!("git merge-base --is-ancestor {commit} {saved}; git show {saved}:README")),
        "half resolved"
    );
    assert_eq!(project.mine(&format!("git show {saved}^3:lines")), "stashed");
}

#[test]
fn ignored_files_and_nested_repositories_are_moved_aside_but_caches_are_not() {
    let project = Project::new();
    project.mine("echo secret > .env");
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "echo secret > .env; echo result > run.log; mkdir -p node_modules/x build sub; touch node_modules/x/y
         echo Signature: 8a477f597d28d172789f06886806bc55 > build/CACHEDIR.TAG
         git init -q sub/new; echo a > sub/new/a
         git init -q added; (cd added; echo b > b; git add b; git commit -qm b); git add added",
    );

    let (_, files) = saved(&project.cli("workspace cleanup t").json());

    assert_eq!(
        project.sh(&files, "ls -A; cat run.log sub/new/a; git -C added log --format=%s"),
        ".env\nadded\nrun.log\nsub\nresult\na\nb"
    );
    assert!(!ann.exists());
}

#[test]
fn if_one_worktree_cannot_be_saved_nothing_at_all_is_removed() {
    let project = Project::new();
    let (ann, bob) = (project.worktree("ann"), project.worktree("bob"));
    project.sh(&bob, "echo x > wip; git update-ref refs/clawteam/saved/t/bob HEAD");

    assert_says(&project.cli("team cleanup t --force").refused(), "'bob' cannot be saved");
    assert!(ann.exists() && bob.join("wip").exists());
    project.cli("team status t").ok();

    project.mine("git update-ref -d refs/clawteam/saved/t/bob");
    project.cli("team cleanup t --force").ok();
    assert!(!project.data("workspaces/t").exists());
}

#[test]
fn a_ref_that_cannot_be_written_or_a_damaged_registry_stops_the_cleanup() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.sh(&ann, "echo x > wip; git update-ref refs/clawteam/saved HEAD");
    assert_says(&project.cli("team cleanup t --force").refused(), "nothing was removed");
    std::fs::write(project.data("workspaces/t/workspace-registry.json"), "{").unwrap();
    assert_says(&project.cli("team cleanup t --force").refused(), "damaged");
    assert!(ann.join("wip").exists());

    project.mine("git update-ref -d refs/clawteam/saved");
    std::fs::remove_file(project.data("workspaces/t/workspace-registry.json")).unwrap();
    let (saved, _) = saved(&project.cli("team cleanup t --force").json());
    assert_eq!(project.mine(&format!("git show {saved}:wip")), "x");
}

#[test]
fn a_branch_goes_without_a_saved_ref_only_if_the_base_has_its_very_commits() {
    for (landing, unmerged, saved_refs) in [
        ("git merge -q --no-edit clawteam/t/ann", 0, 0),
        ("git merge -q --squash clawteam/t/ann; git commit -qm squashed", 2, 1),
        ("git cherry-pick main..clawteam/t/ann", 2, 1),
    ] {
        let project = Project::new();
        let ann = project.worktree("ann");
        project.commit(&ann, "a", "1");
        project.commit(&ann, "a", "2");
        project.commit(&project.repo, "b", "1");
        assert_eq!(project.cli("workspace status t ann").json()["unmerged_commits"], 2);
        project.mine(landing);
        project.commit(&project.repo, "a", "rewritten");

        assert_eq!(project.cli("workspace status t ann").json()["unmerged_commits"], unmerged, "{landing}");
        project.cli("workspace cleanup t").ok();
        assert_eq!(project.saved_refs().len(), saved_refs, "{landing}");
    }
}

#[test]
fn commits_that_cancel_out_or_have_lost_their_base_are_still_saved() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.commit(&ann, "experiment", "x");
    project.sh(&ann, "git revert --no-edit HEAD");
    project.mine("git switch -qc topic");
    project.commit(&project.worktree("bob"), "bob", "x");
    project.mine("git switch -q main; git branch -qD topic");

    project.cli("workspace cleanup t").ok();

    assert_eq!(project.saved_refs().len(), 2);
}

#[test]
fn a_worktree_that_was_deleted_cut_off_or_orphaned_loses_nothing() {
    let project = Project::new();
    let (ann, bob) = (project.worktree("ann"), project.worktree("bob"));
    project.sh(&ann, "git switch -q --detach");
    let commit = project.commit(&ann, "a", "x");
    std::fs::remove_dir_all(&ann).unwrap();
    let (saved_ref, _) = saved(&project.cli("workspace cleanup t -a ann").json());
    assert_eq!(project.mine(&format!("git rev-parse {saved_ref}")), commit);

    // Git must not take the repository above for bob's.
    project.sh(project.root(), "git init -q");
    project.sh(&bob, "rm .git; echo x > wip");
    project.cli("workspace checkpoint t bob").refused();
    assert!(saved(&project.cli("workspace cleanup t").json()).1.join("wip").exists());
    assert_eq!(project.sh(project.root(), "git ls-files"), "");

    project.sh(&project.worktree("cy"), "echo x > wip");
    std::fs::write(project.data("workspaces/t/my notes"), "beside").unwrap();
    std::fs::remove_dir_all(&project.repo).unwrap();
    assert!(saved(&project.run("team cleanup t --force").json()).1.join("wip").exists());
    assert_eq!(project.sh(&project.data("saved/t"), "cat */'my notes'"), "beside");
}

#[test]
fn a_cleanup_spares_the_users_own_worktrees_and_a_branch_that_they_have_checked_out() {
    let project = Project::new();
    project.sh(&project.worktree("ann"), "git switch -q --detach");
    project.mine("git switch -q clawteam/t/ann; git worktree add -q ../unplugged; mv ../unplugged ../away");
    let registry = project.data("workspaces/t/workspace-registry.json");
    let mut edited: Value = serde_json::from_slice(&std::fs::read(&registry).unwrap()).unwrap();
    edited["workspaces"][0]["worktree_path"] = project.repo.to_str().into();
    edited["workspaces"][0]["branch_name"] = "main".into();
    std::fs::write(&registry, edited.to_string()).unwrap();

    project.cli("team cleanup t --force").ok();

    assert_eq!(
        project.mine("git rev-parse -q --verify main >/dev/null; git log -1 --format=%s"),
        "Write README"
    );
    assert_says(&project.mine("git worktree list"), "unplugged");
}

#[test]
fn a_team_cleanup_stops_its_agents_before_it_saves_what_they_wrote() {
    let project = Project::new();
    let script =
        "trap 'echo last > words; exit' TERM; touch ready; for i in $(seq 60); do sleep 1 & wait; done";
    project.cli("spawn subprocess -t t -n ann -- sh -c").arg(script).ok();
    crate::sandbox::eventually("ann starts", || project.data("workspaces/t/ann/ready").exists());
    for event in ["AfterWorkspaceCleanup", "TeamShutdown"] {
        project
            .cli("hook add -c 'echo $CLAWTEAM_EVENT_TYPE $OH_TEAM_NAME $OH_AGENT_NAME >> ~/events' -e")
            .arg(event)
            .ok();
    }

    let (saved, _) = saved(&project.cli("team cleanup t --force").json());

    assert_eq!(
        project.mine(&format!("git show {saved}:words; cat ~/events")),
        "last\nAfterWorkspaceCleanup t ann\nTeamShutdown t"
    );
    assert_eq!(project.cli("team discover").json(), serde_json::json!([]));
}
