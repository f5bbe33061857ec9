//! Spawning under the user's own tmux settings.

use super::Site;
use crate::sandbox::{PROGRAM, assert_says, eventually};

/// Shows each line that it is given at its prompt.
const ECHO: &str = r#"while printf '> ' && read -r line; do echo "got $line"; done"#;
/// A second server, with no settings, whose pane stands for the user's terminal.
const TERMINAL: &str = "-L terminal -f /dev/null";

impl Site {
    fn with_tmux_settings(settings: &str) -> Self {
        let site = Self::new();
        site.put(".tmux.conf", settings);
        site
    }

    /// Runs the shell command `line` in a terminal, which closes when that ends.
    fn open_terminal(&self, line: &str) {
        self.tmux(&format!("{TERMINAL} new-session -d -x 160 -y 48")).arg(format!("unset TMUX; {line}")).ok();
    }

    /// The sessions that clients are attached to, one a line.
    fn attached_sessions(&self) -> String {
        self.tmux("list-clients -F '#{client_session}'").ok()
    }

    /// The ids of all panes, dead ones included. There is none once the server has left.
    fn panes(&self) -> Vec<String> {
        let listed = self.tmux("list-panes -a -F '#{pane_id}'").output().stdout;
        String::from_utf8(listed).unwrap().lines().map(str::to_owned).collect()
    }
}

/// Two agents are spawned, tiled, attached to, left, woken and stopped.
fn agents_work_under(settings: &str) {
    let site = Site::with_tmux_settings(settings);
    site.start("ann", "tmux", ECHO);
    site.start("bob", "tmux", ECHO);
    let panes = ["ann", "bob"].map(|agent| site.registry()[agent]["tmux_pane"].as_str().unwrap().to_owned());

    site.open_terminal(&format!("{PROGRAM} board attach t"));
    eventually("it is attached", || site.attached_sessions() == "clawteam-t\n");
    let window_of = |pane| site.tmux("display-message -p -t").arg(pane).arg("#{window_id}").ok();
    assert_eq!(window_of(&panes[0]), window_of(&panes[1]));

    site.run("inbox send t ann hello").ok();
    eventually("ann is woken", || site.run("agent logs t ann").ok().contains("got [clawteam]"));
    site.tmux("detach-client -s clawteam-t").ok();
    eventually("it is detached", || site.attached_sessions().is_empty());
    site.run("inbox send t bob hello").ok();
    eventually("bob is woken", || site.run("agent logs t bob").ok().contains("got [clawteam]"));

    // One is stopped, and the other ends by itself.
    site.run("agent stop t ann").ok();
    site.tmux("send-keys -t").arg(&panes[1]).arg("C-d").ok();
    eventually("no pane of theirs is left", || !site.panes().iter().any(|pane| panes.contains(pane)));
}

#[test]
#[ignore = "needs tmux"]
fn agents_outlast_a_tmux_that_ends_whatever_is_unattached() {
    agents_work_under("set -g destroy-unattached on\nset -s exit-unattached on\n");
}

#[test]
#[ignore = "needs tmux"]
fn agents_outlast_hooks_that_mark_each_session_to_be_destroyed() {
    agents_work_under(
        "set-hook -g session-created 'set destroy-unattached on'
         set-hook -g client-attached 'set destroy-unattached on'\n",
    );
}

#[test]
#[ignore = "needs tmux"]
fn no_dead_pane_stays_in_a_tmux_that_keeps_them() {
    agents_work_under("set -g remain-on-exit on\nset -s exit-empty off\n");
}

#[test]
#[ignore = "needs tmux"]
fn numbering_naming_and_the_default_shell_do_not_matter() {
    agents_work_under(
        "set -g base-index 7
         set -g pane-base-index 3
         set -g renumber-windows on
         set -g automatic-rename on
         set -g allow-rename on
         set -g default-shell /bin/false
         set -g default-command 'exit 1'\n",
    );
}

#[test]
#[ignore = "needs tmux"]
fn hooks_that_print_fail_or_split_do_not_matter() {
    agents_work_under(
        "set-hook -g after-new-session 'display-message -p welcome ; split-window -d sleep 60'
         set-hook -g after-new-window 'select-window -t no-such-window'\n",
    );
}

#[test]
#[ignore = "needs tmux"]
fn the_users_own_session_keeps_its_settings_and_outlasts_an_attach() {
    let site = Site::with_tmux_settings("set -g destroy-unattached on\nset -g remain-on-exit on\n");
    site.open_terminal("tmux new-session -s theirs sh");
    eventually("their session is there", || site.tmux("has-session -t theirs").output().status.success());
    site.start("ann", "tmux", ECHO);

    site.tmux("send-keys -t theirs:").arg(format!("{PROGRAM} agent attach t ann")).arg("Enter").ok();
    eventually("it is attached", || site.attached_sessions().contains("clawteam-t"));

    assert_says(&site.attached_sessions(), "theirs");
    assert_eq!(site.tmux("show-options -Av -t theirs: destroy-unattached").ok(), "on\n");
    assert_eq!(site.tmux("show-options -Apv -t theirs: remain-on-exit").ok(), "on\n");
}

#[test]
#[ignore = "needs tmux"]
fn windows_of_a_manual_size_do_not_matter() {
    agents_work_under("set -g window-size manual\n");
}

#[test]
#[ignore = "needs tmux"]
fn spawns_at_once_outlast_a_waiting_hook_and_put_the_settings_back() {
    let site = Site::with_tmux_settings(
        r#"set -g destroy-unattached on
           set -g window-size manual
           run 'echo loaded >> ~/loads'
           set-hook -g after-new-session 'run "tmux set -g @greeted yes"'"#,
    );

    std::thread::scope(|scope| {
        for agent in ["ann", "bob", "cy"] {
            scope.spawn(|| site.start(agent, "tmux", ECHO));
        }
    });

    assert_eq!(site.panes().len(), 3);
    let settings =
        site.tmux("show -gv destroy-unattached ';' show -gv window-size ';' show -gv @greeted").ok();
    assert_eq!(settings, "on\nmanual\nyes\n");
    assert_eq!(std::fs::read_to_string(site.root().join("loads")).unwrap(), "loaded\n");
}
