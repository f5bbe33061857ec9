//! Telling a person what needs them, with nobody looking at a board.
//!
//! While a `NeedsAttention` hook is set, each team has a *watcher* on its home. That is a background process which
//! follows "Needs you", and runs the hooks for each new thing in it. What it has told of is on disk, so it can be
//! killed at any moment. Nothing has to end it: it leaves once its team or the last such hook has gone.
//!
//! | File | Job |
//! |---|---|
//! | `start` | Which commands start it |
//! | `serve` | Its loop, and what the hooks are given |
//! | `novelty` | Which things are new |

mod novelty;
mod serve;
mod start;

pub use serve::serve;
pub use start::{start, start_for_every_team, start_or_warn, start_unless_by_agent};

use super::hooks::{self, Event};
use super::network;
use super::scope::TeamScope;
use crate::base::Result;

/// Whether this host should run a watcher for the team. With no such hook, this reads no file.
fn is_wanted(team: &TeamScope) -> Result<bool> {
    Ok(hooks::is_set_on(team.local(), Event::NeedsAttention)? && team.exists() && network::is_home(team)?)
}
