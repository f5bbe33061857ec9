//! Starting, watching and stopping agents, which are shell scripts.

use super::{Transcript, stand_in};
use crate::worktrees::Project;

/// A project with two programs: `sleeper` runs until it is stopped, and `crasher` until `~/go` exists.
fn project() -> Project {
    let project = Project::new();
    stand_in(&project, "sleeper", "echo \"I am $CLAWTEAM_AGENT_NAME\"; exec sleep 120");
    stand_in(&project, "crasher", "until test -e ~/go; do sleep 0.05; done; echo 'Out of luck'; exit 3");
    project
}

/// Records what the program `cli` is given at each of `spawns`.
fn started_as(cli: &str, spawns: &[&str]) -> Transcript {
    let project = project();
    let recorder = r#"
        test "$1" = session && exit
        { printf '%s\n' "$@"; for word; do case $word in *.toml) cat "$word";; esac; done; env | grep -E '^(OPENCODE|GEMINI|CODEX|CLAUDE)' | LC_ALL=C sort; } > ~/part
        mv ~/part ~/arguments
        exec sleep 120
    "#;
    stand_in(&project, cli, recorder);

    let mut transcript = Transcript::default();
    for options in spawns {
        let script = format!(
            "given rm -f ~/arguments
             $ clawteam spawn subprocess -t t -n ann --replace {options}
             until test -e ~/arguments
             $ cat ~/arguments"
        );
        transcript.play_in(&project, &project.repo, &script);
    }
    transcript
}

#[test]
fn claude_is_given_its_rules_and_its_conversation() {
    // The bypass is left out, since it is refused to root.
    let spawns = ["--task 'Add login' --allow 'cargo test' -- claude", "--resume -- claude --model haiku"];
    assert_transcript!(started_as("claude", &spawns));
}

#[test]
fn codex_is_given_its_sandbox_or_its_bypass() {
    let spawns = ["--allow 'cargo test' -- codex --model gpt-5", "--skip-permissions --resume -- codex"];
    assert_transcript!(started_as("codex", &spawns));
}

#[test]
fn gemini_is_given_its_rules_or_its_bypass() {
    let spawns = ["--allow 'cargo test' -- gemini", "--skip-permissions --resume -- gemini"];
    assert_transcript!(started_as("gemini", &spawns));
}

#[test]
fn opencode_is_given_its_rules_or_its_bypass() {
    let spawns = ["--allow 'cargo test' -- opencode", "--skip-permissions --resume -- opencode"];
    assert_transcript!(started_as("opencode", &spawns));
}

#[test]
fn other_clis_are_given_their_known_flags() {
    let project = project();
    let first_lines = r#"for word; do printf '%s\n' "$word" | head -1; done > ~/part; mv ~/part ~/arguments"#;
    let mut transcript = Transcript::default();
    for cli in ["qwen", "pi", "unknown"] {
        stand_in(&project, cli, &format!("{first_lines}; exec sleep 120"));
        for permissions in ["--no-skip-permissions", "--skip-permissions"] {
            let script = format!(
                "given rm -f ~/arguments
                 $ clawteam spawn subprocess -t t -n ann --replace --task Go {permissions} -- {cli} > /dev/null
                 until test -e ~/arguments
                 $ cat ~/arguments"
            );
            transcript.play_in(&project, &project.repo, &script);
        }
    }
    assert_transcript!(transcript);
}

#[test]
fn an_agent_is_spawned_listed_and_stopped() {
    let script = r#"
        $ clawteam spawn subprocess -t t -n ann -- sleeper
        $ clawteam spawn subprocess -t t -n bob --no-workspace --agent-type tester --json -- sleeper
        until clawteam agent logs t ann | grep 'I am' && clawteam agent logs t bob | grep 'I am'
        $ clawteam task create t Job # [job]
        ann$ clawteam task claim t
        $ clawteam agent list t [--json]
        $ clawteam agent logs t ann [--json]
        $ clawteam agent logs t ann --bytes 4
        $ cat ~/data/teams/t/spawn_registry.json
        $ cat ~/data/workspaces/t/workspace-registry.json
        $ clawteam spawn subprocess -t t -n ann sleeper [--json]
        $ clawteam agent attach t ann
        $ clawteam runtime inject t ann --summary "CI failed" -e "job 412" [--json]
        $ clawteam lifecycle check-zombies --team t [--json]
        $ clawteam lifecycle check-zombies --team t --max-hours 0 [--json]
        $ clawteam lifecycle on-exit --team t --agent ann
        $ clawteam workspace cleanup t --agent ann
        $ clawteam agent stop t ann [--json]
        $ clawteam agent stop t bob --json
        $ clawteam agent stop t bob
        $ clawteam agent logs t ann --follow [--json]
        $ clawteam agent list t
        $ clawteam task list t
        leader$ clawteam inbox receive t
        $ clawteam spawn subprocess -t t -n ann --resume -- sleeper
        $ clawteam team cleanup t --force
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn a_crash_is_reported_to_the_leader_and_frees_the_task() {
    let script = r#"
        $ clawteam spawn subprocess -t t -n ann -- crasher
        $ clawteam task create t Job # [job]
        ann$ clawteam task claim t
        given touch ~/go
        until clawteam inbox peek t -a leader | grep luck && clawteam agent list t | grep exited
        leader$ clawteam inbox peek t [--json]
        $ clawteam agent list t [--json]
        $ clawteam task get t [job] --json
        $ clawteam board show t
        $ cat ~/data/teams/t/spawn_registry.json
        $ clawteam runtime inject t ann --summary Hello
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn an_agent_is_told_who_it_is_and_what_to_do() {
    let project = project();
    let variables = "env | grep ^CLAWTEAM_ | LC_ALL=C sort";
    let recorder = format!(r#"{{ pwd; {variables}; printf '%s\n' "$@"; }} > ~/part; mv ~/part ~/told"#);
    stand_in(&project, "recorder", &format!("{recorder}; exec sleep 120"));
    let script = r#"
        given mkdir -p ~/.claude/skills/tidy && echo 'Keep it tidy.' > ~/.claude/skills/tidy/SKILL.md
        given clawteam profile set mine --agent recorder --model small --env CLAWTEAM_NOTE=hello
        $ clawteam spawn subprocess -t t -n ann --profile mine --task "Add login" --skill tidy
        until test -e ~/told
        $ cat ~/told; rm ~/told
        # The first agent of a new team leads it
        $ clawteam spawn subprocess -t new -n boss --no-workspace --task Lead -- recorder
        until test -e ~/told
        $ cat ~/told
        $ clawteam team status new
    "#;
    assert_transcript!(Transcript::in_repository(&project, script));
}

#[test]
fn a_spawn_that_cannot_work_is_refused_and_leaves_nothing() {
    let script = r#"
        $ clawteam spawn subprocess -t t -n ann no-such-program [--json]
        $ clawteam spawn subproces -t t -n ann sleeper
        $ clawteam spawn subprocess -t t -n "a b" sleeper
        $ clawteam spawn subprocess -t t -n ann --profile nothing
        $ clawteam spawn subprocess -t t -n ann --skill nothing sleeper
        $ clawteam spawn subprocess -t t -n ann --repo missing sleeper
        $ cd ~; clawteam spawn subprocess -t t -n ann --workspace sleeper
        $ clawteam spawn subprocess -t t -n ann --allow "" sleeper
        $ clawteam spawn subprocess -t t -n ann --fresh --resume no-such-program
        $ program=$(command -v clawteam); PATH=~/bin "$program" spawn tmux -t t -n ann --no-workspace sleeper
        $ program=$(command -v clawteam); PATH=~/bin "$program" spawn wsh -t t -n ann --no-workspace sleeper
        $ clawteam agent logs t leader
        $ clawteam agent logs t leadr [--json]
        $ clawteam agent stop t leader
        $ clawteam agent stop t leadr
        $ clawteam agent attach t leader
        $ clawteam board attach t
        $ clawteam runtime inject t leader --summary Hello
        $ clawteam agent list tt
        $ clawteam agent list t
        $ git branch
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn a_template_launches_a_whole_team_or_nothing() {
    let script = r#"
        given printf '[template]\ncommand = "sleeper"\nbackend = "subprocess"\n[template.leader]\nname = "writer"\ntask = "Do {goal}"\n' > ~/pair.toml
        given printf '[[template.agents]]\nname = "reviewer"\n[[template.tasks]]\nname = "write"\nsubject = "Write {goal}"\nowner = "writer"\n' >> ~/pair.toml
        given printf '[[template.tasks]]\nsubject = "Review for {team_name}"\nowner = "reviewer"\nblocked_by = ["write"]\n' >> ~/pair.toml
        $ clawteam launch ~/pair.toml --team one [--json]
        $ clawteam launch ~/pair.toml --team t --goal docs
        $ clawteam launch ~/pair.toml --team one --goal docs --command no-such-program
        $ clawteam launch sofware-dev --goal docs
        $ clawteam team discover
        $ clawteam launch ~/pair.toml --team one --goal docs
        $ clawteam task list one
        $ clawteam agent list one
        $ clawteam launch ~/pair.toml --team two --goal docs --workspace --json
        $ clawteam workspace list two
        $ clawteam team cleanup two --force --json
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn a_crashed_agent_is_restarted_with_its_task() {
    let project = project();
    let body = r#"
        test -e ~/crashed && { printf '%s\n' "$@"; exec sleep 120; }
        until test -e ~/go; do sleep 0.05; done
        touch ~/crashed; exit 3
    "#;
    stand_in(&project, "phoenix", body);
    let script = r#"
        $ clawteam spawn subprocess -t t -n ann --restart 1 --task Go -- phoenix
        $ clawteam task create t Job # [job]
        ann$ clawteam task claim t
        given touch ~/go
        until clawteam agent logs t ann | grep 'ask again' && clawteam agent list t --json | grep '"restarts": 1'
        $ clawteam agent logs t ann
        $ clawteam agent list t
        leader$ clawteam inbox receive t
    "#;
    assert_transcript!(Transcript::in_repository(&project, script));
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_in_a_window_is_woken_at_its_prompt() {
    let project = project();
    stand_in(&project, "repl", r#"while printf '> ' && read -r line; do echo "$line" >> ~/typed; done"#);
    let script = r#"
        $ clawteam spawn tmux -t t -n ann -- repl
        until clawteam agent list t | grep idle
        $ clawteam runtime inject t ann --summary "CI failed" -e "job 412" --priority high
        until grep 412 ~/typed
        $ clawteam runtime inject t ann --summary Again -s ci --recommended-next-action Rerun --json
        until grep Again ~/typed
        leader$ clawteam inbox send t ann hello
        until grep 'have mail' ~/typed
        $ cat ~/typed
        $ clawteam runtime watch t --agent ann > ~/seen 2>&1 & echo $! > ~/watcher
        until grep hello ~/seen
        given kill $(cat ~/watcher)
        $ cat ~/seen
        $ clawteam agent stop t ann
    "#;
    assert_transcript!(Transcript::in_repository(&project, script));
}
