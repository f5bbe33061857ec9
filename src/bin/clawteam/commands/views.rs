//! The boards, the doctor and the MCP server.

mod board;
mod doctor;
mod live;
mod mcp;
pub(super) mod terminal;
mod web;

use clap::Subcommand;
use clawteam::{Error, Result};

use super::{App, Group};

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// See a whole team at a glance, in the terminal or a browser
    Board(Group<board::Command>),
    /// Check the installation, the teams' files and the other hosts, and name each fix
    Doctor(doctor::Doctor),
    /// Serve teams, mail and tasks to an agent as MCP tools, on standard input and output
    #[command(after_help = "Example:\n  claude mcp add clawteam -- clawteam mcp")]
    Mcp,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Board(group) => group.command.run(app),
            Self::Doctor(doctor) => doctor.run(app),
            Self::Mcp => mcp::serve(app.open()?),
        }
    }
}

/// Runs a server. A thread that still waits for input at its end is left behind.
fn block_on(server: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start the server", cause))?;
    let served = runtime.block_on(server);
    runtime.shutdown_background();
    served
}
