//! `inbox dead-letters`: mail that was set aside, because it is damaged or has nowhere to go.

use clap::Args;
use clawteam::{Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::render::plain::table;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  clawteam inbox dead-letters api\n  clawteam inbox dead-letters api --agent ann --requeue"
)]
pub struct DeadLettersArgs {
    /// The team
    team: Name,
    /// Only the letters with these file names
    names: Vec<String>,
    /// Only the letters for this agent
    #[arg(short, long)]
    agent: Option<String>,
    /// Deliver them again, as after repairing their files
    #[arg(long, conflicts_with = "purge")]
    requeue: bool,
    /// Delete them
    #[arg(long)]
    purge: bool,
}

pub fn run(app: &App, args: DeadLettersArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let letters = team.dead_letters(args.agent.as_deref(), &args.names)?;

    if args.requeue {
        team.requeue(&letters)?;
        show_count(app, letters.len(), "requeued")
    } else if args.purge {
        team.purge(&letters)?;
        show_count(app, letters.len(), "purged")
    } else {
        let rows = letters
            .iter()
            .map(|letter| [letter.agent.clone(), letter.path.display().to_string(), letter.error.clone()]);
        app.out.show(&letters, |_| table(["FOR", "FILE", "REASON"], rows, "No dead letters."))
    }
}

fn show_count(app: &App, count: usize, status: &str) -> Result<()> {
    let json = json!({ "status": status, "count": count });
    app.out.show(&json, |_| format!("{} {status}.", text::count(count, "letter")))
}
