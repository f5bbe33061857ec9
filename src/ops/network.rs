//! Operations that run on another host.

pub use crate::operation::Operation;
pub(crate) use crate::operation::{Handler, handler};
