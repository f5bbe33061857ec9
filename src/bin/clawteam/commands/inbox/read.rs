use std::time::Duration;

use clap::Args;
use clawteam::time::parse_duration;
use clawteam::transport::raise_open_file_limit;
use clawteam::{Name, Result, Watch, text};
use serde_json::json;

use crate::commands::App;
use crate::commands::mail_view::MailView;

/// Counting all that is left after each call would make draining an inbox quadratic.
const MOST_COUNTED: usize = 500;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox receive api --agent ann --wait --timeout 60")]
pub struct Receive {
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

impl Receive {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (inbox, view) = (team.inbox(self.agent.as_deref())?, MailView::of(&team)?);
        raise_open_file_limit(u64::from(self.limit) * 2);
        let delivery = match self.wait || self.timeout.is_some() {
            true => inbox.wait(self.limit as usize, &mut Watch::new(self.timeout))?,
            false => inbox.claim(self.limit as usize)?,
        };
        view.note_quarantined(app, &delivery);
        let taken = delivery.messages.len();
        let unread = if app.out.json { 0 } else { inbox.count_up_to(taken + MOST_COUNTED + 1)? };
        app.out.show(&delivery.messages, |messages| {
            let more = match unread.saturating_sub(taken) {
                0 => return view.all(messages),
                more @ ..=MOST_COUNTED => more.to_string(),
                _ => format!("over {MOST_COUNTED}"),
            };
            let again = format!("clawteam inbox receive {} --agent {}", team.name(), inbox.agent());
            format!("{}--- {more} more waiting: {again}", view.all(messages))
        })?;
        delivery.ack()
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox peek api --agent ann")]
pub struct Peek {
    /// The team
    team: Name,
    /// Whose mail [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<String>,
    /// The most messages to show
    #[arg(short, long, default_value_t = 100)]
    limit: usize,
}

impl Peek {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (inbox, view) = (team.inbox(self.agent.as_deref())?, MailView::of(&team)?);
        let listing = inbox.peek(self.limit)?;
        let seen = listing.messages.len() + listing.damaged.len();
        let count = if seen < self.limit { listing.messages.len() } else { inbox.count()? };
        app.out.warn(&listing.damaged);
        app.out.show(&json!({ "count": count, "messages": listing.messages }), |_| match count {
            0 => view.all(&[]),
            _ => format!("{}--- {}", view.all(&listing.messages), text::count(count, "unread message")),
        })
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam inbox log api --limit 20")]
pub struct Log {
    /// The team
    team: Name,
    /// The most messages to show
    #[arg(short, long, default_value_t = 50)]
    limit: usize,
    /// Only what this agent sent
    #[arg(short, long)]
    agent: Option<String>,
}

impl Log {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (listing, view) = (team.log(self.limit, self.agent.as_deref())?, MailView::of(&team)?);
        app.out.warn(&listing.damaged);
        app.out.show(&json!({ "count": listing.messages.len(), "messages": listing.messages }), |_| {
            view.all(&listing.messages)
        })
    }
}
