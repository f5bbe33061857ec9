//! Who is calling, and where. Every operation starts from one of these two values.
//!
//! A [`LocalHost`] is this host as one caller sees it: the settings, the data dir and the node. A
//! [`TeamScope`] is the same within one team. Neither holds any state of the team, so each operation
//! reads what it needs from the stores.

mod local;
mod team;

pub use local::LocalHost;
pub use team::{Origin, TeamScope};
