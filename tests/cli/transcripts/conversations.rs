//! Requests and their answers: plans, shutdowns and joining.

use super::{Transcript, team};

#[test]
fn a_plan_is_approved_or_rejected() {
    let script = r#"
        ann$ clawteam plan submit t ann "Add a users table" -s Users # [users]
        given printf 'Step one\nStep two\n' > plan.md
        bob$ clawteam plan submit t bob plan.md --json # [steps]
        ann$ echo Piped | clawteam plan submit t ann # [piped]
        leader$ clawteam inbox peek t [--json]
        bob$ clawteam plan approve t [piped] ann
        leader$ clawteam plan approve t [users] bob
        leader$ clawteam plan approve t [users] ann -f "Go on"
        leader$ clawteam plan reject t [users] ann [--json]
        ann$ clawteam plan submit t ann Again # [again]
        leader$ clawteam plan approve t [again] ann --json
        leader$ clawteam plan reject t [piped] ann
        $ clawteam plan reject t [steps] bob -f "Keep the old routes" --json
        leader$ clawteam plan approve t nothing ann [--json]
        $ clawteam plan submit t anne Text
        $ clawteam plan submit t ann ""
        ann$ clawteam inbox receive t
        bob$ clawteam inbox receive t --json
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_shutdown_is_requested_and_answered_and_idleness_reported() {
    let script = r#"
        $ clawteam lifecycle request-shutdown t leader ann -r "All done" # [for-ann]
        $ clawteam lifecycle request-shutdown t leader bob --json # [for-bob]
        $ clawteam lifecycle request-shutdown t leader anne
        ann$ clawteam inbox peek t [--json]
        bob$ clawteam lifecycle approve-shutdown t [for-ann] bob
        ann$ clawteam lifecycle approve-shutdown t [for-ann] ann [--json]
        bob$ clawteam lifecycle reject-shutdown t [for-bob] bob -r "Tests are running" --json
        $ clawteam lifecycle request-shutdown t leader bob # [again]
        bob$ clawteam lifecycle approve-shutdown t [again] bob --json
        bob$ clawteam lifecycle approve-shutdown t nothing bob [--json]
        ann$ clawteam lifecycle idle t
        bob$ clawteam lifecycle idle t --last-task abc --task-status completed --json
        $ clawteam lifecycle idle t
        leader$ clawteam inbox peek t [--json]
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn an_applicant_is_let_in_or_turned_down() {
    let script = r#"
        $ clawteam team request-join t cy -c tests --no-wait # [cy]
        $ clawteam team request-join t dee --no-wait --json # [dee]
        $ clawteam team request-join t ann --timeout 0.05 # [ann]
        $ clawteam team request-join t eve --timeout 0.05 --json # [eve]
        $ clawteam team join-status t join-[cy] [--json]
        leader$ clawteam inbox peek t
        leader$ clawteam inbox peek t --limit 1 --json
        leader$ clawteam team approve-join t join-[cy]
        leader$ clawteam team approve-join t join-[cy] [--json]
        leader$ clawteam team reject-join t join-[cy]
        leader$ clawteam team reject-join t join-[dee] -r "The team is full" [--json]
        leader$ clawteam team approve-join t join-[ann]
        leader$ clawteam team reject-join t join-[ann] --json
        bob$ clawteam team approve-join t join-[eve] --assigned-name eva --json
        $ clawteam team join-status t join-[cy] [--json]
        $ clawteam team join-status t join-[dee] [--json]
        $ clawteam team join-status t join-nothing [--json]
        $ clawteam team approve-join t join-nothing
        $ clawteam team request-join tt cy --no-wait
        $ clawteam team status t
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}
