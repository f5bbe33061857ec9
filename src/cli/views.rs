use clap::Subcommand;
use clawteam::Result;

use super::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {}

impl Command {
    pub fn run(self, _app: &App) -> Result<()> {
        match self {}
    }
}
