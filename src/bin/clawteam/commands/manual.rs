//! `clawteam manual`: the manual pages and the command reference, both made from the parser.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Args};
use clawteam::{Error, Result};
use serde_json::json;

use crate::app::App;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam manual --out ~/.local/share/man/man1")]
pub struct ManualArgs {
    /// The folder for the manual pages
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(app: &App, args: ManualArgs, parser: clap::Command) -> Result<()> {
    match args.out {
        Some(dir) => write_pages(app, parser, &dir),
        None => print_reference(app, &parser),
    }
}

fn write_pages(app: &App, parser: clap::Command, dir: &Path) -> Result<()> {
    let cannot_write = |cause| Error::io(format!("write in {}", dir.display()), cause);
    fs::create_dir_all(dir).map_err(cannot_write)?;
    clap_mangen::generate_to(parser, dir).map_err(cannot_write)?;

    app.out.show(&json!({ "dir": dir }), |_| format!("Wrote the manual pages to {}.", dir.display()))
}

fn print_reference(app: &App, parser: &clap::Command) -> Result<()> {
    let mut page = "# Commands\n\nMade by `clawteam manual > docs/commands.md`.\n".to_owned();
    page += &section(parser.clone());
    add_subcommands(parser, &mut page);

    app.out.show(&json!({ "markdown": page }), |_| page)
}

/// Adds a section for each command below `parent` that does something, and none for a mere group.
fn add_subcommands(parent: &clap::Command, page: &mut String) {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        if command.has_subcommands() {
            add_subcommands(command, page);
        } else {
            *page += &section(command.clone().mut_args(hide_if_shared));
        }
    }
}

/// The options that every command has are listed once, in the program's own section.
fn hide_if_shared(argument: Arg) -> Arg {
    let is_shared = argument.is_global_set() || argument.get_id() == "help";
    if is_shared { argument.hide(true) } else { argument }
}

fn section(mut command: clap::Command) -> String {
    let help = command.render_help().to_string();
    let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
    let name = command.get_bin_name().unwrap_or("clawteam");
    format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"))
}
