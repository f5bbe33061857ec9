//! Running the whole team from one host: each of these acts on an agent here, or on one whose host has granted this one that.
//!
//! | Module | Its job |
//! |---|---|
//! | [`granted`] | Taking an operation to an agent's host, which checks the grant and logs its use |
//! | [`grants`] | Giving and removing grants, and asking the hosts for theirs |
//! | [`watching`] | An agent's output and screen |
//! | [`worktrees`] | Its worktree |
//! | [`steering`] | Typing, stopping, restarting, answering prompts, and sizing a pool |

pub mod granted;
pub mod grants;
pub mod steering;
pub mod watching;
pub mod worktrees;
