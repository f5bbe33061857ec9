//! `inbox send`, `broadcast` and `ask`. Each makes a draft from its arguments and standard input.

use std::time::Duration;

use clap::Args;
use clawteam::message::{Draft, Kind};
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Team, Watch, text};
use serde_json::json;

use crate::app::App;
use crate::input;
use crate::render::errors;
use crate::render::mail::{MailView, receipt};

// What all three commands say of their message.
#[derive(Args)]
struct MessageArgs {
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

impl MessageArgs {
    /// Fills in `draft`, reading standard input if no text was given.
    fn fill_in(self, app: &App, draft: Draft) -> Result<Draft> {
        let content = input::argument_or_stdin(app, self.content)?;
        Ok(Draft { content: Some(content), key: self.key, from: self.from, ..draft })
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  clawteam inbox send api ann \"Start on auth\"\n  git diff | clawteam inbox send api ann"
)]
pub struct SendArgs {
    /// The team
    team: Name,
    /// The recipient
    to: String,
    #[command(flatten)]
    message: MessageArgs,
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

pub fn send(app: &App, args: SendArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let draft = Draft { kind: args.kind, reply_to: args.reply_to, force: args.force, ..Draft::default() };
    if args.each_line {
        let template = Draft { key: args.message.key, from: args.message.from, ..draft };
        return send_each_line(app, &team, &args.to, &template);
    }

    let draft = args.message.fill_in(app, draft)?;
    let sent = team.send(&args.to, draft)?;
    app.out.show(&sent, |sent| receipt(&team, &format!("message {}", sent.message.id), sent))
}

fn send_each_line(app: &App, team: &Team, to: &str, template: &Draft) -> Result<()> {
    // Refuses a wrong recipient before waiting for a line.
    team.check_recipient(to, template)?;

    let mut count = 0;
    let mut last_sent = None;
    let outcome = input::each_batch_of_lines(|lines| {
        let drafts = lines.into_iter().map(|line| Draft { content: Some(line), ..template.clone() });
        let mut sent = team.send_all(to, drafts.collect())?;
        count += sent.len();
        last_sent = sent.pop();
        Ok(())
    });

    // The caller needs the count most of all after a failure, to know where to go on.
    let messages = text::count(count, "message");
    outcome.map_err(|error| error.noting(format!(" (after sending {messages})")))?;

    let queued = last_sent.as_ref().is_some_and(|sent| sent.queued);
    app.out.show(&json!({ "count": count, "to": to, "queued": queued }), |_| match &last_sent {
        Some(sent) => receipt(team, &messages, sent),
        None => "There were no lines to send.".into(),
    })
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox broadcast api \"The schema has changed\"")]
pub struct BroadcastArgs {
    /// The team
    team: Name,
    #[command(flatten)]
    message: MessageArgs,
    /// The message's type
    #[arg(long = "type", default_value = "broadcast", value_name = "TYPE")]
    kind: Kind,
}

pub fn broadcast(app: &App, args: BroadcastArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let draft = args.message.fill_in(app, Draft::of(args.kind))?;

    let copies = team.broadcast(draft)?;

    let recipients: Vec<_> = copies.iter().filter_map(|sent| sent.message.to.as_deref()).collect();
    let queued = copies.iter().filter(|sent| sent.queued).count();
    let json = json!({ "count": copies.len(), "recipients": recipients, "queued": queued });
    app.out.show(&json, |_| {
        let names = text::brief_list(&recipients, ", ");
        if copies.is_empty() {
            "The team has no other members.".into()
        } else if queued == 0 {
            format!("Sent to {names}.")
        } else {
            format!("Sent to {names}; {queued} of them on other hosts.")
        }
    })
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox ask api leader \"Which database?\" --timeout 60")]
pub struct AskArgs {
    /// The team
    team: Name,
    /// Whom to ask; they answer with `inbox send --reply-to`
    to: String,
    #[command(flatten)]
    message: MessageArgs,
    /// Seconds to wait
    #[arg(short, long, default_value = "100", value_parser = parse_duration)]
    timeout: Duration,
}

pub fn ask(app: &App, args: AskArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let view = MailView::of(&team)?;
    let draft = args.message.fill_in(app, Draft::default())?;

    let (question, delivery) = team.ask(&args.to, draft, &mut Watch::new(Some(args.timeout)))?;

    let Some(reply) = delivery.messages.first() else {
        return Err(errors::unanswered(&args.to, &question)
            .hint("do not ask again: the question was sent, and the reply will come as ordinary mail"));
    };
    app.out.show(reply, |reply| view.one(reply))?;
    delivery.ack()
}
