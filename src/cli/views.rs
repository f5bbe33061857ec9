//! Front ends other than plain commands: the boards, the doctor and the MCP server.

mod mcp;

use clap::Subcommand;
use clawteam::{Error, Result};

use super::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve teams, mail and tasks to an agent as MCP tools, on standard input and output
    #[command(after_help = "Example:\n  claude mcp add clawteam -- clawteam mcp")]
    Mcp,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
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
