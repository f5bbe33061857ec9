//! Sending and reading mail on one host.

use super::{Transcript, team};

#[test]
fn mail_is_sent_peeked_at_received_and_logged() {
    let script = r#"
        $ clawteam inbox log t [--json]
        leader$ clawteam inbox send t ann "Start on auth" # [first]
        $ clawteam inbox send t ann "With a key" --from bob --key review --json
        $ printf 'two\nlines 你好\n' | clawteam inbox send t ANN
        bob$ printf 'one\n\ntwo\n' | clawteam inbox send t leader --each-line
        bob$ printf 'three\n' | clawteam inbox send t leader --each-line --json
        ann$ clawteam inbox send t leader --reply-to [first] -- --done
        ann$ clawteam inbox peek t [--json]
        $ clawteam inbox peek t --agent ann --limit 1
        ann$ clawteam inbox receive t --limit 1
        ann$ clawteam inbox receive t --wait --json
        ann$ clawteam inbox receive t [--json]
        ann$ clawteam inbox receive t --timeout 0.05 [--json]
        ann$ clawteam inbox peek t [--json]
        leader$ clawteam inbox receive t
        $ clawteam inbox log t
        $ clawteam inbox log t --agent bob --limit 2 [--json]
        $ CLAWTEAM_TIMEZONE=Nowhere/Land clawteam inbox log t --limit 1
        $ clawteam team prune t --older-than 30d [--json]
        $ clawteam team prune t --older-than soon
        $ clawteam team prune t --older-than 0
        $ clawteam inbox log t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_broadcast_reaches_everyone_else_and_early_mail_waits() {
    let script = r#"
        leader$ clawteam inbox broadcast t "The schema has changed"
        ann$ echo piped | clawteam inbox broadcast t --key news --json
        bob$ clawteam inbox receive t
        leader$ clawteam inbox receive t --json
        $ clawteam inbox send t cy early [--json]
        $ clawteam inbox send t cy early --force
        given clawteam team add-member t cy
        cy$ clawteam inbox receive t
        given clawteam team spawn-team alone
        leader$ clawteam inbox broadcast alone anyone [--json]
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_question_waits_for_its_reply() {
    let script = r#"
        ann$ clawteam inbox ask t bob "Anyone there?" --timeout 0.05 [--json]
        bob$ clawteam inbox receive t
        given echo 'clawteam inbox send t ann Postgres -f leader --reply-to "$(clawteam inbox receive t -a leader -t 30 --json | grep requestId | cut -d\" -f4)"' > reply
        ann$ sh reply > /dev/null & clawteam inbox ask t leader "Which database?" --timeout 30; wait
        ann$ sh reply > /dev/null & clawteam inbox ask t leader "Which one?" --timeout 30 --json; wait
        ann$ clawteam inbox ask t bbo Hello
        $ clawteam inbox ask t bob Hello --timeout 0.05
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_watch_prints_each_message_and_runs_its_command() {
    let script = r#"
        given clawteam inbox send t ann one -f bob
        ann$ clawteam inbox watch t --exec 'echo "$CLAWTEAM_MSG_FROM $CLAWTEAM_MSG_TO $CLAWTEAM_MSG_TYPE $CLAWTEAM_MSG_CONTENT" > seen' > printed 2>&1 & echo $! > watcher
        until test -s seen && clawteam inbox peek t -a ann --json | grep '"count": 0'
        given kill $(cat watcher)
        $ cat printed seen
        given clawteam inbox send t bob two -f ann
        bob$ clawteam inbox watch t --json > events 2> errors & echo $! > watcher
        until grep two events
        given kill $(cat watcher)
        $ cat events
        given clawteam inbox send t leader three -f ann
        leader$ clawteam runtime wait t
        $ clawteam inbox watch t --agent anne
        $ clawteam runtime watch t
        $ clawteam runtime wait tt --agent ann
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn bad_mail_is_refused_with_a_hint() {
    let script = r#"
        $ clawteam inbox send tt ann hi [--json]
        $ clawteam inbox send t leadr hi [--json]
        $ clawteam inbox send t ../x hi --force
        $ clawteam inbox send t ann hi --type shout
        $ clawteam inbox send t ann hi --reply-to 123 [--json]
        $ clawteam inbox send t ann
        $ clawteam inbox send t ann ""
        $ clawteam inbox send t ann hi --each-line
        $ clawteam inbox send t ann hi --from stranger
        $ printf '\377\376\375' | clawteam inbox send t ann
        $ clawteam inbox broadcast tt hi
        $ clawteam inbox receive t [--json]
        $ clawteam inbox receive t --agent anne
        $ clawteam inbox receive t --agent ann --timeout soon
        $ clawteam inbox peek t --agent anne
        $ clawteam inbox log t --agent anne
        $ clawteam inbox peek t --agent ann
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn damaged_mail_is_set_aside_then_requeued_or_purged() {
    let script = r#"
        $ clawteam inbox dead-letters t [--json]
        given clawteam inbox send t ann good -f bob
        given echo '{broken' > data/teams/t/inboxes/ann/msg-1-a.json
        given echo '[]' > data/teams/t/inboxes/ann/msg-2-b.json
        ann$ clawteam inbox peek t
        ann$ clawteam inbox receive t
        $ clawteam inbox dead-letters t [--json]
        $ clawteam inbox dead-letters t --agent bob
        $ clawteam inbox dead-letters t --agent anne
        $ clawteam inbox dead-letters t msg-9-z.json --requeue
        $ clawteam inbox dead-letters t --requeue --purge
        $ cat data/teams/t/dead_letters/ann/msg-1-a.json.meta.json
        given echo '{"from": "bob", "content": "mended"}' > data/teams/t/dead_letters/ann/msg-1-a.json
        $ clawteam inbox dead-letters t msg-1-a.json --requeue
        ann$ clawteam inbox receive t
        $ clawteam inbox dead-letters t --requeue --json
        ann$ clawteam inbox receive t --json
        $ clawteam inbox dead-letters t --purge [--json]
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}
