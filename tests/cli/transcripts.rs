//! What the commands print, word for word, and how they exit.
//!
//! Each test plays a short shell session on a throwaway host, and compares all of it with a snapshot in
//! `transcripts/snapshots/`. After a change that is meant to alter the output, run the tests with
//! `INSTA_UPDATE=always` and read the diff.

/// Compares a transcript with the snapshot that is named after the calling test.
macro_rules! assert_transcript {
    ($transcript:expr) => {{
        let text = $transcript.text;
        crate::transcripts::snapshot_settings().bind(|| insta::assert_snapshot!(text));
    }};
}

mod agents;
mod conversations;
mod hosts;
mod mail;
mod mcp;
mod overviews;
mod records;
mod redaction;
mod settings;
mod tasks;
mod teams;
mod web;
mod worktrees;

use std::path::Path;
use std::process::Output;

use crate::sandbox::{Call, Host, PROGRAM, eventually};
use crate::worktrees::Project;
use redaction::Labels;

/// Commands, each with its standard output, its standard error, and any exit status but 0.
#[derive(Default)]
struct Transcript {
    text: String,
    labels: Labels,
}

impl Transcript {
    /// The transcript of one script on one host.
    #[track_caller]
    fn of(host: &Host, script: &str) -> Self {
        let mut transcript = Self::default();
        transcript.play(host, script);
        transcript
    }

    /// The same, in a project's repository.
    #[track_caller]
    fn in_repository(project: &Project, script: &str) -> Self {
        let mut transcript = Self::default();
        transcript.play_in(project, &project.repo, script);
        transcript
    }

    /// Gives each line of `script` to a shell of its own, in the host's home folder.
    ///
    /// | Line | Meaning |
    /// |---|---|
    /// | `$ COMMAND` | Runs the command, and records it |
    /// | `ann$ COMMAND` | The same, as the agent `ann` |
    /// | `$ COMMAND [--json]` | Runs it twice: without the flag, and with it |
    /// | `$ COMMAND # [a] [b]` | Labels the first new ids that it prints, which later lines may use |
    /// | `given COMMAND` | Runs a command that must succeed, and does not record it |
    /// | `until COMMAND` | The same, but tries again until it succeeds |
    /// | `# TEXT` | Records a heading |
    #[track_caller]
    fn play(&mut self, host: &Host, script: &str) {
        self.play_in(host, host.root(), script);
    }

    #[track_caller]
    fn play_in(&mut self, host: &Host, folder: &Path, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if line.starts_with("# ") {
                self.text += &format!("{line}\n\n");
            } else if let Some(command) = line.strip_prefix("given ") {
                self.shell(host, folder, command).ok();
            } else if let Some(command) = line.strip_prefix("until ") {
                eventually(command, || self.shell(host, folder, command).output().status.success());
            } else if let Some(plain) = line.strip_suffix(" [--json]") {
                self.run(host, folder, plain);
                self.run(host, folder, &format!("{plain} --json"));
            } else {
                self.run(host, folder, line);
            }
        }
    }

    fn run(&mut self, host: &Host, folder: &Path, line: &str) {
        let (line, names) = line.split_once(" # ").unwrap_or((line, ""));
        let (agent, command) = line.split_once("$ ").expect("a command follows a prompt");

        let mut call = self.shell(host, folder, command);
        if !agent.is_empty() {
            call = call.env("CLAWTEAM_AGENT_NAME", agent);
        }
        let printed = describe(&call.output());

        self.labels.name_new_ids(&printed, names);
        self.record(line, &printed);
    }

    /// A shell that finds `clawteam`, and the stand-in programs in `~/bin`.
    fn shell(&self, host: &Host, folder: &Path, command: &str) -> Call {
        let stand_ins = host.root().join("bin");
        let built = Path::new(PROGRAM).parent().unwrap();
        let path =
            format!("{}:{}:{}", stand_ins.display(), built.display(), host.variables["PATH"].display());

        let mut call = host.program("sh").arg("-c").arg(self.labels.to_ids(command)).env("PATH", path);
        call.0.current_dir(folder);
        call
    }

    fn record(&mut self, request: &str, answer: &str) {
        let answer = self.labels.redact(answer);
        self.text += &format!("{request}\n{answer}\n");
    }

    /// Records the paths in the data dir. They are sorted by their labels, since ids have no steady order.
    fn list_files(&mut self, host: &Host) {
        let mut lines = Vec::new();
        for (path, content) in host.files() {
            let relative = path.strip_prefix(host.data("")).unwrap();
            let ending = if content.is_some() { "" } else { "/" };
            lines.push(self.labels.redact(&format!("{}{ending}\n", relative.display())));
        }
        lines.sort();
        self.record("# The data dir", &lines.concat());
    }
}

fn snapshot_settings() -> insta::Settings {
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for (pattern, replacement) in redaction::FILTERS {
        settings.add_filter(pattern, *replacement);
    }
    settings
}

fn describe(output: &Output) -> String {
    let mut text = whole_lines(&output.stdout);
    if !output.stderr.is_empty() {
        text += &format!("[stderr]\n{}", whole_lines(&output.stderr));
    }
    if !output.status.success() {
        text += &format!("[{}]\n", output.status);
    }
    text
}

fn whole_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if text.is_empty() || text.ends_with('\n') { text.into_owned() } else { format!("{text}[no newline]\n") }
}

/// Team `t`, with `leader`, `ann` and `bob`.
fn team() -> Host {
    Host::new().with_team(&["ann", "bob"])
}

/// Puts a shell script in `~/bin`.
fn stand_in(host: &Host, name: &str, body: &str) {
    // Another process writes it, since a fork of this one could hold it open while it is run.
    let install = format!("mkdir -p bin; cat > bin/{name}; chmod +x bin/{name}");
    host.program("sh").arg("-ec").arg(install).stdin(format!("#!/bin/sh\n{body}\n")).ok();
}
