//! Git, as typed calls.
//!
//! This layer is handed an [`Environment`](crate::base::Environment) and paths, and knows no team,
//! agent or setting. It has two handles: a [`Repository`] for commits and refs, and a [`Worktree`]
//! for one folder of checked-out files. Each module below does one job with them, and none of their
//! callers writes a git command line.
//!
//! No call runs the repository's hooks, except those that add a worktree.

mod backup;
pub mod branch;
pub mod bundle;
pub mod caches;
pub mod capture;
mod command;
pub mod diff;
mod head;
pub mod history;
mod ids;
mod index;
mod left_out;
pub mod links;
mod location;
pub mod merge;
mod obstacles;
mod record;
pub mod refs;
mod repository;
pub mod stored;
pub mod submodule;
#[cfg(test)]
mod tests;
pub mod work;
mod worktree;
pub mod worktree_list;

pub use ids::CommitId;
pub use left_out::{LeftOut, LeftOutReason};
pub use location::{Location, is_in_repository, root_of_linked_worktree};
pub use record::Record;
pub use repository::{Repository, Signing, lock_repository};
pub use worktree::Worktree;
