//! Working with the task board, from any host.
//!
//! Each request is an [`Operation`](super::network::Operation), which runs at home. There it locks the
//! board and uses its [verbs](crate::store::tasks::verbs), which hold the rules.

mod access;
mod edit;
mod events;
mod holding;
mod import;
mod query;
mod reassign;
mod wait;

pub use access::watch_board;
pub use edit::{CreateTask, DeleteTask, UpdateTask};
pub use holding::{ClaimTask, ReleaseTasks, Review, ReviewTasks, release_where};
pub use import::{ImportTasks, PlannedTask};
pub use query::{GetTask, ListTasks, Stats, TaskList, TaskStats};
pub use reassign::HasExited;
pub use wait::{WaitEvent, WaitOutcome, WaitResult, wait_for_all};
