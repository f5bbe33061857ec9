//! The whole team at a glance.

use crate::operation::Handler;

pub(crate) const OF_HOME: &[Handler] = &[];
pub(crate) const BY_HOME: &[Handler] = &[];
