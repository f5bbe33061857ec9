//! The command line: a file for each command, named as the command is.
//!
//! A command's file holds its arguments, whose doc comments are its help, and a `run` that calls the
//! library and prints. To add one, write that file, give it a variant of [`Command`] and an arm in
//! [`Command::run`], and renew the reference with `clawteam manual > docs/commands.md`.
//!
//! Every enum of subcommands is marked `defer`, so that a run builds only the parser that it uses.
//! Argument structs have no doc comments of their own, since clap would take those for help.

mod agent;
mod board;
mod check_tool_call;
mod completions;
mod config;
mod context;
mod cost;
mod demo;
mod doctor;
mod hook;
mod identity;
mod inbox;
mod init;
mod launch;
mod lifecycle;
mod manual;
mod mcp;
mod next;
mod node;
mod patch;
mod permission;
mod plan;
mod profile;
mod runtime;
mod serve_work;
mod session;
mod signal;
mod skill;
mod spawn;
mod supervise;
mod task;
mod team;
mod template;
mod work;
mod workspace;

use std::path::PathBuf;

use clap::{ArgAction, Args, CommandFactory, Parser, Subcommand};
use clawteam::Result;
use clawteam::settings::TransportKind;

use crate::app::App;
use crate::not_provided::{NotProvided, not_provided};

/// Mail, a task board and git worktrees for a team of coding agents, on one machine or many.
#[derive(Parser)]
#[command(name = "clawteam", version, disable_version_flag = true)]
#[command(after_help = "Example:\n  clawteam team spawn-team api\n  clawteam inbox send api leader hello")]
pub struct Cli {
    #[command(flatten)]
    pub global: GlobalOptions,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct GlobalOptions {
    /// Print JSON, and nothing else, on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Keep all state here [default: ~/.clawteam]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Global options")]
    pub data_dir: Option<PathBuf>,
    /// How mail travels: file, or p2p for teams that span hosts
    #[arg(long, global = true, value_name = "KIND", help_heading = "Global options")]
    pub transport: Option<TransportKind>,
}

// In the order of the help.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Have agents work through a plan, and land what passes your check
    Work(Box<work::WorkArgs>),
    /// Show `work` on a small plan, with scripted agents in a throwaway folder
    Demo(demo::DemoArgs),
    /// Create teams, and manage their members and hosts
    Team(Group<team::Command>),
    /// Send and read mail
    Inbox(Group<inbox::Command>),
    /// Work with the task board
    Task(Group<task::Command>),
    /// Sleep until there is something to do: a shutdown request, mail, or a task
    Next(next::NextArgs),
    /// Have plans approved by the leader
    Plan(Group<plan::Command>),
    /// Report idleness, and ask agents to shut down
    Lifecycle(Group<lifecycle::Command>),
    /// Start an agent, in a git worktree of its own
    Spawn(Box<spawn::SpawnArgs>),
    /// See what agents are doing, and stop them
    Agent(Group<agent::Command>),
    /// Allow or deny what agents ask permission for
    Permission(Group<permission::Command>),
    /// Wake an agent that is idle at its prompt
    Runtime(Group<runtime::Command>),
    /// Teach agent CLIs this tool
    Skill(Group<skill::Command>),
    /// Run as an agent's supervisor; only `spawn` has a use for this
    #[command(hide = true)]
    Supervise(supervise::SuperviseArgs),
    /// Run as a team's keeper or lander; only `work` has a use for this
    #[command(hide = true)]
    ServeWork(serve_work::ServeWorkArgs),
    /// Judge a command for a spawned Claude Code; only its hook has a use for this
    #[command(hide = true)]
    CheckToolCall(check_tool_call::CheckToolCallArgs),
    /// Take a report from a spawned agent's CLI; only its hooks have a use for this
    #[command(hide = true)]
    Signal(signal::SignalArgs),
    /// Write this repository's .clawteam.toml: its setup, its check, and what agents may run
    Init(init::InitArgs),
    /// Merge, sync and remove agents' git worktrees
    Workspace(Group<workspace::Command>),
    /// See what agents have changed, and where they conflict
    Context(Group<context::Command>),
    /// See a whole team at a glance, in the terminal or a browser
    Board(Group<board::Command>),
    /// Check the installation, the teams' files and the other hosts, and name each fix
    Doctor(doctor::DoctorArgs),
    /// Serve teams, mail and tasks to an agent as MCP tools, on standard input and output
    Mcp(mcp::McpArgs),
    /// Start a whole team from a template
    Launch(launch::LaunchArgs),
    /// List and show team templates
    Template(Group<template::Command>),
    /// Keep an agent's command, model and endpoint under a name
    Profile(Group<profile::Command>),
    /// Run shell commands on events
    Hook(Group<hook::Command>),
    /// Report and sum up what a team spends
    Cost(Group<cost::Command>),
    /// Record where an agent left off
    Session(Group<session::Command>),
    #[command(hide = true)]
    Preset(NotProvided),
    #[command(hide = true)]
    Plugin(NotProvided),
    #[command(hide = true)]
    Harness(NotProvided),
    #[command(hide = true)]
    Run(NotProvided),
    /// Control the background process that carries mail between hosts
    Node(Group<node::Command>),
    /// Show or set who you are
    Identity(Group<identity::Command>),
    /// Show and change settings
    Config(Group<config::Command>),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
    /// Write a manual page for each command, or print them all as Markdown
    Manual(manual::ManualArgs),
}

// A command that only holds subcommands. As `Args`, those are built only when it is chosen.
#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Work(args) => work::run(app, *args),
            Self::ServeWork(args) => serve_work::run(app, &args),
            Self::Demo(_) => demo::run(app),
            Self::Team(group) => team::run(app, group.command),
            Self::Inbox(group) => inbox::run(app, group.command),
            Self::Task(group) => task::run(app, group.command),
            Self::Next(args) => next::run(app, args),
            Self::Plan(group) => plan::run(app, group.command),
            Self::Lifecycle(group) => lifecycle::run(app, group.command),
            Self::Spawn(args) => spawn::run(app, *args),
            Self::Agent(group) => agent::run(app, group.command),
            Self::Permission(group) => permission::run(app, group.command),
            Self::Signal(args) => signal::run(app, &args),
            Self::Runtime(group) => runtime::run(app, group.command),
            Self::Skill(group) => skill::run(app, group.command),
            Self::Supervise(args) => supervise::run(app, args),
            Self::CheckToolCall(args) => check_tool_call::run(app, &args),
            Self::Init(args) => init::run(app, args),
            Self::Workspace(group) => workspace::run(app, group.command),
            Self::Context(group) => context::run(app, group.command),
            Self::Board(group) => board::run(app, group.command),
            Self::Doctor(args) => doctor::run(app, args),
            Self::Mcp(_) => mcp::run(app),
            Self::Launch(args) => launch::run(app, args),
            Self::Template(group) => template::run(app, group.command),
            Self::Profile(group) => profile::run(app, group.command),
            Self::Hook(group) => hook::run(app, group.command),
            Self::Cost(group) => cost::run(app, group.command),
            Self::Session(group) => session::run(app, group.command),
            Self::Preset(_) => Err(not_provided("preset", "use `clawteam profile set`")),
            Self::Plugin(_) => Err(not_provided("plugin", "use `clawteam hook add`")),
            Self::Harness(_) => Err(not_provided("harness", "use `clawteam launch`")),
            Self::Run(_) => Err(not_provided("run", "use `clawteam spawn`")),
            Self::Node(group) => node::run(app, group.command),
            Self::Identity(group) => identity::run(app, group.command),
            Self::Config(group) => config::run(app, group.command),
            Self::Completions(args) => completions::run(app, args, whole_parser()),
            Self::Manual(args) => manual::run(app, args, whole_parser()),
        }
    }
}

/// The parser with every deferred subcommand built, for the commands that describe the others.
fn whole_parser() -> clap::Command {
    let mut parser = Cli::command().disable_help_subcommand(true);
    parser.build();
    parser
}
