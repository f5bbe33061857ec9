use unicode_width::UnicodeWidthStr;

use crate::sandbox::{Host, assert_says, eventually};
use crate::terminal::Terminal;
use crate::worktrees::Project;

fn with_awkward_text() -> Host {
    let host = Host::new().with_team(&["ann"]);
    host.task(&format!("{} --owner ann", "很长的任务名称".repeat(30)));
    host.run_as("ann", "inbox send t leader").arg("\x1b]2;title\x07\x1b[2Jwiped [b]\nnext").ok();
    host
}

#[test]
fn piped_output_is_plain_and_cannot_steer_a_terminal() {
    let shown = with_awkward_text().run("board show t").ok();
    assert!(!shown.contains(['\x1b', '\x07']), "{shown}");
    assert_says(&shown, "wiped [b] next");
    assert_says(&Host::new().run("board overview").ok(), "No teams");
}

#[test]
#[ignore = "needs tmux"]
fn show_fits_any_width_and_honours_no_color() {
    let host = with_awkward_text();
    for (width, variables) in [(30, ""), (80, ""), (97, "NO_COLOR=1"), (160, "")] {
        let terminal = Terminal::running(&host, &format!("{variables} $0 board show t"), width);
        let screen = terminal.showing("ended with 0");
        assert!(screen.lines().all(|line| line.trim_end().width() <= width), "{screen}");
        assert_says(&screen, "很长的");
        assert_eq!(terminal.tmux("capture-pane -p -e").contains('\x1b'), variables.is_empty());
        drop(terminal);
        eventually("tmux has gone", || {
            !host.program("tmux").args("-L terminal ls").output().status.success()
        });
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_live_board_updates_and_acts_on_keys() {
    let host = with_awkward_text();
    let terminal = Terminal::running(&host, "$0 board live t --interval 600", 120);
    terminal.showing("wiped [b] next");
    host.task("'Fresh task' --priority urgent --description 'All the details'");
    terminal.showing("Fresh task");

    terminal.press("Tab Tab Home Enter");
    terminal.showing("All the details");
    terminal.press("q BTab BTab Down m");
    terminal.showing("To ann:");
    terminal.tmux("set-buffer 'two\nlines 团' ; paste-buffer -p");
    terminal.press("Enter");
    assert_eq!(host.collect("ann", 1), ["two\nlines 团"]);

    host.submit("ann", "Step one\nStep two");
    terminal.showing("ann has a plan");
    terminal.press("BTab Enter");
    terminal.showing("Step two");
    terminal.press("y fine Enter");
    terminal.showing("Approved.");
    assert_eq!(host.run_as("ann", "inbox receive t").json()[0]["feedback"], "fine");

    for size in ["-x 3 -y 2", "-x 20 -y 6", "-x 50 -y 20", "-x 120 -y 40"] {
        terminal.tmux(&format!("resize-window {size}"));
        terminal.press("Tab Enter End Enter");
    }
    terminal.press("C-c");
    terminal.showing("ended with 0");
    assert_eq!(terminal.tmux("display -p '#{alternate_on}#{cursor_flag}'").trim(), "01");
}

#[test]
#[ignore = "needs tmux"]
fn the_live_board_follows_an_agent_and_jumps_to_its_pane_as_attach_does() {
    let project = Project::new();
    for agent in ["ann", "bob"] {
        let echo = "echo I am $CLAWTEAM_AGENT_NAME; while read -r line; do echo heard $line; done";
        project.cli("spawn tmux -t t --no-workspace -n").arg(agent).args("-- sh -c").arg(echo).ok();
    }
    let terminal = Terminal::running(&project, "$0 board live t; $0 board attach t", 120);
    terminal.showing("bob");
    terminal.press("Down f");
    terminal.showing("I am ann");
    project.program("tmux").args("send-keys -t clawteam-t:ann later Enter").ok();
    terminal.showing("heard later");

    terminal.press("a");
    terminal.showing("[clawteam-");
    terminal.press("typed Enter");
    terminal.showing("heard typed");
    terminal.press("C-b d");
    terminal.showing("Output of ann");

    terminal.press("q q");
    assert_says(&terminal.showing("I am bob"), "heard typed");
}

#[test]
#[ignore = "needs tmux"]
fn task_wait_keeps_one_progress_bar_below_the_mail() {
    let host = Host::new().with_team(&[]);
    let tasks = [host.task("One"), host.task("Two")];
    let terminal = Terminal::running(&host, "$0 task wait t", 100);
    terminal.showing("░░░░ 0 of 2 completed");
    host.run("inbox send t leader hello").ok();
    terminal.showing("hello");
    host.run("task update t --status completed").arg(&tasks[0]).ok();
    let screen = terminal.showing("1 of 2 completed");
    assert!(
        screen.contains("█░") && !screen.contains("0 of 2") && screen.find("hello") < screen.find('█'),
        "{screen}"
    );
    host.run("task update t --status completed").arg(&tasks[1]).ok();
    let screen = terminal.showing("ended with 0");
    assert!(screen.contains("Completed 2 tasks") && !screen.contains('█'), "{screen}");
}
