//! Agents' git worktrees.

use crate::operation::Handler;

pub(crate) const BY_HOME: &[Handler] = &[];
