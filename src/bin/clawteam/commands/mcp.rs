//! `clawteam mcp`: starts the server in [`crate::mcp`].

use clap::Args;
use clawteam::Result;

use crate::app::App;

#[derive(Args)]
#[command(after_help = "Example:\n  claude mcp add clawteam -- clawteam mcp")]
pub struct McpArgs {}

pub fn run(app: &App) -> Result<()> {
    crate::mcp::serve(app.open()?)
}
