//! Settings, identity, profiles, hooks, templates and the skill.

use super::{Transcript, stand_in, team};
use crate::sandbox::Host;

#[test]
fn settings_are_shown_with_their_source_and_changed() {
    let script = r#"
        $ clawteam config show [--json]
        $ clawteam config set default_backend subprocess
        $ clawteam config set Skip-Permissions yes --json
        $ clawteam config get default_backend [--json]
        $ CLAWTEAM_DEFAULT_BACKEND=wsh clawteam config get default_backend --json
        $ clawteam --transport p2p config get transport --json
        $ cat .clawteam/config.json
        $ clawteam config set default_backend ""
        $ clawteam config get transprot [--json]
        $ clawteam config set transport pigeon
        $ clawteam config set stall_timeout soon
        $ clawteam config set timezone Nowhere/Land
        $ clawteam config set workspace sometimes
        $ CLAWTEAM_TRANSPORT=pigeon clawteam team discover
        $ clawteam config health
        given clawteam team spawn-team t
        $ clawteam config health [--json]
        given echo '{"user": ' > .clawteam/config.json
        $ clawteam config show [--json]
        $ clawteam config set user kim
    "#;
    assert_transcript!(Transcript::of(&Host::new(), script));
}

#[test]
fn an_identity_is_read_from_the_environment() {
    let script = r#"
        $ clawteam identity show [--json]
        $ clawteam identity set --agent-name ann --agent-id a1 --agent-type "code reviewer" --team t [--json]
        $ eval "$(clawteam identity set --agent-name ann --agent-id a1 --team t)"; clawteam identity show [--json]
        $ OH_AGENT_NAME=bob CLAWTEAM_AGENT_LEADER=1 CLAWTEAM_USER=kim clawteam identity show --json
        $ clawteam identity set
        $ clawteam identity set --agent-name "a b"
    "#;
    assert_transcript!(Transcript::of(&Host::new(), script));
}

#[test]
fn a_profile_is_kept_tried_and_shown_without_its_secrets() {
    let host = Host::new();
    stand_in(&host, "claude", r#"echo "$* at $ANTHROPIC_BASE_URL with $ANTHROPIC_AUTH_TOKEN in $MODE""#);
    stand_in(&host, "failing", "echo 'Not logged in' >&2; exit 3");
    let script = r#"
        $ clawteam profile list [--json]
        $ clawteam profile set fast --agent claude --model haiku --description Quick --base-url http://localhost --api-key-env MY_KEY
        $ clawteam profile set fast --env MODE=test --env MY_TOKEN=hush --env-map THEIRS=HOME --arg=--verbose --json
        $ clawteam profile set broken --command "failing --now"
        $ clawteam profile list [--json]
        $ clawteam profile show fast [--json]
        $ cat .clawteam/config.json
        $ clawteam profile test fast [--json]
        $ MY_KEY=made-up clawteam profile test fast [--json]
        $ clawteam profile test broken --prompt Hello [--json]
        $ clawteam profile show fsat [--json]
        $ clawteam profile set empty
        $ clawteam profile set fast --env MODE
        $ clawteam profile remove broken
        $ clawteam profile remove fast --json
        $ clawteam profile remove fast
    "#;
    assert_transcript!(Transcript::of(&host, script));
}

#[test]
fn hooks_are_added_tried_and_removed() {
    let script = r#"
        $ clawteam hook list [--json]
        $ clawteam hook add -e TaskCompleted -c 'echo "$CLAWTEAM_EVENT_TYPE $OH_TEAM_NAME $OH_AGENT_NAME"' -p 2
        $ clawteam hook add -e TaskCompleted -c 'echo oops >&2; exit 3' --json
        $ clawteam hook list [--json]
        $ clawteam hook test -e TaskCompleted -t api -n ann [--json]
        $ clawteam hook test -e WorkerCrash
        $ clawteam task create t Job # [job]
        ann$ clawteam task update t [job] -s completed
        $ clawteam hook add -e TaskComplted -c true [--json]
        $ clawteam hook add -e TaskCompleted -a python -c true
        $ clawteam hook remove -e TaskCompleted -c 'echo oops >&2; exit 3'
        $ clawteam hook remove -e TaskCompleted --json
        $ clawteam hook remove -e TaskCompleted
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn each_event_reaches_its_hook_as_variables() {
    let project = crate::worktrees::Project::new();
    let variables = "env | grep ^OH_ | sed 's/SECONDS=[0-9].*/SECONDS=[duration]/' | LC_ALL=C sort";
    stand_in(&project, "note", &format!("echo $CLAWTEAM_EVENT_TYPE $({variables}) >> ~/events"));
    stand_in(&project, "crasher", "until test -e ~/go; do sleep 0.05; done; exit 3");
    let script = r#"
        given for event in BeforeWorkerSpawn AfterWorkerSpawn WorkerExit WorkerCrash AgentIdle; do clawteam hook add -e $event -c note; done
        given for event in BeforeTaskCreate AfterTaskUpdate TaskCompleted BeforeInboxSend AfterInboxReceive; do clawteam hook add -e $event -c note; done
        given for event in BeforeWorkspaceMerge AfterWorkspaceCleanup TeamShutdown; do clawteam hook add -e $event -c note; done
        given clawteam spawn subprocess -t t -n ann -- crasher
        $ clawteam task create t Job -o ann # [job]
        ann$ clawteam task claim t
        ann$ clawteam task update t [job] -s completed
        ann$ clawteam lifecycle idle t --last-task [job] --task-status completed
        given clawteam inbox send t leader hello -f ann && clawteam inbox receive t -a leader
        given touch ~/go ~/data/workspaces/t/ann/new
        until grep WorkerCrash ~/events && clawteam agent list t | grep exited
        given clawteam workspace checkpoint t ann && clawteam workspace merge t ann
        given clawteam team cleanup t --force
        $ cat ~/events
    "#;
    assert_transcript!(Transcript::in_repository(&project, script));
}

#[test]
fn templates_are_listed_and_shown() {
    let script = r#"
        given mkdir -p .clawteam/templates
        given printf '[template]\ndescription = "Mine"\ncolour = "red"\n[template.leader]\nname = "boss"\ntask = "Do {goal}"\n[[template.tasks]]\nsubject = "Job"\n' > .clawteam/templates/mine.toml
        $ clawteam template list [--json]
        $ clawteam template show software-dev
        $ clawteam template show mine [--json]
        $ clawteam template show sofware-dev [--json]
        given echo '[template' > broken.toml
        $ clawteam template show broken.toml
        $ clawteam template show ./missing.toml
    "#;
    assert_transcript!(Transcript::of(&Host::new(), script));
}

#[test]
fn the_skill_is_installed_where_agents_look() {
    let script = r#"
        $ clawteam skill install [--json]
        $ clawteam skill install --dir skills
        $ find .claude .agents skills -type f | LC_ALL=C sort
        given touch file
        $ clawteam skill install --dir file
    "#;
    assert_transcript!(Transcript::of(&Host::new(), script));
}
