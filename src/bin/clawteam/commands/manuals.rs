//! Shell completions, manual pages and the command reference, all made from the parser.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};
use clawteam::{Error, Result};
use serde_json::json;

use super::{App, Cli};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  clawteam completions bash > ~/.local/share/bash-completion/completions/clawteam"
    )]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command, or print them all as Markdown
    #[command(after_help = "Example:\n  clawteam manual --out ~/.local/share/man/man1")]
    Manual {
        /// The folder for the manual pages
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let mut parser = Cli::command().disable_help_subcommand(true);
        parser.build();
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut parser, "clawteam", &mut script);
                let script = String::from_utf8_lossy(&script).into_owned();
                app.out.show(&json!({ "script": script }), |_| script)
            }
            Self::Manual { out: Some(dir) } => {
                let written =
                    std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(parser, &dir));
                written.map_err(|cause| Error::io(format!("write in {}", dir.display()), cause))?;
                app.out
                    .show(&json!({ "dir": dir }), |_| format!("Wrote the manual pages to {}.", dir.display()))
            }
            Self::Manual { out: None } => {
                let mut page = "# Commands\n\nMade by `clawteam manual > docs/commands.md`.\n".to_owned();
                describe(&mut parser, &mut page, true);
                app.out.show(&json!({ "markdown": page }), |_| page)
            }
        }
    }
}

/// Adds a section for the program and for each command that does something.
fn describe(command: &mut clap::Command, page: &mut String, is_top: bool) {
    if is_top || !command.has_subcommands() {
        let hide_shared = |argument: clap::Arg| {
            if argument.is_global_set() || argument.get_id() == "help" {
                argument.hide(!is_top)
            } else {
                argument
            }
        };
        let help = command.clone().mut_args(hide_shared).render_help().to_string();
        let help: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
        *page += &format!(
            "\n## {}\n\n```text\n{}\n```\n",
            command.get_bin_name().unwrap_or("clawteam"),
            help.join("\n")
        );
    }
    command
        .get_subcommands_mut()
        .filter(|inner| !inner.is_hide_set())
        .for_each(|inner| describe(inner, page, false));
}
