//! The `workspace` and `context` commands, on a real repository.

use super::Transcript;
use crate::worktrees::Project;

/// A project in which `ann` and `bob` have worktrees, at `$ANN` and `$BOB`, and are not running.
pub fn project() -> Project {
    let mut host = crate::sandbox::Host::new().with_team(&[]);
    for (variable, agent) in [("ANN", "ann"), ("BOB", "bob")] {
        let worktree = host.data("workspaces/t").join(agent);
        host.variables.insert(variable.into(), worktree.into());
    }
    // With one date for all commits, their order does not depend on how fast the test runs.
    for variable in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        host.variables.insert(variable.into(), "2001-02-03T04:05:06Z".into());
    }

    let project = Project::on(host);
    project.start_repository();
    for agent in ["ann", "bob"] {
        project.running(agent);
        project.run("agent stop t").arg(agent).ok();
    }
    project
}

#[test]
fn work_is_checkpointed_described_and_merged() {
    let script = r#"
        $ clawteam workspace list t [--json]
        $ clawteam workspace status t ann
        $ clawteam context files t
        $ clawteam context log t
        $ clawteam context inject t ann
        $ clawteam workspace checkpoint t ann [--json]
        $ clawteam workspace merge t ann --no-cleanup [--json]
        given echo parser > $ANN/parser && echo 21 >> $ANN/lines && echo routes > $BOB/routes
        $ clawteam workspace status t ann [--json]
        $ clawteam workspace checkpoint t ann -m "Add the parser"
        $ GIT_AUTHOR_DATE=2001-02-04T00:00:00Z GIT_COMMITTER_DATE=2001-02-04T00:00:00Z clawteam workspace checkpoint t bob -m "Add routes" --json
        $ clawteam workspace status t ann
        $ clawteam context diff t ann [--json]
        $ clawteam context files t [--json]
        $ clawteam context log t [--json]
        $ clawteam context log t -n 1
        $ clawteam context conflicts t [--json]
        $ clawteam context inject t bob [--json]
        $ clawteam agent list t
        $ clawteam workspace merge t ann --check 'echo Tests fail; exit 1' [--json]
        $ clawteam workspace merge t ann --check 'test -e parser'
        bob$ clawteam workspace sync t [--json]
        $ clawteam workspace merge t bob --no-cleanup --json
        $ git log --topo-order --format=%s; git status --short; git branch; LC_ALL=C ls
        $ clawteam workspace list t
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn a_conflict_is_foreseen_and_stops_a_merge() {
    let script = r#"
        given echo ann > $ANN/README && echo bob > $BOB/README
        given clawteam workspace checkpoint t ann -m Ann
        $ clawteam context conflicts t [--json]
        $ clawteam context inject t bob
        $ clawteam board show t
        given clawteam workspace checkpoint t bob -m Bob && echo mine > README
        $ clawteam workspace merge t ann [--json]
        given git checkout README
        $ clawteam workspace merge t ann
        $ clawteam context conflicts t
        $ clawteam workspace merge t bob [--json]
        $ clawteam workspace sync t bob [--json]
        $ clawteam workspace status t bob
        $ clawteam workspace checkpoint t bob
        $ git status --short; cat README
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn finished_work_is_merged_in_the_order_of_its_tasks() {
    let script = r#"
        $ clawteam task create t First -o bob # [first]
        $ clawteam task create t Second -o ann --blocked-by [first] # [second]
        given echo first > $BOB/first && clawteam workspace checkpoint t bob -m First
        $ clawteam workspace merge t --all [--json]
        bob$ clawteam task claim t
        bob$ clawteam task update t [first] -s completed --json
        ann$ clawteam next t
        $ clawteam workspace sync t ann
        given echo second > $ANN/second
        ann$ clawteam task update t [second] -s completed
        given git branch release
        $ clawteam workspace merge t --all --target release --no-cleanup --json
        given clawteam workspace checkpoint t ann -m Second
        $ clawteam workspace merge t --all --check false
        $ clawteam workspace merge t --all
        $ git log --topo-order --format=%s; git branch
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}

#[test]
fn removing_a_worktree_saves_its_work() {
    let script = r#"
        $ clawteam workspace status t anne [--json]
        $ clawteam workspace status t leader
        $ clawteam context diff t leader
        $ clawteam workspace merge t
        $ clawteam workspace merge t ann --all
        $ clawteam workspace merge t ann --target nowhere
        $ clawteam workspace sync t
        $ clawteam workspace list tt
        given echo draft > $ANN/draft && echo secret > $ANN/.env && echo draft > $BOB/draft
        $ clawteam workspace cleanup t --agent ann
        $ clawteam spawn subprocess -t t -n bob --fresh -- sleep 120
        given clawteam agent stop t bob && echo again > $BOB/draft
        $ clawteam workspace cleanup t --json
        $ clawteam workspace cleanup t
        $ clawteam workspace list t [--json]
        given clawteam spawn subprocess -t t -n cy -- sleep 120 && echo draft > ~/data/workspaces/t/cy/draft
        $ clawteam team cleanup t --force
        $ git for-each-ref --format='%(refname)'
    "#;
    assert_transcript!(Transcript::in_repository(&project(), script));
}
