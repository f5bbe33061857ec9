//! A person's terminal, for the commands that draw on one.

use crate::sandbox::{Host, PROGRAM, eventually};

/// A terminal of its own tmux server, apart from the one that agents run in.
pub struct Terminal<'a>(&'a Host);

impl<'a> Terminal<'a> {
    /// Runs a shell line in which `$0` is clawteam, and then says how it ended.
    pub fn running(host: &'a Host, line: &str, width: usize) -> Self {
        let script = format!("{line}; echo ended with $?; exec sleep 600");
        let session = format!("-u -L terminal new-session -d -x {width} -y 40 sh -c");
        host.program("tmux").args(&session).arg(script).arg(PROGRAM).ok();
        Self(host)
    }

    pub fn tmux(&self, line: &str) -> String {
        self.0.program("tmux").args("-u -L terminal").args(line).ok()
    }

    pub fn press(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }

    /// Types a line, and presses Enter.
    pub fn enter(&self, line: &str) {
        self.0.program("tmux").args("-u -L terminal send-keys -l").arg(line).ok();
        self.press("Enter");
    }

    /// The screen, once it holds `wanted`.
    #[track_caller]
    pub fn showing(&self, wanted: &str) -> String {
        let mut screen = String::new();
        eventually(wanted, || {
            screen = self.screen();
            screen.contains(wanted)
        });
        screen
    }

    #[track_caller]
    pub fn await_without(&self, unwanted: &str) {
        eventually(&format!("no {unwanted:?}"), || !self.screen().contains(unwanted));
    }

    fn screen(&self) -> String {
        self.tmux("capture-pane -p -J -S -100")
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = self.0.program("tmux").args("-u -L terminal capture-pane -p").output().stdout;
            println!("the terminal shows:\n{}", String::from_utf8_lossy(&shown));
        }
        self.0.program("tmux").args("-L terminal kill-server").output();
    }
}
