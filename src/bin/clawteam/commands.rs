//! The command line: it parses, calls the library, and prints. It has no rules of its own.
//!
//! Every subcommand enum is `defer`red, so that a run builds only the parser that it uses.

mod agents;
mod config;
mod extras;
mod hints;
mod hosts;
mod identity;
mod inbox;
mod input;
mod join_request;
mod lifecycle;
mod logging;
mod mail_view;
mod manuals;
mod next;
mod node;
mod output;
mod plan;
mod task;
mod task_view;
mod team;
mod views;
mod worktrees;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use clawteam::settings::TransportKind;
use clawteam::{Clawteam, Environment, Error, Name, Result, Team};
use output::Output;

/// Mail, a task board and git worktrees for a team of coding agents, on one machine or many.
#[derive(Parser)]
#[command(name = "clawteam", version, disable_version_flag = true)]
#[command(after_help = "Example:\n  clawteam team spawn-team api\n  clawteam inbox send api leader hello")]
struct Cli {
    #[command(flatten)]
    global: Global,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct Global {
    /// Print JSON, and nothing else, on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Keep all state here [default: ~/.clawteam]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Global options")]
    data_dir: Option<PathBuf>,
    /// How mail travels: file, or p2p for teams that span hosts
    #[arg(long, global = true, value_name = "KIND", help_heading = "Global options")]
    transport: Option<TransportKind>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Create teams, and manage their members and hosts
    Team(Group<team::Command>),
    /// Send and read mail
    Inbox(Group<inbox::Command>),
    /// Work with the task board
    Task(Group<task::Command>),
    /// Sleep until there is something to do: a shutdown request, mail, or a task
    Next(next::Next),
    /// Have plans approved by the leader
    Plan(Group<plan::Command>),
    /// Report idleness, and ask agents to shut down
    Lifecycle(Group<lifecycle::Command>),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Worktrees(worktrees::Command),
    #[command(flatten)]
    Views(views::Command),
    #[command(flatten)]
    Extras(extras::Command),
    /// Control the background process that carries mail between hosts
    Node(Group<node::Command>),
    /// Show or set who you are
    Identity(Group<identity::Command>),
    /// Show and change settings
    Config(Group<config::Command>),
    #[command(flatten)]
    Manuals(manuals::Command),
}

// As `Args`, a group's subcommands are built only when it is chosen.
#[derive(Args)]
#[command(arg_required_else_help = true)]
struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

/// What every command is given.
struct App {
    environment: Environment,
    out: Output,
}

impl App {
    fn open(&self) -> Result<Clawteam> {
        Clawteam::open(self.environment.clone())
    }

    fn team(&self, name: &Name) -> Result<Team> {
        self.open()?.team(name)
    }

    /// The team, with `agent` as the caller if one is named.
    fn team_as(&self, name: &Name, agent: Option<Name>) -> Result<Team> {
        let team = self.team(name)?;
        Ok(agent.map(|agent| team.acting_as(agent)).unwrap_or(team))
    }
}

impl Command {
    fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Team(group) => group.command.run(app),
            Self::Inbox(group) => group.command.run(app),
            Self::Task(group) => group.command.run(app),
            Self::Next(command) => command.run(app),
            Self::Plan(group) => group.command.run(app),
            Self::Lifecycle(group) => group.command.run(app),
            Self::Agents(command) => command.run(app),
            Self::Worktrees(command) => command.run(app),
            Self::Views(command) => command.run(app),
            Self::Extras(command) => command.run(app),
            Self::Node(group) => group.command.run(app),
            Self::Identity(group) => group.command.run(app),
            Self::Config(group) => group.command.run(app),
            Self::Manuals(command) => command.run(app),
        }
    }
}

/// clap copies the global options into every command, which would be a tenth of a run's time. So the
/// first try is with only the commands that are named, and the whole parser is for help and errors.
fn parse() -> clap::error::Result<(Global, Command)> {
    let arguments: Vec<_> = std::env::args_os().collect();
    // Never dropped: freeing them would take a tenth of a command's instructions.
    let mut whole = ManuallyDrop::new(Cli::command());
    let named =
        whole.get_subcommands().filter(|command| arguments.iter().any(|word| word == command.get_name()));
    let mut narrow = ManuallyDrop::new(
        Global::augment_args(clap::Command::new("clawteam"))
            .subcommands(named.cloned())
            .subcommand_required(true)
            .disable_help_subcommand(true),
    );
    let mut matches = narrow
        .try_get_matches_from_mut(&arguments)
        .or_else(|_| whole.try_get_matches_from_mut(&arguments))?;
    Ok((Global::from_arg_matches_mut(&mut matches)?, Command::from_arg_matches_mut(&mut matches)?))
}

pub fn main() -> ExitCode {
    let (global, command) = match parse() {
        Ok(parsed) => parsed,
        Err(error) => return usage(&error),
    };
    let mut environment = Environment::current();
    environment.program = std::env::current_exe().unwrap_or(environment.program);
    // As variables, the flags also reach the node and the agents that this command starts.
    if let Some(dir) = global.data_dir {
        let absolute = environment.path(&dir).unwrap_or(dir);
        environment = environment.with("CLAWTEAM_DATA_DIR", absolute);
    }
    if let Some(transport) = global.transport {
        environment = environment.with("CLAWTEAM_TRANSPORT", transport.as_str());
    }
    let app = App { environment, out: Output::new(global.json) };
    if !matches!(command, Command::Node(_)) {
        logging::to_stderr(&app.environment);
    }
    match command.run(&app) {
        Ok(()) => app.out.exit_code(),
        Err(error) => app.out.fail(&error),
    }
}

fn usage(error: &clap::Error) -> ExitCode {
    let wants_json =
        std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json");
    let (out, text) = (Output::new(wants_json), error.render().to_string());
    if !error.use_stderr() {
        let key = if error.kind() == clap::error::ErrorKind::DisplayVersion { "version" } else { "help" };
        let shown = out.show(&serde_json::json!({ key: text.trim_end() }), |_| text.clone());
        return shown.map_or_else(|error| out.fail(&error), |()| ExitCode::SUCCESS);
    }
    if wants_json {
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        return out.fail(&Error::invalid(cause).hint("see --help"));
    }
    out.note(text.trim_end());
    ExitCode::from(2)
}
