//! The task board, and `next`.

use super::{Transcript, team};

#[test]
fn tasks_are_created_listed_edited_and_deleted() {
    let script = r#"
        $ clawteam task list t [--json]
        $ clawteam task stats t
        $ clawteam task graph t
        $ clawteam task create t "Design the schema" -d "Users first" -o ann # [schema]
        $ clawteam task create t "Write the routes" -p urgent --blocked-by [schema] --json # [routes]
        $ clawteam task create t "Pick a database" -p low -o newcomer --blocks [schema] # [database]
        $ clawteam task list t [--json]
        $ clawteam task list t --sort-priority
        $ clawteam task list t --status blocked
        $ clawteam task list t --owner ANN
        $ clawteam task list t --priority low
        $ clawteam task get t [schema] [--json]
        $ clawteam task get t $(echo [routes] | cut -c1-6)
        $ clawteam task stats t [--json]
        $ clawteam task graph t [--json]
        $ clawteam task graph t --mermaid
        $ clawteam task graph t --format mermaid --json
        $ clawteam task update t [routes] --subject Routes -d "All of them" -p high -o bob
        $ clawteam task update t [routes] --remove-blocked-by [schema] --owner "" --json
        $ clawteam task update t [routes] --add-blocked-by [database]
        $ clawteam task update t [routes] --add-blocks [schema]
        $ clawteam task delete t [database]
        $ clawteam task delete t [routes] --json
        $ clawteam task list t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_task_is_claimed_released_reassigned_and_completed() {
    let script = r#"
        $ clawteam task create t Plain # [plain]
        $ clawteam task create t Urgent -p urgent # [urgent]
        $ clawteam task create t "For bob" -o bob -p urgent --blocked-by [urgent] # [bobs]
        ann$ clawteam task claim t
        ann$ clawteam task claim t --json
        $ clawteam task list t
        $ clawteam task get t [urgent]
        # Another agent's hold
        bob$ clawteam task update t [urgent] -s in_progress [--json]
        bob$ clawteam task update t [urgent] -s pending
        bob$ clawteam task update t [urgent] -s completed
        bob$ clawteam task delete t [urgent]
        $ clawteam task update t [urgent] -s completed
        bob$ clawteam task update t [urgent] -d "A note from bob"
        bob$ clawteam task update t [urgent] -o bob
        bob$ clawteam task update t [urgent] -s in_progress --force --json
        # Releasing and reassigning
        bob$ clawteam task update t [urgent] -s pending --json
        ann$ clawteam task update t [urgent] -s in-progress
        leader$ clawteam task update t [urgent] -o ann --json
        ann$ clawteam task update t [urgent] -s in_progress
        leader$ clawteam task update t [urgent] -o bob --json
        leader$ clawteam task update t [urgent] -s blocked
        leader$ clawteam task update t [urgent] -s pending -o ann
        # Dependencies
        bob$ clawteam task update t [bobs] -s in_progress [--json]
        bob$ clawteam task update t [bobs] -s completed
        ann$ clawteam task update t [urgent] -s in_progress
        ann$ clawteam task update t [urgent] -s completed --json
        ann$ clawteam task update t [urgent] -s completed
        $ clawteam task claim t --agent bob
        bob$ clawteam task update t [bobs] -s completed
        $ clawteam task get t [bobs]
        $ clawteam task stats t [--json]
        $ clawteam task graph t
        bob$ clawteam task claim t [--json]
        leader$ clawteam task update t [urgent] -s pending --json
        bob$ clawteam task delete t [plain] --force
        $ clawteam task list t
        $ clawteam inbox log t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_dead_holders_task_returns_to_the_board() {
    let script = r#"
        $ clawteam task create t Job # [job]
        ann$ clawteam task claim t
        $ clawteam lifecycle on-exit --team t --agent ann [--json]
        $ clawteam task get t [job] --json
        bob$ clawteam task claim t
        $ clawteam lifecycle on-crash --team t --agent bob [--json]
        ann$ clawteam task claim t
        given echo '{"ann": {"backend": "subprocess", "pid": 2147483647, "command": []}}' > data/teams/t/spawn_registry.json
        $ clawteam agent list t
        bob$ clawteam task claim t --json
        $ clawteam lifecycle check-zombies --team t [--json]
        $ clawteam lifecycle on-exit --team t --agent anne
        leader$ clawteam inbox receive t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_plan_is_imported_whole_or_not_at_all() {
    let script = r#"
        given printf '[[tasks]]\nname = "schema"\nsubject = "Design"\nowner = "ann"\n[[tasks]]\nsubject = "Routes"\npriority = "high"\nblocked_by = ["schema"]\n' > plan.toml
        $ clawteam task import t plan.toml # [design] [routes]
        $ echo '[{"subject": "Ship", "blocked_by": "[routes]"}]' | clawteam task import t - --json
        $ echo '[{"subject": "Paint", "colour": "red"}]' | clawteam task import t -
        $ echo '[{"name": "a", "blocked_by": ["b"]}, {"name": "b", "blocked_by": ["a"]}]' | clawteam task import t -
        $ echo '[{"name": "schema"}, {"name": "b", "blocked_by": ["shema"]}]' | clawteam task import t - [--json]
        $ echo '[{"name": "a"}, {"name": "a"}]' | clawteam task import t -
        $ echo '[{"subject": "a", "priority": "asap"}]' | clawteam task import t -
        $ echo '[{}]' | clawteam task import t -
        $ echo '[]' | clawteam task import t -
        $ echo '{"tasks": ' | clawteam task import t -
        $ echo 'tasks = what' | clawteam task import t -
        $ clawteam task import t missing.toml
        $ clawteam task graph t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn bad_tasks_are_refused_and_damaged_ones_reported() {
    let script = r#"
        $ clawteam task create t First # [first]
        $ clawteam task create t Second --blocked-by [first] # [second]
        $ clawteam task create tt Job
        $ clawteam task create t ""
        $ clawteam task create t Job -p hihg
        $ clawteam task create t Job -o "a b"
        $ clawteam task create t Job --blocked-by zzz [--json]
        $ clawteam task get t zzz [--json]
        $ clawteam task get t First
        $ clawteam task get t ../x
        $ clawteam task update t [first]
        $ clawteam task update t [first] -s complete
        $ clawteam task update t [first] -s in_progress
        $ clawteam task update t [first] -s pending
        $ clawteam task update t [first] --add-blocked-by [first]
        $ clawteam task update t [first] --add-blocked-by [second] [--json]
        $ clawteam task list t --status soon
        $ clawteam task list t --owner anne
        $ clawteam task claim t [--json]
        $ clawteam task claim t --agent anne
        $ clawteam task delete t zzz
        given echo '{broken' > data/tasks/t/task-[first].json
        $ clawteam task list t [--json]
        $ clawteam task get t [first]
        $ clawteam task stats t [--json]
        ann$ clawteam task claim t
        $ clawteam task wait t --timeout 0.05
        $ clawteam task delete t [first]
        $ clawteam task delete t [first] --force
        $ clawteam task list t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_wait_ends_with_the_last_task_or_at_its_timeout() {
    let script = r#"
        $ clawteam task wait t --timeout 0.05 [--json]
        $ clawteam task create t Job # [job]
        given clawteam inbox send t leader progress -f ann
        $ clawteam task wait t --timeout 0.05
        given clawteam inbox send t bob more -f ann
        $ clawteam task wait t --timeout 0.05 --agent bob --json
        $ clawteam task wait t --agent anne
        ann$ clawteam task update t [job] -s completed
        $ clawteam task wait t [--json]
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn next_gives_a_shutdown_request_then_mail_then_a_task() {
    let script = r#"
        ann$ clawteam next t --timeout 0.05 [--json]
        $ clawteam task create t Job -d "The details" # [job]
        given clawteam inbox send t ann hello -f bob
        $ clawteam lifecycle request-shutdown t leader ann -r "All done" # [request]
        ann$ clawteam next t
        ann$ clawteam lifecycle reject-shutdown t [request] ann -r Busy
        ann$ clawteam next t
        ann$ clawteam next t [--json]
        given clawteam inbox send t bob hello -f ann
        bob$ clawteam next t --json
        given clawteam lifecycle request-shutdown t leader bob
        bob$ clawteam next t --json
        ann$ clawteam task update t [job] -s completed
        ann$ clawteam next t --timeout 0.05 [--json]
        leader$ clawteam next t --timeout 0.05
        $ clawteam next t [--json]
        $ clawteam next t --agent anne
        $ clawteam next tt --agent ann
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}
