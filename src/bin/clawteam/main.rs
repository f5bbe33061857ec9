//! The `clawteam` program: four front ends that parse, call the library and print.
//!
//! | Module | What it is |
//! |---|---|
//! | [`commands`] | The command line, with a file for each command |
//! | [`mcp`] | The server of `clawteam mcp` |
//! | [`web`] | The server and the page of `clawteam board serve` |
//! | [`tui`] | The full-screen view of `clawteam board live` |
//! | [`default_team`] | Reads a command line that leaves out its team |
//! | [`limits`] | What a spawned agent may not ask of the commands |
//! | [`render`] | Turns the library's values into text, for all of those |
//! | [`app`], [`input`], [`output`], [`pager`], [`terminal`], [`logging`], [`server`] | What they have of the process |

mod amounts;
mod app;
mod commands;
mod default_team;
mod input;
mod limits;
mod logging;
mod mcp;
mod not_provided;
mod output;
mod pager;
mod render;
mod server;
mod task_diff;
mod terminal;
mod tui;
mod web;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use clawteam::{Environment, Error};
use serde_json::json;

use crate::app::App;
use crate::commands::{Cli, Command, GlobalOptions};
use crate::output::Output;

/// The exit status for a command line that cannot be parsed.
const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    let as_typed = Cli::try_parse();
    let is_as_typed = as_typed.is_ok();
    let cli = match as_typed {
        Ok(cli) => cli,
        Err(error) if !error.use_stderr() => return show_usage(&error),
        Err(error) => match default_team::after_wrong_usage(environment_with) {
            Some(cli) => cli,
            None => return show_usage(&error),
        },
    };
    let app = App { environment: environment_with(&cli.global), out: Output::new(cli.global.json) };
    if let Err(error) = limits::check_global_options(cli.global.data_dir.as_deref(), cli.global.transport) {
        return app.out.fail(&error);
    }

    // A process has one logger, and those that run in the background set up their own, which writes a file.
    if !matches!(cli.command, Command::Node(_) | Command::ServeWork(_)) {
        logging::to_stderr(&app.environment);
    }

    let mut outcome = cli.command.run(&app);
    if is_as_typed
        && outcome.as_ref().is_err_and(|error| error.kind == clawteam::ErrorKind::NotFound)
        && let Some(cli) = default_team::after_not_found(environment_with)
    {
        outcome = cli.command.run(&app);
    }
    match outcome {
        Ok(()) => app.out.exit_code(),
        Err(error) => app.out.fail(&error),
    }
}

/// The options become variables, so that they also reach the node and the agents that a command starts.
fn environment_with(options: &GlobalOptions) -> Environment {
    let mut environment = Environment::current();
    if let Ok(program) = std::env::current_exe() {
        environment.program = program;
    }
    if let Some(dir) = &options.data_dir {
        let absolute = environment.path(dir).unwrap_or_else(|_| dir.clone());
        environment = environment.with("CLAWTEAM_DATA_DIR", absolute);
    }
    if let Some(transport) = options.transport {
        environment = environment.with("CLAWTEAM_TRANSPORT", transport.as_str());
    }
    environment
}

/// Prints what clap gave in place of a command: the help, the version, or a mistake.
fn show_usage(error: &clap::Error) -> ExitCode {
    let out = Output::new(asks_for_json());
    let text = error.render().to_string();

    let is_mistake = error.use_stderr();
    if !is_mistake {
        let key = if error.kind() == ErrorKind::DisplayVersion { "version" } else { "help" };
        return match out.show(&json!({ key: text.trim_end() }), |_| text.clone()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => out.fail(&error),
        };
    }

    if out.json {
        let first_paragraph = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        return out.fail(&Error::invalid(first_paragraph).hint("see --help"));
    }
    out.note(text.trim_end());
    ExitCode::from(WRONG_USAGE)
}

/// Whether `--json` is on a command line that clap gave no options for.
fn asks_for_json() -> bool {
    let mut options = std::env::args_os().take_while(|argument| argument != "--");
    options.any(|option| option == "--json")
}
