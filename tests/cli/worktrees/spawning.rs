use super::Project;
use crate::sandbox::{Host, assert_says};

#[test]
fn earlier_work_is_continued_and_an_empty_leftover_is_cleared() {
    let project = Project::new();
    let (ann, bob, cy) = (project.worktree("ann"), project.worktree("bob"), project.worktree("cy"));
    project.sh(&ann, "echo x > wip");
    let commit = project.commit(&cy, "done", "x");
    std::fs::remove_dir_all(&cy).unwrap();
    let newer = project.commit(&project.repo, "newer", "x");

    ["ann", "bob", "cy"].into_iter().for_each(|agent| drop(project.worktree(agent)));

    assert_eq!(project.sh(&ann, "git status --porcelain"), "?? wip");
    assert_eq!(project.sh(&bob, "git rev-parse HEAD"), newer);
    assert_eq!(project.sh(&cy, "git rev-parse clawteam/t/cy; cat done"), commit + "\nx");
}

#[test]
fn a_fresh_start_saves_the_old_work_and_its_undoing_puts_that_back() {
    let project = Project::new();
    let ann = project.worktree("ann");
    project.commit(&ann, "done", "x");
    project.sh(&ann, "echo x > wip; echo y > README; git add README; rm lines");
    let look = || {
        project.sh(&ann, "git status --porcelain -b; git rev-parse HEAD")
            + &project.cli("workspace list t").ok()
    };
    let before = look();

    let fresh = project.prepare("ann", true).unwrap();
    assert_says(&fresh.notes.concat(), &project.saved_refs()[0]);
    assert!(!ann.join("done").exists() && !ann.join("wip").exists());

    fresh.undo().unwrap();
    assert_eq!(look(), before);
    project.prepare("ann", false).unwrap().undo().unwrap();
    assert_eq!(look(), before);
}

#[test]
fn worktrees_can_be_made_at_the_same_moment() {
    let project = Project::new();
    std::thread::scope(|scope| {
        for agent in ["a", "b", "c", "d", "e", "f"] {
            scope.spawn(|| project.prepare(agent, false).map(drop).unwrap());
        }
    });
    assert_eq!(project.cli("workspace list t").json()["workspaces"].as_array().unwrap().len(), 6);
    assert_eq!(project.mine("git worktree list | wc -l"), "7");
}

#[test]
fn a_failing_filter_or_a_branch_in_the_way_leaves_nothing_behind() {
    for (obstacle, cause) in [
        (
            "git config filter.x.clean cat; git config filter.x.smudge 'echo no way >&2; false'; git config filter.x.required true
             mkdir -p .git/info; echo 'lines filter=x' > .git/info/attributes",
            "no way",
        ),
        ("git branch clawteam", "git branch -m clawteam my-clawteam"),
        ("git branch clawteam/new/ann/old", "--no-workspace"),
        ("git switch -qc clawteam/new/ann", "is checked out in"),
    ] {
        let project = Project::new();
        project.mine(obstacle);
        let before = project.state(&project.repo);
        assert_says(&project.cli("spawn subprocess -t new -n ann -- sleep 60").refused(), cause);
        assert_eq!(project.state(&project.repo), before);
        assert!(!project.data("workspaces/new").exists(), "{obstacle}");
    }
}

#[test]
fn what_git_cannot_work_with_is_refused_with_the_cause() {
    let project = Project::on(Host::new().with_team(&[]));
    let spawn = |arguments: &str| {
        project.cli(&format!("spawn subprocess -t t {arguments} -- /bin/sh -c 'exec /bin/sleep 60'"))
    };
    assert_says(&spawn("-n ann --workspace").refused(), "not in a git repository");
    project.mine("git init -qb main");
    assert_says(&spawn("-n ann").refused(), "no commit yet");
    project.commit(&project.repo, "README", "x");
    assert_says(&spawn("-n ann").env("PATH", "/nowhere").refused(), "git is not installed");
    for name in ["a..b", "a.lock", "a."] {
        assert_says(&spawn(&format!("-n {name}")).refused(), "in a branch name");
    }
    assert!(!project.data("workspaces").exists());
    spawn("-n HEAD").ok();
    project.cli("workspace merge t HEAD").ok();
}

#[test]
fn an_agent_spawned_from_a_worktree_starts_there_and_merges_into_the_same_base() {
    let project = Project::new();
    let lead = project.worktree("lead");
    project.commit(&lead, "plan", "x");
    project.cli("spawn subprocess -t t -n ann --repo").arg(&lead).args("-- sleep 60").ok();
    project.cli("workspace cleanup t -a lead").ok();

    project.cli("workspace merge t ann").ok();

    assert_eq!(project.mine("cat plan"), "x");
}

#[test]
fn listed_files_are_copied_only_where_they_stay_out_of_commits() {
    let project = Project::new();
    project.mine("echo a > .env; mkdir -p build/x; echo b > build/x/y; echo c > other.log; echo d > key; echo key >> .gitignore");
    project.cli("config set workspace_copy ' .env, build/,key,absent'").ok();

    let prepared = project.prepare("ann", false).unwrap();

    let ann = &prepared.workspace.worktree_path;
    assert_eq!(
        project.sh(ann, "cat .env build/x/y; git status --porcelain --ignored"),
        "a\nb\n!! .env\n!! build/"
    );
    assert_says(&prepared.notes.concat(), ": key");
    assert!(project.cli("workspace cleanup t").json()["removed"][0]["saved_files"].is_null());
    project.cli("config set workspace_copy ../secrets").ok();
    assert_says(&project.prepare("ann", false).err().unwrap().message, "inside the repository");
}

#[test]
fn a_repository_that_is_itself_a_submodule_or_has_only_worktrees_works() {
    for (setup, dir) in [
        ("git init -q ../outer; cd ../outer; git submodule -q add '../my repo' inner", "outer/inner"),
        ("git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../tree main", "tree"),
        ("git clone -q --separate-git-dir ../store . ../apart", "apart"),
    ] {
        let mut project = Project::new();
        project.mine(setup);
        project.repo = project.root().join(dir);
        project.commit(&project.worktree("ann"), "ann", "x");
        project.cli("workspace merge t ann").ok();
        assert_eq!(project.mine("cat ann; git status --porcelain"), "x", "{dir}");
    }
}
