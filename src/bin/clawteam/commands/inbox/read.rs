//! `inbox receive`, `peek` and `log`. Only the first takes mail out of an inbox.

use std::time::Duration;

use clap::Args;
use clawteam::time::parse_duration;
use clawteam::transport::raise_open_file_limit;
use clawteam::{Name, Result, Watch, text};
use serde_json::json;

use crate::app::App;
use crate::render::mail::{self, MailView};

/// Counting all that is left after each call would make draining an inbox quadratic.
const MOST_COUNTED: usize = 500;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox receive api --agent ann --wait --timeout 60")]
pub struct ReceiveArgs {
    /// The team
    team: Name,
    /// Whose mail [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<String>,
    /// The most messages to take
    #[arg(short, long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Sleep until there is mail
    #[arg(short, long)]
    wait: bool,
    /// Wait, but give an empty list after this many seconds
    #[arg(short, long, value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn receive(app: &App, args: ReceiveArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let inbox = team.inbox(args.agent.as_deref())?;
    let view = MailView::of(&team)?;

    // Each claimed letter is an open file until it is acked.
    raise_open_file_limit(u64::from(args.limit) * 2);
    let limit = args.limit as usize;
    let should_wait = args.wait || args.timeout.is_some();
    let delivery =
        if should_wait { inbox.wait(limit, &mut Watch::new(args.timeout))? } else { inbox.claim(limit)? };
    if let Some(warning) = mail::quarantine_warning(team.name(), &delivery) {
        app.out.note(&warning);
    }

    // Only the plain text says how much is left. Until the ack, the count includes what was taken.
    let taken = delivery.messages.len();
    let unread = if app.out.json { 0 } else { inbox.count_up_to(taken + MOST_COUNTED + 1)? };
    let left = unread.saturating_sub(taken);

    app.out.show(&delivery.messages, |messages| {
        let mut text = view.all(messages);
        if left > 0 {
            let amount = if left > MOST_COUNTED { format!("over {MOST_COUNTED}") } else { left.to_string() };
            let again = format!("clawteam inbox receive {} --agent {}", team.name(), inbox.agent());
            text += &format!("--- {amount} more waiting: {again}");
        }
        text
    })?;
    delivery.ack()
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox peek api --agent ann")]
pub struct PeekArgs {
    /// The team
    team: Name,
    /// Whose mail [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<String>,
    /// The most messages to show
    #[arg(short, long, default_value_t = 100)]
    limit: usize,
}

pub fn peek(app: &App, args: PeekArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let inbox = team.inbox(args.agent.as_deref())?;
    let view = MailView::of(&team)?;

    let listing = inbox.peek(args.limit)?;
    let has_seen_all = listing.messages.len() + listing.damaged.len() < args.limit;
    let count = if has_seen_all { listing.messages.len() } else { inbox.count()? };

    app.out.warn(&listing.damaged);
    let json = json!({ "count": count, "messages": listing.messages });
    app.out.show(&json, |_| match count {
        0 => view.all(&[]),
        _ => format!("{}--- {}", view.all(&listing.messages), text::count(count, "unread message")),
    })
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox log api --limit 20")]
pub struct LogArgs {
    /// The team
    team: Name,
    /// The most messages to show
    #[arg(short, long, default_value_t = 50)]
    limit: usize,
    /// Only what this agent sent
    #[arg(short, long)]
    agent: Option<String>,
}

pub fn log(app: &App, args: LogArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let listing = team.log(args.limit, args.agent.as_deref())?;
    let view = MailView::of(&team)?;

    app.out.warn(&listing.damaged);
    let json = json!({ "count": listing.messages.len(), "messages": listing.messages });
    app.out.show(&json, |_| view.all(&listing.messages))
}
