//! `clawteam demo`: a whole job with scripted agents, which needs only git and touches nothing of the user's.

use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::Args;
use clawteam::{Error, Result};

use crate::app::App;

const SCRIPT: &str = include_str!("demo.sh");
/// All that it takes of the user's variables. So none of their settings reaches its clawteam or its git.
const KEPT_VARIABLES: [&str; 5] = ["PATH", "TERM", "LANG", "NO_COLOR", "TMPDIR"];

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam demo")]
pub struct DemoArgs {}

pub fn run(app: &App) -> Result<()> {
    if app.out.json {
        return Err(Error::invalid("the demo has no JSON form").hint("`clawteam work --json` has one"));
    }
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "clawteam-demo"]).arg(&app.environment.program).env_clear();
    for variable in KEPT_VARIABLES {
        shell.envs(app.environment.get(variable).map(|value| (variable, value)));
    }
    // `exec` returns only if it fails.
    Err(Error::io("run /bin/sh", shell.exec()))
}
