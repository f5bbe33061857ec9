//! The `board` commands and the doctor.

use super::{Transcript, stand_in, team};
use crate::sandbox::Host;

#[test]
fn the_board_shows_what_needs_a_person_first() {
    let script = r#"
        $ clawteam board show t
        $ clawteam task create t Done # [done]
        $ clawteam task create t Begun -o ann -p high # [begun]
        $ clawteam task create t Waiting -p urgent --blocked-by [begun] # [waiting]
        given clawteam task create t Open && clawteam task update t [done] -s completed && clawteam task claim t -a ann
        given clawteam inbox broadcast t "Hello all" -f leader && clawteam plan submit t bob "My plan" -s Summary
        given clawteam team request-join t cy -c tests --no-wait
        given clawteam cost budget t 1 && clawteam cost report t -a ann --cost-cents 150
        given echo '{broken' > data/teams/t/inboxes/bob/msg-1-a.json && clawteam inbox receive t -a bob
        given echo '{broken' > data/tasks/t/task-bad.json
        $ clawteam board show t [--json]
        given clawteam team spawn-team other -d "Another team"
        $ clawteam board overview [--json]
        $ clawteam board live other --json > frames 2> errors & echo $! > watcher
        until grep Another frames
        given kill $(cat watcher)
        $ head -1 frames
        $ clawteam board show tt [--json]
        $ clawteam board live tt
        $ clawteam --data-dir empty board overview [--json]
    "#;
    assert_transcript!(Transcript::of(&team(), script));
}

/// A team on a host where `doctor` runs the doctor with only stand-ins on its `PATH`.
fn patient() -> Host {
    let host = team();

    // On a busy disk it warns of a slow write. Such a run is repeated, unless it made repairs.
    let doctor = r#"
        program=$(command -v clawteam)
        for try in $(seq 50); do
            PATH=~/bin "$program" doctor "$@" > ~/findings
            status=$?
            grep -q 'a synced write in' ~/findings && test "$2" != --fix || break
        done
        cat ~/findings; exit $status
    "#;
    stand_in(&host, "doctor", doctor);
    stand_in(&host, "git", "echo git version 2.50.0");
    stand_in(&host, "tmux", "echo tmux 3.5");
    stand_in(&host, "claude", "echo 2.1.0");
    host
}

#[test]
fn the_doctor_names_each_fault_and_its_fix() {
    let script = r#"
        $ doctor [--json]
        $ doctor tt
        $ clawteam task create t Held # [held]
        given clawteam task claim t -a ann && clawteam inbox send t bob hello
        given echo '{"ann": {"backend": "subprocess", "pid": 2147483647, "command": []}}' > data/teams/t/spawn_registry.json
        given touch -t 200102030405 data/tasks/t/.tmp-left
        given echo '{broken' > data/teams/t/inboxes/bob/msg-1-a.json
        given rm bin/tmux bin/claude && echo 'echo git version 2.20.0; exit' > old && sed -i.bak '1r old' bin/git
        $ doctor t
        $ doctor t --fix | sed -n '/^Team/,/^$/p'
        given echo '{broken' > data/tasks/t/task-bad.json
        $ doctor t --json
        given mkdir .clawteam && echo '{broken' > .clawteam/config.json
        $ doctor
    "#;
    assert_transcript!(Transcript::of(&patient(), script));
}
