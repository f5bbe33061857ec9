//! What `inbox watch` and `runtime watch` share.

use std::io::{self, Seek, Write};
use std::time::Duration;

use clap::Args;
use clawteam::message::Message;
use clawteam::time::parse_duration;
use clawteam::{Error, Name, Result, Watch};

use crate::commands::App;
use crate::commands::mail_view::MailView;

/// Linux refuses to start a program with a variable of 128 KiB.
const MAX_VARIABLE_BYTES: usize = 120 << 10;

#[derive(Args)]
pub struct Following {
    /// The team
    team: Name,
    /// Whose mail [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<String>,
    /// Seconds between looks on a file system that sends no notifications
    #[arg(short, long, default_value = "1.0", value_parser = parse_duration)]
    poll_interval: Duration,
    /// A shell command to run for each message. It gets CLAWTEAM_MSG_FROM, _TO, _TYPE, _ID,
    /// _TIMESTAMP, _CONTENT and _JSON (each left out past 120 KiB), and the JSON on standard input
    #[arg(short, long, value_name = "COMMAND")]
    exec: Option<String>,
}

impl Following {
    /// Takes each message from the inbox.
    pub fn consume(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (inbox, view) = (team.inbox(self.agent.as_deref())?, MailView::of(&team)?);
        // One at a time under --exec, so that an interruption repeats at most one command.
        let batch = if self.exec.is_some() { 1 } else { usize::MAX };
        inbox.follow(batch, &mut Watch::new(None).looking_every(self.poll_interval), |delivery| {
            view.note_quarantined(app, delivery);
            delivery.messages.iter().try_for_each(|message| self.pass_on(app, &view, message))
        })
    }

    /// The same, leaving the mail to the agent that it wakes.
    pub fn observe(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (view, mut watch) = (MailView::of(&team)?, Watch::new(None).looking_every(self.poll_interval));
        team.observe_wakes(self.agent.as_deref(), &mut watch, |message| self.pass_on(app, &view, message))
    }

    fn pass_on(&self, app: &App, view: &MailView, message: &Message) -> Result<()> {
        app.out.event(message, |message| view.one(message))?;
        self.exec.iter().try_for_each(|command| run_for(app, command, message))
    }
}

/// The message reaches the command only as data, never as part of its text.
fn run_for(app: &App, command: &str, message: &Message) -> Result<()> {
    let json = serde_json::json!(message).to_string();
    let variables = [
        ("FROM", &*message.from),
        ("TO", message.to.as_deref().unwrap_or_default()),
        ("TYPE", message.kind.as_str()),
        ("ID", &message.id),
        ("TIMESTAMP", &message.timestamp),
        ("CONTENT", message.text()),
        ("JSON", &json),
    ];
    let mut shell = app.environment.command("/bin/sh");
    for (name, value) in variables.into_iter().filter(|(_, value)| value.len() <= MAX_VARIABLE_BYTES) {
        shell.env(format!("CLAWTEAM_MSG_{name}"), value.replace('\0', ""));
    }
    if app.out.json {
        shell.stdout(io::stderr());
    }
    let status = tempfile::tempfile().and_then(|mut stdin| {
        stdin.write_all(json.as_bytes())?;
        stdin.rewind()?;
        shell.args(["-c", command]).stdin(stdin).status()
    });
    let status = status.map_err(|cause| Error::io("run the --exec command", cause))?;
    if !status.success() {
        app.out.note(&format!("warning: the --exec command failed on message {} ({status})", message.id));
    }
    Ok(())
}
