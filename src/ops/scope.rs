//! Who is calling, and in which team.

pub use crate::context::Clawteam as LocalHost;
pub use crate::team::Team as TeamScope;
