mod dead_letters;
mod read;
mod send;
mod watch;

use clap::Subcommand;
use clawteam::Result;

use super::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send a message; it is on disk when this returns
    Send(send::Send),
    /// Send a message to every member but yourself
    Broadcast(send::Broadcast),
    /// Send a question, and wait for the reply to it
    Ask(send::Ask),
    /// Print unread messages, then remove them from the inbox
    Receive(read::Receive),
    /// Print unread messages, and leave them unread
    Peek(read::Peek),
    /// Print the latest messages, read or not
    Log(read::Log),
    /// Receive messages as they come, until interrupted
    Watch(watch::WatchInbox),
    /// List, requeue or purge mail that could not be read or delivered
    DeadLetters(dead_letters::DeadLetters),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Send(command) => command.run(app),
            Self::Broadcast(command) => command.run(app),
            Self::Ask(command) => command.run(app),
            Self::Receive(command) => command.run(app),
            Self::Peek(command) => command.run(app),
            Self::Log(command) => command.run(app),
            Self::Watch(command) => command.run(app),
            Self::DeadLetters(command) => command.run(app),
        }
    }
}
