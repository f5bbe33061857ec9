//! The two types that the library is used through. They hold no rule: each method calls one operation.

mod clawteam;
mod team;

pub use self::clawteam::Clawteam;
pub use self::team::Team;
