//! Working with the task board, from any host.
//!
//! Each request is an [`Operation`](super::network::Operation), which runs at home. There it locks the
//! board and uses its [verbs](crate::store::tasks::verbs), which hold the rules.

mod access;
mod completing;
mod edit;
pub mod events;
mod holding;
mod import;
mod prerequisites;
mod query;
mod reassign;
mod wait;

pub use access::{change_board, rehearse, watch_board};
pub use completing::{ApproveTask, AskToComplete, Author, ListDiscarded, NoteAttempt, ReopenTask};
pub use edit::{ChangeTask, CreateTask, DeleteTask, UpdateTask};
pub use holding::{ReleaseTasks, Review, ReviewTasks, TakeTask, Taken, Taking, WithholdTask, release_where};
pub use import::{ImportTasks, PlannedTask};
pub use prerequisites::{Prerequisite, prerequisites_of};
pub use query::{GetTask, ListArchivedTasks, ListTasks, Stats, TaskList, TaskStats};
pub use reassign::{HasExited, has_exited};
pub use wait::{WaitEvent, WaitOutcome, WaitResult, wait_for_all};
