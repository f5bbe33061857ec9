mod change;
mod look;
mod wait;

use clap::Subcommand;
use clawteam::Result;

use super::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task
    Create(change::Create),
    /// Add a whole plan from a file, or none of it
    Import(change::Import),
    /// Take the most urgent ready task that is yours or nobody's
    Claim(change::Claim),
    /// Start, complete, release or edit a task
    Update(change::Update),
    /// Delete a task, and free those that wait for it
    Delete(change::Delete),
    /// Show a task
    Get(look::Get),
    /// List tasks
    List(look::List),
    /// Count tasks, and average their durations
    Stats(look::Stats),
    /// Show which tasks wait for which
    Graph(look::ShowGraph),
    /// Sleep until every task is completed, printing progress and mail
    Wait(wait::Wait),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Create(command) => command.run(app),
            Self::Import(command) => command.run(app),
            Self::Claim(command) => command.run(app),
            Self::Update(command) => command.run(app),
            Self::Delete(command) => command.run(app),
            Self::Get(command) => command.run(app),
            Self::List(command) => command.run(app),
            Self::Stats(command) => command.run(app),
            Self::Graph(command) => command.run(app),
            Self::Wait(command) => command.run(app),
        }
    }
}
