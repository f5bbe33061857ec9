//! Profiles: an agent's command, model, endpoint and environment, under one name in the settings.
//!
//! A profile names the variable that holds a secret. The secret itself travels only in the agent's
//! environment.

mod change;
mod command;
mod profile;
mod secrets;
mod stored;
mod trial;

pub use change::ProfileChange;
pub use command::agent_command;
pub use profile::Profile;
pub use stored::{get, list, remove, save};
pub use trial::{Trial, test};
