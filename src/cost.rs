//! What a team spends.

use crate::operation::Handler;

pub(crate) const OF_HOME: &[Handler] = &[];
