//! Agents in a window.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::{Site, kill};
use crate::sandbox::{assert_says, eventually};

/// Records each line that it is given at its prompt.
const REPL: &str = r#"while printf '> ' && IFS= read -r line; do printf '%s\n' "$line" >> ~/lines; done"#;
const MAIL: &str = "[clawteam] You have mail. Run: clawteam next t\n";
/// Long enough for a notice that should not come to have come.
const A_WHILE: Duration = Duration::from_millis(1500);
/// It answers as `wsh` does, with a tmux session for a block, and stores its variables as that does.
const WSH: &str = r#"echo "$*" >> ~/wsh-calls
    export TMUX_TMPDIR=$HOME
    case $1 in
    run) env > ~/wave-database
         while [ "$1" != -- ]; do shift; done; shift
         tmux new-session -d -s 5f3a -- "$@" && echo 'run block created: block:5f3a' ;;
    termscrollback) tmux capture-pane -p -t "$3" ;;
    deleteblock) tmux kill-session -t "$3" ;;
    esac"#;

impl Site {
    fn press(&self, agent: &str, keys: &str) {
        self.tmux("send-keys -t").arg(self.registry()[agent]["tmux_pane"].as_str().unwrap()).args(keys).ok();
    }

    /// A stand-in that shows Claude Code's recorded screens, each until it gets a key.
    fn claude_showing(&self, screens: &str) {
        let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/src/clis/screens/samples");
        let script = format!(
            r#"stty raw -echo opost
            for screen in {screens}; do
                printf '\033[2J\033[H'; cat '{samples}'/claude-$screen.txt
                dd bs=64 count=1 2>/dev/null | cat -v >> ~/keys
            done"#
        );
        self.script("bin/claude", &script);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_slow_program_gets_its_whole_prompt_once_and_only_when_it_is_ready() {
    let site = Site::new();
    let task = format!("{}; `x` $(y)", "long ".repeat(2000));
    let slow = format!("echo Loading; sleep 3; perl -MPOSIX -e 'tcflush(0, TCIFLUSH)'; {REPL}");
    site.run("config set spawn_ready_timeout 1").ok();
    site.start("ann", &format!("tmux --task '{task}'"), &slow);
    site.text_with("lines", "run it again.");
    sleep(A_WHILE);
    assert_eq!(site.text("lines").matches("You are ann").count(), 1);
    assert_says(&site.text("lines"), &task);
}

#[test]
#[ignore = "needs tmux"]
fn the_environment_arrives_whole_and_stays_out_of_tmux() {
    let site = Site::new();
    site.tmux("new-session -d -s clawteam-t2").ok();
    let big = "a'\"$b\n".repeat(9000);
    let script = r#"open my $file, ">", "$ENV{HOME}/seen"; print $file "$ENV{BIG}$ENV{'ODD(X86)'}$ENV{TMUX_PANE}"; close $file; sleep 60"#;
    site.spawn("tmux -n 1.x --no-workspace -- perl -e")
        .arg(script)
        .env("BIG", &big)
        .env("ODD(X86)", "!")
        .env("TMUX_PANE", "%9")
        .ok();
    assert_eq!(site.text_with("seen", "%"), format!("{big}!%1"));
    assert_eq!(site.tmux("list-windows -t =clawteam-t -F '#W'").ok(), "1.x\n");
    assert!(!site.tmux("show-environment -g").ok().contains("BIG"));
}

#[test]
#[ignore = "needs tmux"]
fn a_program_that_dies_in_its_window_fails_the_spawn_and_leaves_no_pane() {
    let site = Site::new();
    site.tmux("new-session -d -s other ; set-option -g remain-on-exit on").ok();
    assert_says(
        &site.spawn("tmux -n ann -- sh -c 'echo no key; exit 3'").refused(),
        "status 3 as it started.\\nIts last output:\\nno key",
    );
    assert_eq!(site.tmux("list-panes -a -F '#S'").ok(), "other\n");
}

#[test]
#[ignore = "needs tmux"]
fn an_idle_agent_is_woken_once_for_each_piece_of_news() {
    let site = Site::new();
    site.start("ann", "tmux", REPL);
    site.await_state("ann", "idle");
    let watching =
        site.run("runtime watch t --agent ann --exec 'echo $CLAWTEAM_MSG_CONTENT >> ~/watched'").start();
    site.run("inbox send t ann '$(touch ~/ran)'").ok();
    assert_eq!(site.text_with("lines", "mail"), MAIL);
    assert_eq!(site.text_with("watched", "\n"), "$(touch ~/ran)\n");
    drop(watching);
    assert_eq!(site.receive("ann").len(), 1);
    site.task("Others --owner leader");
    sleep(A_WHILE);
    site.task("Hers");
    site.text_with("lines", "task");
    for summary in ["one\nline", "two"] {
        site.run("runtime inject t ann --summary").arg(summary).ok();
    }
    let rest = "[clawteam] A task is ready. Run: clawteam next t\n[clawteam] From system: one line\n[clawteam] From system: two\n";
    assert_eq!(site.text_with("lines", "two"), format!("{MAIL}{rest}"));
    assert_says(&site.run("runtime inject t leader --summary hi").refused(), "no prompt");
}

#[test]
#[ignore = "needs tmux"]
fn a_leader_is_woken_by_mail_but_leaves_unowned_tasks_to_its_workers() {
    let site = Site::new();
    site.start("leader", "tmux --no-workspace", REPL);
    site.await_state("leader", "idle");
    site.task("Anyones");
    sleep(A_WHILE);
    site.run("inbox send t leader hello").ok();
    assert_eq!(site.text_with("lines", "mail"), "[clawteam] You have mail. Run: clawteam inbox receive t\n");
}

#[test]
#[ignore = "needs tmux"]
fn nothing_is_typed_into_work_or_half_typed_input_nor_for_mail_already_read() {
    let site = Site::new();
    site.start("ann", "tmux", &format!("echo Working; until [ -e ~/go ]; do sleep 0.2; done; {REPL}"));
    site.run("inbox send t ann early").ok();
    sleep(A_WHILE);
    site.receive("ann");
    site.put("go", "");
    site.await_state("ann", "idle");
    site.press("ann", "'half >'");
    eventually("it shows", || site.run("agent logs t ann").ok().contains("half >"));
    site.run("inbox send t ann late").ok();
    sleep(A_WHILE);
    site.press("ann", "' typed' Enter");
    assert_eq!(site.text_with("lines", "mail"), format!("half > typed\n{MAIL}"));
}

#[test]
#[ignore = "needs tmux"]
fn trust_is_accepted_by_moving_to_its_line_and_anything_else_calls_the_leader() {
    let site = Site::new();
    site.claude_showing("trust trust-chosen bypass idle");
    assert_says(&site.spawn("tmux -n ann").ok(), "Bypass Permissions");
    let told = &site.collect("leader", 1)[0];
    assert_says(told, "clawteam agent attach t ann");
    assert_says(told, "Yes, I accept");
    site.run("inbox send t ann hello").ok();
    sleep(A_WHILE);
    assert_eq!((site.text("keys"), &site.agent("ann")["state"]), ("^[[B^M".into(), &"needs_input".into()));
    assert!(site.receive("leader").is_empty());
}

#[test]
#[ignore = "needs tmux"]
fn a_trust_dialog_after_the_start_is_left_to_a_person() {
    let site = Site::new();
    site.claude_showing("working trust-chosen idle");
    site.spawn("tmux -n ann").ok();
    site.press("ann", "x");
    site.await_state("ann", "needs_input");
    assert_eq!(site.text("keys"), "x");
}

#[test]
fn a_hook_takes_the_news_for_a_leader_that_was_not_spawned() {
    let site = Site::new();
    let mut hook = site.run("runtime wait t --agent leader").start();
    site.run("inbox send t leader hello").ok();
    assert_eq!(hook.child().wait().unwrap().code(), Some(2));
    assert_says(&std::io::read_to_string(hook.child().stderr.take().unwrap()).unwrap(), "You have mail");
    assert_eq!(site.receive("leader"), ["hello"]);
}

#[test]
#[ignore = "needs tmux"]
fn agents_are_told_apart_after_their_panes_are_tiled() {
    let site = Site::new();
    site.start("ann", "tmux", "echo $$ > ~/pid; echo hers; exec sleep 60");
    site.start("bob", "tmux", &format!("trap 'stty size > ~/size' WINCH; echo his; {REPL}"));
    site.start("cy", "tmux", "exec sleep 60");
    let [hers, his] = ["ann", "bob"].map(|agent| site.task_held_by(agent));
    // As the Python tool records one.
    let pid = site.tmux("new-window -d -t =clawteam-t: -P -F '#{pane_pid}' 'echo older; sleep 60'").ok();
    let mut registry = site.registry();
    registry["old"] = json!({ "backend": "tmux", "tmux_target": "clawteam-t:old", "pid": pid.trim().parse::<u32>().unwrap() });
    site.put("data/teams/t/spawn_registry.json", &registry.to_string());
    let team = site.library().team(&"t".parse().unwrap()).unwrap();
    team.tile_panes().and(team.tile_panes()).unwrap();
    assert_eq!(site.tmux("list-panes -a -F '#{window_id}'").ok(), "@3\n".repeat(4));
    eventually("its pane is found", || site.run("agent logs t old").ok().contains("older"));
    assert_says(&site.run("agent logs t bob").ok(), "his");
    kill(site.process_in("pid"));
    assert_says(&site.collect("leader", 1)[0], "Its last output:\nhers");
    assert_eq!([site.status_of(&hers), site.status_of(&his)], ["pending", "in_progress"]);
    site.run("inbox send t bob hello").ok();
    assert_ne!(site.text_with("lines", MAIL), "");
    assert_ne!(site.text_with("size", "\n"), "48 160\n");
    site.tmux("kill-pane -t").arg(site.registry()["cy"]["tmux_pane"].as_str().unwrap()).ok();
    assert_eq!(site.collect("leader", 1), ["Agent 'cy' was stopped."]);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_runs_in_a_wave_block() {
    let site = Site::new();
    site.script("bin/wsh", WSH);
    site.start("ann", "wsh --task Go", REPL);
    assert_says(&site.text_with("lines", "run it again."), "You are ann");
    assert_says(&site.text("wsh-calls"), "setmeta -b 5f3a frame:title=t/ann");
    assert_eq!(site.registry()["ann"]["block_id"], "5f3a");
    site.run("inbox send t ann hello").ok();
    site.text_with("lines", MAIL);
    site.run("agent stop t ann").ok();
    eventually("the block closes", || !site.tmux("has-session -t 5f3a").output().status.success());
}

#[test]
#[ignore = "needs tmux"]
fn a_key_reaches_the_agent_and_not_waves_database() {
    let site = Site::new();
    site.script("bin/wsh", WSH);
    site.script("bin/ann.sh", "echo $SOME_KEY > ~/seen; exec sleep 60");
    site.spawn("wsh -n ann -- ann.sh").env("SOME_KEY", "secret").env("WAVETERM_JWT", "token").ok();

    assert_eq!(site.text_with("seen", "\n"), "secret\n");
    let stored = site.text("wave-database");
    assert_says(&stored, "WAVETERM_JWT=token");
    assert!(!stored.contains("secret") && !stored.contains("CLAWTEAM"), "{stored}");
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_agrees_to_shut_down_is_ended_once_it_is_idle() {
    let site = Site::new();
    let script = r#"while printf '> ' && read -r _; do eval "$(clawteam next t | tail -1)"; done"#;
    site.start("ann", "tmux", script);
    site.run("lifecycle request-shutdown t leader ann").ok();
    let told = site.collect("leader", 2);
    assert!(told[0] == "Shutting down." && told[1].starts_with("Agent 'ann' was stopped."), "{told:?}");
}

#[test]
#[ignore = "needs tmux"]
fn an_unknown_full_screen_program_gets_its_prompt_as_one_paste() {
    let site = Site::new();
    site.run("config set spawn_prompt_delay 0.3").ok();
    let script = r#"stty raw -echo; printf '\033[?2004hType here'
        perl -e '$| = 1; while (select(my $ready = "\1", undef, undef, undef) && sysread(STDIN, $_, 9999)) { print }' > ~/keys"#;
    site.start("ann", "tmux --task 'Go\x1b[201~on'", script);
    let keys = site.text_with("keys", "\r");
    assert!(keys.starts_with("\x1b[200~You are ann") && keys.ends_with("\x1b[201~\r"), "{keys:?}");
    assert_eq!(keys.matches('\x1b').count(), 2, "the task ended the paste early");
}
