//! Mail, a task board and git worktrees for a team of coding agents, on one machine or many.
//!
//! Open a [`Clawteam`], then a [`Team`], and call its methods. The library never prints, and reads
//! the process's environment only in [`Environment::current`].
//!
//! ```
//! use clawteam::{Clawteam, Environment, message::Draft, team::NewTeam};
//!
//! # let home = tempfile::tempdir()?;
//! let clawteam = Clawteam::open(Environment::at(home.path()))?;
//! let team = clawteam.create_team(NewTeam::named("api".parse()?))?;
//! team.send("leader", Draft::text("hello"))?;
//!
//! let delivery = team.inbox(Some("leader"))?.claim(10)?;
//! assert_eq!(delivery.messages[0].text(), "hello");
//! delivery.ack()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Layer | Modules |
//! |---|---|
//! | State and its rules | [`settings`], [`team`], [`message`], [`mailbox`], [`task`], [`cost`], [`session`], [`profile`], [`hook`] |
//! | Agents and their work | [`spawn`], [`agent`], [`workspace`], [`launch`], [`skill`] |
//! | Built from those | [`next`], [`conversation`], [`board`], [`doctor`], [`snapshot`], [`cleanup`], [`remote`] |
//! | Below them all | [`transport`], which moves bytes |
//!
//! Whatever must run on a team's home host is an [`Operation`], and [`Team::run`] takes it there.

#[macro_use]
mod choice;

pub mod agent;
pub mod board;
pub mod cleanup;
mod context;
pub mod conversation;
pub mod cost;
pub mod doctor;
mod document;
mod environment;
mod error;
pub mod hook;
mod identity;
mod json;
pub mod launch;
mod log;
pub mod mailbox;
pub mod message;
mod name;
pub mod next;
mod operation;
pub mod profile;
pub mod remote;
pub mod session;
pub mod settings;
pub mod skill;
pub mod snapshot;
pub mod spawn;
pub mod task;
pub mod team;
pub mod text;
pub mod time;
pub mod workspace;

pub use clawteam_transport as transport;
pub use clawteam_transport::Watch;
pub use context::{Clawteam, Health};
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use identity::Identity;
pub use log::BoundedLog;
pub use name::Name;
pub use operation::Operation;
pub use team::Team;
