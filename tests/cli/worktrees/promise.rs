//! The promise of worktrees, on random histories: no byte is lost, and no ref of the user's moves unasked.
//!
//! Agents and the user act through the shell and git, between clawteam's commands and in the middle of
//! them. The oracle uses only `find` and git, and does not know where clawteam saves anything.
//! `PROPTEST_CASES=500 cargo test --test cli promise` runs it at length.

mod tasks;

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::Project;

const AGENTS: [&str; 2] = ["ann", "bob"];

/// Shell scripts. `$N` is a new number, and `$TEXT` and `$MORE` are texts that nobody has written before.
/// No script commits a link or a cache, so any in a branch of the user's is clawteam's doing.
const AGENT_ACTIONS: [&str; 29] = [
    r#"put "f$N"; git add "f$N"; git commit -qm work"#,
    r#"put "f$N""#,
    r#"put README"#,
    r#"put pkg/shared; git commit -qm shared pkg/shared"#,
    r#"put "f$N"; git add "f$N"; printf %s "$MORE" > "f$N""#,
    r#"put "f$N"; git add "f$N"; rm "f$N""#,
    r#"put ":odd [name]* $N""#,
    r#"rm -f lines f*"#,
    r#"git update-index --assume-unchanged lines; put lines"#,
    r#"put "f$N"; git add "f$N"; git commit -qm work; git reset -q --hard HEAD~"#,
    r#"put "f$N"; git add "f$N"; git stash -q"#,
    r#"put "r$N.log""#,
    r#"put "build/venv/r$N"; ln -s "$PWD/build" "$CHECKOUT/build""#,
    r#"mkdir -p node_modules/x; echo cache > node_modules/x/y; git init -q node_modules/own; put "node_modules/own/f$N""#,
    r#"mkdir -p .venv/lib; echo cache > .venv/lib/x"#,
    r#"ln -s "/$TEXT" "link$N""#,
    r#"put "$HOME/outside$N/f"; ln -s "$HOME/outside$N" node_modules"#,
    r#"git init -q "app$N"; put "app$N/f""#,
    r#"git init -q pkg; cd pkg; put "f$N"; git add "f$N"; git commit -qm nested; rm "f$N""#,
    r#"enter_submodule; put "f$N"; git add .; git commit -qm lib; git checkout -q origin/main"#,
    r#"enter_submodule; put "f$N"; git stash -qu; printf %s "$MORE" > loose"#,
    r#"put "f$N.nb""#,
    r#"put shared.nb"#,
    r#"put "f$N.txt"; git add "f$N.txt"; git commit -qm converted"#,
    r#"git switch -q side || git switch -q main; put "f$N""#,
    r#"git switch -q --detach; put "f$N"; git add "f$N"; git commit -qm detached; git switch -q -"#,
    r#"git switch -q --detach"#,
    r#"git switch -q "clawteam/t/$(basename "$PWD")""#,
    r#"put "f$N.bin"; git add "f$N.bin"; git commit -qm large"#,
];

/// The user's uncommitted files are all named `mine…`, or ignored.
const USER_ACTIONS: [&str; 9] = [
    r#"put "mine$N"; git add "mine$N"; git commit -qm mine"#,
    r#"put "mine$N""#,
    r#"put mine"#,
    r#"put "mine$N"; git add "mine$N""#,
    r#"git switch -q side"#,
    r#"git switch -q main"#,
    r#"git switch -qc "topic$N""#,
    r#"touch "$HOME/filter-fails""#,
    r#"rm -f "$HOME/filter-fails""#,
];

const HELPERS: &str = r#"
    export GIT_COMMITTER_NAME=hand
    put() { mkdir -p "$(dirname "./$1" | sed 's|^\.//|/|')"; printf %s "$TEXT" > "$1"; }
    enter_submodule() { git submodule -q update --init; test -e lib/.git && cd lib || exit; }
"#;

/// Prints every file and link under the home folder, and every object that git can reach in any repository.
const ALL_THAT_CAN_BE_GOT_BACK: &str = r#"
    find . -name objects -prune -o -name 'meanwhile*' -o -name '*.sample' -o -type f -exec cat {} + -o -type l -exec readlink {} +
    find . -type d -name objects -prune | while read -r objects; do
        export GIT_DIR="${objects%/objects}" GIT_WORK_TREE=.
        git rev-list --objects --no-object-names --all --reflog --indexed-objects | git cat-file --batch
    done
"#;

#[derive(Clone, Debug)]
enum Action {
    Agent(&'static str, &'static str),
    User(&'static str),
}

#[derive(Clone, Debug)]
enum Step {
    Act(Action),
    /// `AGENT` in the command stands for the agent.
    Run(&'static str, &'static str),
    /// The action comes just before one of the merge's calls of git.
    MergeWhile(&'static str, usize, Action),
    Spawn {
        agent: &'static str,
        is_fresh: bool,
        keeps_running: bool,
    },
    FailToSpawn(&'static str),
    MoveDataDir,
}

fn step() -> impl Strategy<Value = Step> {
    let agent = || select(&AGENTS[..]);
    let by_agent =
        || (agent(), select(&AGENT_ACTIONS[..])).prop_map(|(agent, does)| Action::Agent(agent, does));
    let by_user = || select(&USER_ACTIONS[..]).prop_map(Action::User);
    let commands = vec![
        "workspace checkpoint t AGENT",
        "workspace sync t AGENT",
        "workspace merge t AGENT --target main",
        "workspace merge t AGENT --target main --no-cleanup",
        "workspace merge t AGENT --target main --no-cleanup --check true",
        "workspace cleanup t --agent AGENT",
    ];
    prop_oneof![
        20 => by_agent().prop_map(Step::Act),
        4 => by_user().prop_map(Step::Act),
        6 => (agent(), select(commands)).prop_map(|(agent, command)| Step::Run(agent, command)),
        3 => (agent(), 1..50_usize, prop_oneof![1 => by_agent(), 2 => by_user()])
            .prop_map(|(agent, call, action)| Step::MergeWhile(agent, call, action)),
        1 => (agent(), any::<bool>(), any::<bool>())
            .prop_map(|(agent, is_fresh, keeps_running)| Step::Spawn { agent, is_fresh, keeps_running }),
        1 => prop_oneof![agent().prop_map(Step::FailToSpawn), Just(Step::MoveDataDir)],
    ]
}

struct World {
    project: Project,
    data_dir: PathBuf,
    /// Every text that an action was given to write.
    texts: Vec<String>,
}

impl World {
    fn new() -> Self {
        let project = Project::new();
        project.mine(
            r#"export GIT_COMMITTER_NAME=hand
            git init -qb main ~/library; git -C ~/library commit -q --allow-empty -m start
            git submodule -q add ~/library lib
            git config filter.strip.clean 'sed /^OUT/d'
            git config filter.large.clean cat; git config filter.large.required true
            git config filter.large.smudge 'test ! -e ~/filter-fails && cat'
            printf '*.nb filter=strip\n*.txt text\n*.bin filter=large\n' > .gitattributes
            echo /build >> .gitignore; mkdir pkg; touch pkg/shared shared.nb mine
            git add -A; git commit -qm setup; git branch side"#,
        );
        Self { data_dir: project.data(""), project, texts: Vec::new() }
    }

    fn worktree(&self, agent: &str) -> PathBuf {
        self.data_dir.join("workspaces/t").join(agent)
    }

    fn take(&mut self, step: &Step) {
        match step {
            Step::Act(action) => {
                if let Action::Agent(agent, _) = action {
                    self.give_worktree(agent);
                }
                let script = self.script_of(action);
                self.project.program("sh").arg("-c").arg(script).output();
            }
            Step::Run(agent, command) => {
                let line = command.replace("AGENT", agent);
                self.judge(line.contains("merge"), |project| project.cli(&line).output().status.success());
            }
            Step::MergeWhile(agent, call, action) => {
                let script = self.script_of(action);
                // A worktree that is being removed has no agent at work in it.
                let keeps = if matches!(action, Action::Agent(..)) { "--no-cleanup" } else { "" };
                let line = format!("workspace merge t {agent} --target main {keeps}");
                self.judge(true, |project| {
                    project.interrupted(&line, *call, &script).output().status.success()
                });
            }
            Step::Spawn { agent, is_fresh, keeps_running } => {
                let fresh = if *is_fresh { "--fresh" } else { "" };
                let line = format!("spawn subprocess -t t -n {agent} {fresh} -- sleep 60");
                self.judge(false, |project| project.cli(&line).output().status.success());
                if !keeps_running {
                    self.stop(agent);
                }
            }
            Step::FailToSpawn(agent) => {
                self.stop(agent);
                self.judge(false, |project| {
                    project.prepare(agent, true).and_then(|made| made.undo()).is_ok()
                });
            }
            Step::MoveDataDir => {
                AGENTS.into_iter().for_each(|agent| self.stop(agent));
                let moved = self
                    .project
                    .root()
                    .join("moved")
                    .join(self.data_dir.strip_prefix(self.project.root()).unwrap());
                std::fs::create_dir_all(moved.parent().unwrap()).unwrap();
                std::fs::rename(&self.data_dir, &moved).unwrap();
                self.project.host.variables.insert("CLAWTEAM_DATA_DIR".into(), moved.clone().into());
                self.data_dir = moved;
            }
        }
    }

    fn give_worktree(&self, agent: &str) {
        if !self.worktree(agent).exists() {
            self.project.run("team add-member t").arg(agent).output();
            self.judge(false, |project| project.prepare(agent, false).is_ok());
        }
    }

    fn stop(&self, agent: &str) {
        self.project.run("agent stop t").arg(agent).output();
    }

    /// The texts have a line that the filter strips, and a line end that git converts.
    fn script_of(&mut self, action: &Action) -> String {
        let number = self.texts.len();
        let text = format!("<text {number}>\r\nOUT {number}.");
        let more = format!("<more {number}>");
        let (dir, script) = match action {
            Action::Agent(agent, script) => (self.worktree(agent), script),
            Action::User(script) => (self.project.repo.clone(), script),
        };
        let variables =
            format!("N={number} TEXT='{text}' MORE='{more}' CHECKOUT='{}'", self.project.repo.display());
        self.texts.extend([text, more]);
        format!("{HELPERS}\n{variables}\ncd '{}' && test -e .git || exit\n{script}", dir.display())
    }

    /// Runs one command of clawteam's, which says whether it succeeded, and holds it to the promise.
    fn judge(&self, is_merge: bool, command: impl FnOnce(&Project) -> bool) {
        let project = &self.project;
        let texts_before = self.texts_that_can_be_got_back();
        let moves_before = self.moves_by_clawteam();
        let main_before = project.mine("git rev-parse main");

        let succeeded = command(project);

        // What an agent does in the middle of a command may itself overwrite or delete a file.
        let meanwhile = std::fs::read_to_string(project.root().join("meanwhile.done")).unwrap_or_default();
        let _ = std::fs::remove_file(project.root().join("meanwhile.done"));
        let overwrites = ["README", "shared", "lines", "put mine", "> loose", "reset"];
        if !overwrites.iter().any(|word| meanwhile.contains(word)) {
            let texts_after = self.texts_that_can_be_got_back();
            let lost: Vec<_> = texts_before.iter().filter(|text| !texts_after.contains(text)).collect();
            assert!(lost.is_empty(), "lost: {lost:?}");
        }

        let mut moves = self.moves_by_clawteam();
        moves.retain(|entry| !moves_before.contains(entry));
        let was_asked = |entry: &String| is_merge && entry.starts_with("refs/heads/main ");
        assert!(moves.iter().all(was_asked), "moved unasked: {moves:?}");
        project.mine(&format!("git merge-base --is-ancestor {main_before} main; git rev-parse side"));
        let landed = project.mine(&format!("git log --first-parent --committer='^Test' {main_before}..main"));
        assert!(succeeded || landed.is_empty(), "a command that failed has moved main:\n{landed}");

        let status = project.mine("git status --porcelain --ignore-submodules");
        assert!(status.lines().all(|line| line.contains(" mine")), "the checkout has changed:\n{status}");
        let merged = project.mine("git ls-tree -r main");
        assert!(!merged.contains("120000") && !merged.contains(".venv"), "a link or a cache:\n{merged}");
    }

    fn texts_that_can_be_got_back(&self) -> Vec<&String> {
        let output = self.project.program("sh").arg("-c").arg(ALL_THAT_CAN_BE_GOT_BACK).output();
        let everything = String::from_utf8_lossy(&output.stdout);
        self.texts.iter().filter(|text| everything.contains(*text)).collect()
    }

    /// The entries in the reflogs of the user's branches that no action has made.
    fn moves_by_clawteam(&self) -> Vec<String> {
        let entries =
            self.project.mine("cd .git/logs; grep -r --exclude-dir=clawteam . refs/heads | tr : ' '");
        entries.lines().filter(|entry| !entry.contains(" hand <")).map(str::to_owned).collect()
    }
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn no_byte_is_lost_and_no_ref_of_the_users_moves_unasked(steps in prop::collection::vec(step(), 1..40)) {
        let mut world = World::new();
        for step in &steps {
            world.take(step);
        }

        world.judge(false, |project| !project.cli("team cleanup t --force").ok().is_empty());
        assert!(!world.data_dir.join("workspaces/t").exists());
        assert_eq!(world.project.mine("git worktree list | wc -l"), "1");
    }
}
