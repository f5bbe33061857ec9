//! `clawteam inbox`: sends and reads mail.
//!
//! A command that takes mail prints it first and acks it afterwards, so that mail which could not be
//! printed stays in its inbox.

mod dead_letters;
mod read;
mod send;
pub mod watch;

use clap::Subcommand;
use clawteam::Result;

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send a message; it is on disk when this returns
    Send(send::SendArgs),
    /// Send a message to every member but yourself
    Broadcast(send::BroadcastArgs),
    /// Send a question, and wait for the reply to it
    Ask(send::AskArgs),
    /// Print unread messages, then remove them from the inbox
    Receive(read::ReceiveArgs),
    /// Print unread messages, and leave them unread
    Peek(read::PeekArgs),
    /// Print the latest messages, read or not
    Log(read::LogArgs),
    /// Receive messages as they come, until interrupted
    #[command(
        after_help = "Example:\n  clawteam inbox watch api --agent ann --exec 'echo \"$CLAWTEAM_MSG_FROM\"'"
    )]
    Watch(watch::WatchArgs),
    /// List, requeue or purge mail that could not be read or delivered
    DeadLetters(dead_letters::DeadLettersArgs),
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Send(args) => send::send(app, args),
        Command::Broadcast(args) => send::broadcast(app, args),
        Command::Ask(args) => send::ask(app, args),
        Command::Receive(args) => read::receive(app, args),
        Command::Peek(args) => read::peek(app, args),
        Command::Log(args) => read::log(app, args),
        Command::Watch(args) => watch::run(app, args),
        Command::DeadLetters(args) => dead_letters::run(app, args),
    }
}
