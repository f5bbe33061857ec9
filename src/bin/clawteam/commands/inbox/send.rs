use std::time::Duration;

use clap::Args;
use clawteam::message::{Draft, Kind};
use clawteam::time::parse_duration;
use clawteam::{Error, ErrorKind, Name, Result, Watch, text};
use serde_json::json;

use crate::commands::mail_view::{MailView, receipt};
use crate::commands::{App, input};

#[derive(Args)]
struct Text {
    /// The text [default: standard input]; put -- before one that is itself an option
    #[arg(allow_hyphen_values = true)]
    content: Option<String>,
    /// A label for the reader's own use
    #[arg(short, long)]
    key: Option<String>,
    /// The sender [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long, value_name = "AGENT")]
    from: Option<Name>,
}

impl Text {
    fn draft(self, app: &App, draft: Draft) -> Result<Draft> {
        Ok(Draft {
            content: Some(input::argument_or_stdin(app, self.content)?),
            key: self.key,
            from: self.from,
            ..draft
        })
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  clawteam inbox send api ann \"Start on auth\"\n  git diff | clawteam inbox send api ann"
)]
pub struct Send {
    /// The team
    team: Name,
    /// The recipient
    to: String,
    #[command(flatten)]
    text: Text,
    /// The message's type
    #[arg(long = "type", default_value = "message", value_name = "TYPE")]
    kind: Kind,
    /// The id of the message that this answers
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
    /// Send each line of standard input as a message, skipping empty ones
    #[arg(long, conflicts_with = "content")]
    each_line: bool,
    /// Write to an agent that has yet to join
    #[arg(long)]
    force: bool,
}

impl Send {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let draft = Draft { kind: self.kind, reply_to: self.reply_to, force: self.force, ..Draft::default() };
        if !self.each_line {
            let sent = team.send(&self.to, self.text.draft(app, draft)?)?;
            return app.out.show(&sent, |sent| receipt(&format!("message {}", sent.message.id), sent));
        }
        let draft = Draft { key: self.text.key, from: self.text.from, ..draft };
        // Refuses a wrong recipient before waiting for a line.
        team.check_recipient(&self.to, &draft)?;
        let (mut count, mut last) = (0, None);
        let sending = input::each_batch_of_lines(|lines| {
            let drafts = lines.into_iter().map(|line| Draft { content: Some(line), ..draft.clone() });
            let mut sent = team.send_all(&self.to, drafts.collect())?;
            (count, last) = (count + sent.len(), sent.pop());
            Ok(())
        });
        let messages = text::count(count, "message");
        sending.map_err(|error| error.noting(format!(" (after sending {messages})")))?;
        let queued = last.as_ref().is_some_and(|sent| sent.queued);
        app.out.show(&json!({ "count": count, "to": self.to, "queued": queued }), |_| {
            last.map_or("There were no lines to send.".into(), |sent| receipt(&messages, &sent))
        })
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox broadcast api \"The schema has changed\"")]
pub struct Broadcast {
    /// The team
    team: Name,
    #[command(flatten)]
    text: Text,
    /// The message's type
    #[arg(long = "type", default_value = "broadcast", value_name = "TYPE")]
    kind: Kind,
}

impl Broadcast {
    pub fn run(self, app: &App) -> Result<()> {
        let sent = app.team(&self.team)?.broadcast(self.text.draft(app, Draft::of(self.kind))?)?;
        let recipients: Vec<_> = sent.iter().filter_map(|sent| sent.message.to.as_deref()).collect();
        let queued = sent.iter().filter(|sent| sent.queued).count();
        app.out.show(&json!({ "count": sent.len(), "recipients": recipients, "queued": queued }), |_| match (
            sent.len(),
            queued,
        ) {
            (0, _) => "The team has no other members.".into(),
            (_, 0) => format!("Sent to {}.", text::brief_list(&recipients, ", ")),
            _ => format!("Sent to {}; {queued} queued for other hosts.", text::brief_list(&recipients, ", ")),
        })
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox ask api leader \"Which database?\" --timeout 60")]
pub struct Ask {
    /// The team
    team: Name,
    /// Whom to ask; they answer with `inbox send --reply-to`
    to: String,
    #[command(flatten)]
    text: Text,
    /// Seconds to wait
    #[arg(short, long, default_value = "100", value_parser = parse_duration)]
    timeout: Duration,
}

impl Ask {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (view, draft) = (MailView::of(&team)?, self.text.draft(app, Draft::default())?);
        let (question, delivery) = team.ask(&self.to, draft, &mut Watch::new(Some(self.timeout)))?;
        let Some(reply) = delivery.messages.first() else {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("{} has yet to answer message {}", self.to, question.message.id),
            )
            .hint("do not ask again: the question was sent, and the reply will come as ordinary mail"));
        };
        app.out.show(reply, |reply| view.one(reply))?;
        delivery.ack()
    }
}
