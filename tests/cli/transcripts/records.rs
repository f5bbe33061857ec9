//! Costs, sessions and snapshots.

use super::{Transcript, team};

#[test]
fn costs_are_summed_and_a_passed_budget_is_reported() {
    let script = r#"
        $ clawteam cost show t [--json]
        $ clawteam cost budget t 1 [--json]
        ann$ clawteam cost report t --input-tokens 12000 --output-tokens 800 --cost-cents 4.5 --provider acme --model large
        $ clawteam cost report t --agent bob --cost-cents 150 --json
        $ clawteam cost report t --cost-cents 1
        $ clawteam cost show t [--json]
        $ clawteam cost show t --agent ann
        leader$ clawteam inbox receive t
        $ clawteam cost budget t 0
        $ clawteam cost budget t lots
        $ clawteam cost budget t -- -1
        ann$ clawteam cost report t --cost-cents NaN [--json]
        $ clawteam cost report t --agent anne
        $ clawteam cost show t --agent anne
        $ clawteam cost show tt
        given echo '{broken' > data/costs/t/cost-broken.json
        $ clawteam cost show t --agent bob
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_session_is_saved_shown_and_cleared() {
    let script = r#"
        $ clawteam session show t [--json]
        ann$ clawteam session save t --session-id talk-1 --last-task abc
        $ clawteam session save t --agent ann --last-task def --json
        $ clawteam session save t --agent bob --session-id talk-2
        $ clawteam session show t [--json]
        $ clawteam session show t --agent ann [--json]
        $ clawteam session show t --agent leader [--json]
        $ clawteam session save t --session-id talk-3
        $ clawteam session save t --agent anne
        $ clawteam session clear t --agent ann [--json]
        $ clawteam session clear t [--json]
        $ clawteam session show tt
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_snapshot_brings_a_team_back() {
    let script = r#"
        $ clawteam team snapshots t [--json]
        $ clawteam task create t Kept # [kept]
        given clawteam inbox send t ann unread -f bob && clawteam session save t -a ann -s talk
        given clawteam cost report t -a ann --cost-cents 5
        $ clawteam team snapshot t --tag planned
        given clawteam team snapshots t | grep -o '[0-9T]*-planned' | head -1 > id
        $ cat data/snapshots/t/snap-*
        given clawteam task delete t [kept] && clawteam task create t Later && clawteam inbox receive t -a ann
        given clawteam team add-member t cy
        $ clawteam team snapshot t --tag "second try" --json
        $ clawteam team snapshots t [--json]
        $ clawteam team restore t $(cat id) --dry-run [--json]
        $ clawteam team restore t $(cat id) [--json]
        $ clawteam team restore t $(cat id) --force
        $ clawteam task list t
        $ clawteam team status t
        ann$ clawteam inbox peek t
        given clawteam team cleanup t --force
        $ clawteam team restore t $(cat id) --force --json
        $ clawteam task list t
        $ clawteam team snapshot-delete t $(cat id)
        $ clawteam team snapshot-delete t $(clawteam team snapshots t | grep -o '[0-9T]*-second[^ ]*' | head -1) --json
        $ clawteam team restore t nothing --force [--json]
        $ clawteam team snapshot-delete t ../x
        $ clawteam team snapshot tt
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}
