use clap::Args;
use clawteam::Result;

use crate::commands::App;
use crate::commands::agents::Following;

#[derive(Args)]
#[command(
    after_help = "Example:\n  clawteam inbox watch api --agent ann --exec 'echo \"$CLAWTEAM_MSG_FROM\"'"
)]
pub struct WatchInbox {
    #[command(flatten)]
    following: Following,
}

impl WatchInbox {
    pub fn run(self, app: &App) -> Result<()> {
        self.following.consume(app)
    }
}
