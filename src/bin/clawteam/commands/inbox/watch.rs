//! `inbox watch`: prints each message as it comes, and may run a command for it.
//!
//! `runtime watch` takes the same arguments, and passes messages on in the same way.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::time::Duration;

use clap::Args;
use clawteam::message::Message;
use clawteam::time::parse_duration;
use clawteam::{Error, Name, Result, Watch};
use serde_json::json;

use crate::app::App;
use crate::render::mail::{self, MailView};

/// Linux refuses to start a program with a variable of 128 KiB.
const MOST_VARIABLE_BYTES: usize = 120 << 10;

#[derive(Args)]
pub struct WatchArgs {
    /// The team
    pub team: Name,
    /// Whose mail [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    pub agent: Option<String>,
    /// Seconds between looks on a file system that sends no notifications
    #[arg(short, long, default_value = "1.0", value_parser = parse_duration)]
    pub poll_interval: Duration,
    /// A shell command to run for each message. It gets CLAWTEAM_MSG_FROM, _TO, _TYPE, _ID,
    /// _TIMESTAMP, _CONTENT and _JSON (each left out past 120 KiB), and the JSON on standard input
    #[arg(short, long, value_name = "COMMAND")]
    exec: Option<String>,
}

pub fn run(app: &App, args: WatchArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let inbox = team.inbox(args.agent.as_deref())?;
    let view = MailView::of(&team)?;
    let mut watch = Watch::new(None).looking_every(args.poll_interval);

    // One at a time under --exec, so that an interruption repeats at most one command.
    let batch_size = if args.exec.is_some() { 1 } else { usize::MAX };
    inbox.follow(batch_size, &mut watch, |delivery| {
        if let Some(warning) = mail::quarantine_warning(team.name(), delivery) {
            app.out.note(&warning);
        }
        for message in &delivery.messages {
            pass_on(app, &args, &view, message)?;
        }
        Ok(())
    })
}

/// Prints a message, and runs the `--exec` command for it.
pub fn pass_on(app: &App, args: &WatchArgs, view: &MailView, message: &Message) -> Result<()> {
    app.out.event(message, |message| view.one(message))?;
    match &args.exec {
        Some(command) => exec(app, command, message),
        None => Ok(()),
    }
}

/// The message reaches the command only as data, never as part of its text.
fn exec(app: &App, command: &str, message: &Message) -> Result<()> {
    let cannot_run = |cause| Error::io("run the --exec command", cause);
    let json = json!(message).to_string();
    let variables = [
        ("CLAWTEAM_MSG_FROM", message.from.as_str()),
        ("CLAWTEAM_MSG_TO", message.to.as_deref().unwrap_or_default()),
        ("CLAWTEAM_MSG_TYPE", message.kind.as_str()),
        ("CLAWTEAM_MSG_ID", &message.id),
        ("CLAWTEAM_MSG_TIMESTAMP", &message.timestamp),
        ("CLAWTEAM_MSG_CONTENT", message.text()),
        ("CLAWTEAM_MSG_JSON", &json),
    ];

    let mut shell = app.environment.command("/bin/sh");
    shell.args(["-c", command]);
    shell.stdin(file_holding(&json).map_err(cannot_run)?);
    for (variable, value) in variables {
        if value.len() <= MOST_VARIABLE_BYTES {
            shell.env(variable, value.replace('\0', ""));
        }
    }
    if app.out.json {
        // Standard output is for our JSON alone.
        shell.stdout(io::stderr());
    }

    let status = shell.status().map_err(cannot_run)?;
    if !status.success() {
        app.out.note(&format!("warning: the --exec command failed on message {} ({status})", message.id));
    }
    Ok(())
}

/// Unlike a pipe, a file cannot block us if the command never reads it.
fn file_holding(text: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}
