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

#![allow(dead_code, unused_imports, reason = "the layers are being filled")]

mod api;
mod base;
mod clis;
mod git;
mod hosts;
mod ops;
mod process;
mod shims;
mod store;

mod operation {
    pub use crate::base::msgpack::{decode, encode};
    pub use crate::ops::network::{Handler, handler};
}
mod context {
    pub(crate) use crate::base::settings::HOW_TO_SELECT_P2P;
}

pub use api::agents::*;
pub use api::git::*;
pub use api::lead::*;
pub use api::views::*;
pub use base::log::BoundedLog;
pub use base::{
    Actor, Environment, Error, ErrorKind, Identity, Name, Remedy, Result, TaskId, settings, text, time,
};
use base::{document, json};
pub use clawteam_transport as transport;
pub use clawteam_transport::Watch;
pub use ops::health::Health;
pub use ops::network::Operation;
pub use ops::scope::{LocalHost as Clawteam, TeamScope as Team};
