//! A removal deletes only what is proven to exist elsewhere.

use std::path::{Path, PathBuf};

use super::{Project, saved};
use crate::sandbox::{assert_says, eventually};

impl Project {
    /// Removes the one worktree, and gives the folder that its files were moved to.
    fn saved_files(&self) -> PathBuf {
        saved(&self.cli("workspace cleanup t").json()).1
    }

    /// Every file and link under `dir`, on one line.
    fn listing(&self, dir: &Path) -> String {
        self.sh(
            dir,
            "find . -name .git -prune -o ! -type d -print | cut -c3- | LC_ALL=C sort | paste -sd' ' -",
        )
    }

    /// Commits the submodule `lib`, which has the submodule `inner`.
    fn add_submodules(&self) {
        self.mine(
            "for name in inner lib; do git init -qb main ~/$name; git -C ~/$name commit -q --allow-empty -m start; done
             (cd ~/lib; git submodule -q add ~/inner inner; git commit -qm inner)
             git submodule -q add ~/lib lib; git commit -qm lib",
        );
    }

    /// Whether the file has this text in a commit that some ref keeps.
    fn is_on_a_ref(&self, text: &str) -> bool {
        !self.mine(&format!("git log --all -m --format=%h -S{text}")).is_empty()
    }
}

#[test]
fn what_a_filter_or_a_conversion_would_drop_is_moved_aside_and_untouched_files_are_not() {
    let project = Project::new();
    project.mine(
        r#"git config filter.strip.clean 'sed /^OUT/d'; git config filter.upper.smudge 'tr a-z A-Z'; git config filter.upper.clean 'tr A-Z a-z'
        printf '*.nb filter=strip\n*.bat eol=crlf\n*.id ident\n*.big filter=upper\n' > .gitattributes
        for name in edited untouched; do echo code > $name.nb; seq 2 > $name.bat; echo '$Id$' > $name.id; echo data > $name.big; done
        ln -s README link; git add -A; git commit -qm converted"#,
    );
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        r#"echo OUT 42 >> edited.nb; printf '1\r\n2\n' > edited.bat; echo '$Id: mine $' > edited.id; echo Data > edited.big
        echo NEW > new.big; git add -A; git commit -qm new"#,
    );
    let before = project.sh(&ann, "cksum edited.* new.big");

    let files = project.saved_files();

    assert_eq!(project.sh(&files, "cksum *"), before);
}

#[test]
fn what_a_filter_hides_is_copied_before_a_merge_or_a_sync_replaces_the_file() {
    let project = Project::new();
    project.mine("git config filter.strip.clean 'sed /^OUT/d'; echo '*.nb filter=strip' > .gitattributes");
    project.commit(&project.repo, "a.nb", "code");
    project.commit(&project.worktree("ann"), "a.nb", "better");
    project.sh(&project.worktree("bob"), "echo OUT of bob >> a.nb; git add a.nb");
    project.mine("echo OUT of mine >> a.nb; git add a.nb");

    project.cli("workspace merge t ann").ok();
    project.cli("workspace sync t bob").ok();

    assert_eq!(project.sh(&project.data("saved/t"), "cat */a.nb"), "code\nOUT of mine\ncode\nOUT of bob");
}

#[test]
fn an_edit_that_git_overlooks_or_cannot_store_is_moved_aside() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        r#"git config core.trustctime false; touch -t 200101010000 README; git update-index --refresh
        echo other > README; touch -t 200101010000 README
        git config filter.broken.clean false; git config filter.broken.required true; echo 'x filter=broken' > .gitattributes; echo x > x
        echo 1 > "$(printf 'line\nbreak')"; mkfifo pipe; mkdir empty"#,
    );

    let files = project.saved_files();

    assert_eq!(
        project.sh(&files, "cat README x line*break; test -p pipe; test -d empty; test ! -e lines"),
        "other\nx\n1"
    );
}

#[test]
fn only_a_real_folder_that_is_a_cache_and_is_ignored_is_deleted() {
    let project = Project::new();
    project.mine("printf 'venv\\n*.o\\n.next\\n' >> .gitignore; mkdir ~/shared; echo 1 > ~/shared/file; git commit -qam more");
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "mkdir -p node_modules/x build/venv build/tagged a/venv .tox .venv/lib empty; touch node_modules/x/y
         touch a/venv/pyvenv.cfg build/venv/results build/tagged/CACHEDIR.TAG .tox/run.log main.o .venv/lib/x
         echo '*' > .venv/.gitignore; ln -s ~/shared .next
         git init -q node_modules/patched; touch node_modules/patched/fix",
    );

    let files = project.saved_files();

    assert_eq!(
        project.listing(&files),
        ".next .tox/run.log build/tagged/CACHEDIR.TAG build/venv/results main.o node_modules/patched/fix"
    );
    assert_eq!(project.mine("cat ~/shared/file"), "1");
}

#[test]
fn results_that_the_user_has_linked_to_are_not_taken_for_copies() {
    let project = Project::new();
    project.cli("config set workspace_copy 'build/**,.env'").ok();
    let ann = project.worktree("ann");
    project.sh(&ann, "mkdir build; echo 42 > build/result; echo 43 > .env");
    project.mine(&format!("ln -s '{0}/build' '{0}/.env' .", ann.display()));

    assert_eq!(project.sh(&project.saved_files(), "cat build/result .env"), "42\n43");
}

#[test]
fn a_repository_in_a_tracked_folder_and_a_worktree_in_the_worktree_still_work_afterwards() {
    let project = Project::new();
    project.mine("mkdir -p pkg/deep; touch pkg/deep/a; git add -A; git commit -qm pkg");
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "git worktree add -q --detach build/tree; cd pkg/deep; git init -q; git add a; git commit -qm nested",
    );

    let files = project.saved_files();

    assert_eq!(project.sh(&files, "cd pkg/deep; git log --format=%s; git status --porcelain"), "nested");
    assert_says(
        &project.mine("git worktree prune; git worktree list"),
        files.join("build/tree").to_str().unwrap(),
    );
}

#[test]
fn submodules_keep_their_commits_branches_stashes_and_files() {
    let project = Project::new();
    project.add_submodules();
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "git submodule -q update --init --recursive; cd lib
         git commit -q --allow-empty -m left; git checkout -q origin/main
         cd inner; git switch -qc own; echo 1 > stashed; git stash -qu; echo 2 > loose",
    );

    let files = project.saved_files();

    assert_eq!(project.sh(&files.join("lib"), "git log -1 --format=%s HEAD@{1}"), "left");
    assert_eq!(
        project.sh(
            &files.join("lib/inner"),
            "git stash pop >/dev/null; git branch --show-current; cat stashed loose"
        ),
        "own\n1\n2"
    );
}

#[test]
fn a_submodule_that_is_no_longer_checked_out_keeps_its_commits() {
    let project = Project::new();
    project.add_submodules();
    let ann = project.worktree("ann");
    project.sh(&ann, "git submodule -q update --init; git -C lib commit -q --allow-empty -m unpushed; git commit -qam bump");
    std::fs::remove_dir_all(&ann).unwrap();

    assert_eq!(
        project.sh(&project.saved_files(), "git --git-dir .git-*/modules/lib log -1 --format=%s"),
        "unpushed"
    );
}

#[test]
fn what_only_a_reflog_an_index_or_a_worktrees_own_ref_knows_gets_a_ref() {
    let commit = "echo precious > f; git add f; git commit -qm f";
    for (script, is_announced) in [
        (format!("git switch -q --detach; {commit}; git switch -q -"), false),
        (format!("{commit}; git reset -q --hard HEAD~"), false),
        (format!("git switch -q --detach; {commit}; git switch -q --orphan new"), false),
        (format!("{commit}; git update-ref refs/worktree/mine HEAD; git reset -q --hard HEAD~"), true),
        ("echo precious > f; git add f; rm -r \"$PWD\"".to_owned(), true),
        (
            "echo ann > README; git commit -qam ann; ! git merge main; echo precious > f; git add f; rm f"
                .to_owned(),
            true,
        ),
    ] {
        let project = Project::new();
        let ann = project.worktree("ann");
        project.commit(&project.repo, "README", "main");
        project.sh(&ann, &script);

        let said = project.cli("workspace cleanup t").ok();

        assert!(project.is_on_a_ref("precious"), "{script}");
        assert_eq!(said.contains("is saved"), is_announced, "{script}: {said}");
    }
}

#[test]
fn a_checkpoint_keeps_what_was_only_staged() {
    let project = Project::new();
    project.sh(&project.worktree("ann"), "echo precious > f; git add f; echo other > f");
    project.cli("workspace checkpoint t ann").ok();
    assert!(project.is_on_a_ref("precious"));
}

#[test]
fn work_that_was_picked_and_reverted_is_still_merged() {
    let project = Project::new();
    project.commit(&project.worktree("ann"), "fix", "x");
    project.commit(&project.repo, "other", "x");
    project.mine("git cherry-pick clawteam/t/ann; git revert --no-edit HEAD");

    project.cli("workspace merge t ann").ok();

    assert_eq!(project.mine("cat fix"), "x");
}

#[test]
fn no_saved_ref_is_announced_for_work_that_has_landed() {
    for (script, commands) in [
        ("git commit -q --amend -m better", &["merge t ann"][..]),
        ("git switch -qc feature; echo x > loose", &["merge t ann"]),
        ("echo x > loose", &["merge t ann --target release --no-cleanup", "cleanup t"]),
    ] {
        let project = Project::new();
        project.mine("git branch release");
        let ann = project.worktree("ann");
        project.commit(&ann, "done", "x");
        project.sh(&ann, script);

        let said: String =
            commands.iter().map(|line| project.cli(&format!("workspace {line}")).ok()).collect();

        assert!(!ann.exists() && !said.contains("saved"), "{script}: {said}");
    }
}

#[test]
fn unreadable_files_and_read_only_folders_are_moved_aside() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "mkdir -p shut node_modules/x; touch node_modules/x/y; echo 1 > secret; echo 2 > shut/file; echo 3 > README
         chmod 0 secret shut README; chmod a-w . node_modules/x",
    );

    let (_, files) = saved(&project.unprivileged("workspace cleanup t").json());

    assert_eq!(
        project.sh(&files, "chmod -R u+rwX .; ls -A; cat secret shut/file README"),
        "README\nsecret\nshut\n1\n2\n3"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn saved_may_be_on_another_file_system() {
    let project = Project::new();
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), project.data("saved")).unwrap();
    project.add_submodules();
    let ann = project.worktree("ann");
    project.sh(&ann, "touch lib/new; mkdir build; echo 42 > build/result; ln -s /nowhere build/link");

    let files = project.saved_files();

    assert!(!ann.exists());
    assert_eq!(
        project.sh(&files, "cat build/result; readlink build/link; git -C lib log -1 --format=%s"),
        "42\n/nowhere\ninner"
    );
}

#[test]
fn nothing_is_deleted_if_saved_cannot_be_made() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.sh(&ann, "echo 42 > run.log; touch ~/data/saved");
    let before = project.state(&ann);

    assert_says(&project.cli("workspace cleanup t").refused(), "nothing was removed");
    assert_eq!(project.state(&ann), before);
}

#[test]
fn a_file_that_is_written_during_the_removal_is_moved_aside() {
    let project = Project::new();
    let ann = project.worktree("ann");
    let script = format!("cd '{}'; echo late > README; echo new > new", ann.display());

    // The reflogs are read after the files have been compared.
    let (_, files) =
        saved(&project.interrupted_at("workspace cleanup t", "*--walk-reflogs*", &script).json());

    assert_eq!(project.sh(&files, "cat *"), "late\nnew");
}

#[test]
fn a_cleanup_or_a_merge_during_a_spawn_leaves_the_worktree() {
    let project = Project::new();
    project.commit(&project.worktree("ann"), "done", "x");
    // The spawn has made or continued the worktree, and asks git about the teammates for its prompt.
    project.worktree("bob");
    let script = "touch ~/paused; for i in $(seq 600); do test -e ~/go && break; sleep 0.05; done";
    let spawn = project
        .interrupted_at("spawn subprocess -t t -n ann --task x -- sh -c 'sleep 60'", "*diff-index*", script)
        .start();
    eventually("the spawn pauses", || project.root().join("paused").exists());

    assert!(project.cli("workspace merge t ann").json()["removed"].is_null());
    assert_says(&project.cli("workspace cleanup t -a ann").refused(), "is running");
    assert_eq!(project.cli("workspace cleanup t").json()["running"][0], "ann");

    project.mine("touch ~/go");
    spawn.ok();
    assert!(project.data("workspaces/t/ann/done").exists());
}

#[test]
fn a_team_cleanup_leaves_the_worktree_of_a_check_that_is_running() {
    let project = Project::new();
    project.commit(&project.worktree("ann"), "done", "x");
    let check = format!("! '{}' team cleanup t --force && test -e done", crate::sandbox::PROGRAM);
    project.cli("workspace merge t ann --check").arg(check).ok();
}

#[test]
fn a_moved_data_dir_loses_nothing_and_blocks_nothing() {
    let mut project = Project::new();
    project.add_submodules();
    for agent in ["ann", "bob", "cy"] {
        project.sh(
            &project.worktree(agent),
            "git submodule -q update --init --recursive; echo x > staged; git add staged",
        );
    }
    project.mine("mkdir ~/deeper; mv ~/data ~/deeper; rm -r ~/deeper/data/workspaces/t/cy");
    let data_dir = project.root().join("deeper/data");
    project.host.variables.insert("CLAWTEAM_DATA_DIR".into(), data_dir.clone().into());

    project.running("ann");
    project.running("cy");
    project.cli("workspace merge t bob").ok();

    project.mine("git worktree prune");
    let ann = data_dir.join("workspaces/t/ann");
    assert_eq!(
        project.sh(&ann, "git status --porcelain; git -C lib/inner log --format=%s"),
        "A  staged\nstart"
    );
    assert_eq!(project.mine("git worktree list | wc -l; cat staged"), "3\nx");
}

#[test]
fn undoing_a_fresh_start_brings_back_the_branch_the_submodules_and_the_moved_files() {
    let project = Project::new();
    project.add_submodules();
    let ann = project.worktree("ann");
    project.sh(
        &ann,
        "git switch -qc feature; git submodule -q update --init --recursive; git -C lib commit -q --allow-empty -m own
         echo 42 > run.log; git init -q app; touch app/file; ln -s /nowhere link",
    );
    let look =
        || project.sh(&ann, "git status --porcelain -b --ignored; git -C lib log --oneline; cat run.log");
    let before = look();

    project.prepare("ann", true).unwrap().undo().unwrap();

    assert_eq!(look(), before);
    assert_eq!(project.sh(&project.data("saved/t"), "ls -A"), "");
}

#[test]
fn work_is_continued_under_another_spelling_of_the_name() {
    let project = Project::new();
    let earlier = project.prepare("Ann-Lee", false).unwrap().workspace.worktree_path;
    project.sh(&earlier, "echo x > wip");

    let ann = project.running("ann_lee");

    assert_eq!(project.sh(&ann, "git status --porcelain -b"), "## clawteam/t/ann_lee\n?? wip");
    assert_eq!(project.cli("workspace cleanup t").json()["running"], serde_json::json!(["ann_lee"]));
    assert_eq!(project.cli("workspace list t").json()["workspaces"].as_array().unwrap().len(), 1);
}
