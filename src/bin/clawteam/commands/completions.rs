//! `clawteam completions`: a shell's completion script, made from the parser.

use clap::Args;
use clawteam::Result;
use serde_json::json;

use crate::app::App;

#[derive(Args)]
#[command(
    after_help = "Example:\n  clawteam completions bash > ~/.local/share/bash-completion/completions/clawteam"
)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(app: &App, args: CompletionsArgs, mut parser: clap::Command) -> Result<()> {
    let mut bytes = Vec::new();
    clap_complete::generate(args.shell, &mut parser, "clawteam", &mut bytes);

    let script = String::from_utf8_lossy(&bytes).into_owned();
    app.out.show(&json!({ "script": script }), |_| script)
}
