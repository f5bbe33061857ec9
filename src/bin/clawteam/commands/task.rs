//! `clawteam task`: the task board.
//!
//! Each verb is one of the library's operations, which runs at the team's home. A new verb gets a
//! variant here, and its arguments and function go in `change.rs` or `read.rs`.

mod archive;
mod change;
mod diff;
mod read;
mod wait;

use clap::Subcommand;
use clawteam::Result;

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task
    Create(change::CreateArgs),
    /// Add a whole plan from a file, or none of it
    Import(change::ImportArgs),
    /// Take the most urgent ready task that is yours or nobody's
    Claim(change::ClaimArgs),
    /// Start, complete, release or edit a task
    Update(change::UpdateArgs),
    /// Let a task that waits for your review land
    Approve(change::ApproveArgs),
    /// Send a finished task back to its author
    Reopen(change::ReopenArgs),
    /// Delete a task, and free those that wait for it
    Delete(change::DeleteArgs),
    /// Put finished tasks away, where they can still be read
    Archive(archive::ArchiveArgs),
    /// Show a task
    Get(read::GetArgs),
    /// Print a task's own change as a patch
    Diff(diff::DiffArgs),
    /// List tasks
    List(read::ListArgs),
    /// Count tasks, and average their durations
    Stats(read::StatsArgs),
    /// Show which tasks wait for which
    Graph(read::GraphArgs),
    /// Sleep until every task is completed, printing progress and mail
    Wait(wait::WaitArgs),
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Create(args) => change::create(app, args),
        Command::Import(args) => change::import(app, args),
        Command::Claim(args) => change::claim(app, args),
        Command::Update(args) => change::update(app, args),
        Command::Approve(args) => change::approve(app, args),
        Command::Reopen(args) => change::reopen(app, args),
        Command::Delete(args) => change::delete(app, args),
        Command::Archive(args) => archive::run(app, args),
        Command::Get(args) => read::get(app, args),
        Command::Diff(args) => diff::run(app, args),
        Command::List(args) => read::list(app, args),
        Command::Stats(args) => read::stats(app, args),
        Command::Graph(args) => read::graph(app, args),
        Command::Wait(args) => wait::run(app, args),
    }
}
