//! Teams, their members, and the command line as a whole.

use super::{Transcript, team};
use crate::sandbox::Host;

#[test]
fn a_team_is_made_listed_and_removed() {
    let script = r#"
        $ clawteam team discover [--json]
        $ clawteam team spawn-team api -d "The REST API"
        $ clawteam team spawn-team web -n boss --agent-type planner --json
        $ clawteam team add-member api ann
        $ clawteam team add-member api bob --agent-type tester --agent-id b0b --json
        $ CLAWTEAM_USER=kim clawteam team add-member api cy --json
        $ clawteam team discover [--json]
        $ clawteam team status api [--json]
        $ clawteam team hosts api [--json]
        $ clawteam team cleanup api [--json]
        $ clawteam team cleanup api --force
        $ clawteam team cleanup web --force --json
        $ clawteam team cleanup web --force [--json]
        $ clawteam team discover
    "#;
    assert_transcript!(Transcript::of(&Host::new(), script));
}

#[test]
fn a_wrong_or_damaged_team_is_named_with_a_hint() {
    let script = r#"
        $ clawteam team spawn-team t [--json]
        $ clawteam team spawn-team T
        $ clawteam team spawn-team ../x [--json]
        $ clawteam team spawn-team ""
        $ clawteam team status tt [--json]
        $ clawteam team status nothing-like-it
        $ clawteam --data-dir elsewhere team status t
        $ clawteam team add-member t ann [--json]
        $ clawteam team add-member t ANN
        $ clawteam team add-member t "a b"
        $ clawteam team add-member tt cy
        given clawteam team spawn-team sound && echo '{"name": ' > data/teams/t/config.json
        $ clawteam team status t [--json]
        $ clawteam team discover [--json]
        $ clawteam inbox send t ann hello
        $ clawteam team spawn-team t
        $ clawteam team cleanup t --force
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn a_mistyped_command_line_is_explained() {
    let script = r#"
        $ clawteam
        $ clawteam tsak list t [--json]
        $ clawteam task lst t
        $ clawteam task
        $ clawteam task list [--json]
        $ clawteam task list t --stats pending
        $ clawteam task list t extra
        $ clawteam inbox receive t --limit many [--json]
        $ clawteam --transport pigeon team discover [--json]
        $ clawteam task claim --help
        $ clawteam help task claim
        $ clawteam --json team status t --data-dir data --transport file | head -3
        $ clawteam --version | sed 's/[0-9][0-9.]*/VERSION/'
        $ clawteam completions dos
        $ clawteam completions fish | grep 'using_subcommand cost'
        $ clawteam manual | head -8
        $ clawteam manual --out man [--json]
        $ LC_ALL=C ls man
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

#[test]
fn the_data_dir_holds_a_file_for_each_record() {
    let host = team();
    let script = r#"
        $ clawteam task create t First -d Details -o ann -p high # [first]
        $ clawteam task create t Second --blocked-by [first] # [second]
        ann$ clawteam task claim t
        leader$ clawteam inbox send t ann hello -k greeting
        ann$ clawteam plan submit t ann "My plan" -s Summary # [plan]
        ann$ clawteam cost report t --cost-cents 5 --json # [cost]
        given clawteam cost budget t 2 && clawteam session save t -a ann -s talk
        given clawteam team snapshot t -t saved
        $ cat data/teams/t/config.json
        $ cat data/tasks/t/task-[first].json
        $ cat data/tasks/t/task-[second].json
        $ cat data/teams/t/inboxes/ann/msg-*
        $ cat data/teams/t/inboxes/leader/msg-*
        $ cat data/plans/t/*
        $ cat data/costs/t/*.json
        $ cat data/sessions/t/*.json
        $ find data -type f ! -perm 600 -o -type d ! -perm 700
    "#;
    let mut transcript = Transcript::of(&host, script);
    transcript.list_files(&host);
    transcript.play(&host, "$ clawteam team cleanup t --force");
    transcript.list_files(&host);
    assert_transcript!(transcript);
}
