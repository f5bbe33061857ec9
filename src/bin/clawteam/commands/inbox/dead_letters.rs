use clap::Args;
use clawteam::{Name, Result, text};
use serde_json::json;

use crate::commands::App;
use crate::commands::output::table;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  clawteam inbox dead-letters api\n  clawteam inbox dead-letters api --agent ann --requeue"
)]
pub struct DeadLetters {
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

impl DeadLetters {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let letters = team.dead_letters(self.agent.as_deref(), &self.names)?;
        let done = match (self.requeue, self.purge) {
            (true, _) => team.requeue(&letters).map(|()| "requeued")?,
            (_, true) => team.purge(&letters).map(|()| "purged")?,
            _ => {
                let rows = letters.iter().map(|letter| {
                    [letter.agent.clone(), letter.path.display().to_string(), letter.error.clone()]
                });
                return app
                    .out
                    .show(&letters, |_| table(["FOR", "FILE", "REASON"], rows, "No dead letters."));
            }
        };
        let shown = json!({ "status": done, "count": letters.len() });
        app.out.show(&shown, |_| format!("{} {done}.", text::count(letters.len(), "letter")))
    }
}
