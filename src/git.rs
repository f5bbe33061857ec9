//! Git, as typed calls.
//!
//! This layer is handed an [`Environment`](crate::base::Environment) and paths, and knows no team,
//! agent or setting. It has two handles: a [`Repository`] for commits and refs, and a [`Worktree`]
//! for one folder of checked-out files. Each module below does one job with them, and none of their
//! callers writes a git command line.
//!
//! No call runs the repository's hooks, except those that add a worktree.

pub mod branch;
pub mod bundle;
pub mod capture;
mod command;
pub mod diff;
pub mod history;
mod ids;
mod location;
pub mod merge;
pub mod refs;
mod repository;
pub mod submodule;
#[cfg(test)]
mod tests;
mod worktree;
pub mod worktree_list;

pub use ids::CommitId;
pub use location::{Location, is_in_repository, root_of_linked_worktree};
pub use repository::{Repository, Signing, lock_repository};
pub use worktree::Worktree;
