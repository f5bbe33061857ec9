//! What every other layer is written in: errors, names and ids, text, time, and the settings.

mod actor;
pub mod document;
mod environment;
mod error;
pub mod files;
mod identity;
pub mod json;
pub mod log;
pub mod msgpack;
mod name;
mod remedy;
pub mod settings;
mod task_id;
pub mod text;
pub mod time;
mod tokens;
mod word;

pub use actor::Actor;
pub(crate) use actor::empty_if_nobody;
pub use environment::Environment;
pub(crate) use environment::RUN_VARIABLE;
pub use error::{Error, ErrorKind, Result};
pub use identity::Identity;
pub use name::Name;
pub(crate) use name::is_person;
pub use remedy::Remedy;
pub use task_id::TaskId;
pub use tokens::Tokens;
pub(crate) use word::{parse_word, typed_as_word};
