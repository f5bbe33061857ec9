/// Requests to join a team, and their answers.
pub mod conversation {
    pub use crate::ops::converse::join::JoinState;
}

/// Shell commands that run on events.
pub mod hook {
    pub use crate::ops::hooks::{Event, Hook, HookRun};
    pub(crate) use crate::process::limited::run as run_limited;
}

/// Sending and reading mail.
pub mod mailbox {
    pub use crate::ops::mail::{Delivery, Inbox, Listing, Sent};
}

/// What agents say to each other.
pub mod message {
    pub use crate::store::mail::{Draft, Kind, MAX_CONTENT_BYTES, Message, too_large};
}

/// A worker's whole loop in one call.
pub mod next {
    pub use crate::ops::next::{DEFAULT_TIMEOUT, Job, Next};
}

/// Teams that span hosts.
pub mod remote {
    pub use crate::hosts::InviteCode;
    pub use crate::hosts::departure::Revoked;
    pub use crate::hosts::invite::Invite;
    pub use crate::hosts::join::Join;
    pub use crate::ops::network::HostStatus;
}

/// The task board, which is on the team's home and is used from any host.
///
/// ```
/// use clawteam::task::{ClaimTask, CreateTask, Status, UpdateTask};
///
/// # let home = tempfile::tempdir()?;
/// # let clawteam = clawteam::Clawteam::open(clawteam::Environment::at(home.path()))?;
/// # let team = clawteam.create_team(clawteam::team::NewTeam::named("api".parse()?))?;
/// let design = team.run(CreateTask::titled("Design"))?;
/// let build = team.run(CreateTask { blocked_by: vec![design.id.clone()], ..CreateTask::titled("Build") })?;
/// assert_eq!(build.status, Status::Blocked);
///
/// team.run(UpdateTask::status(&design.id, Status::Completed))?;
/// assert_eq!(team.run(ClaimTask)?.map(|task| task.id), Some(build.id));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod task {
    pub use crate::ops::tasks::{
        ClaimTask, CreateTask, DeleteTask, GetTask, ImportTasks, ListTasks, PlannedTask, ReleaseTasks,
        Review, ReviewTasks, Stats, TaskList, TaskStats, UpdateTask, WaitEvent, WaitOutcome, WaitResult,
    };
    pub use crate::store::tasks::verbs::Abandoned;
    pub use crate::store::tasks::{Counts, Graph, Priority, Status, Task};
}

/// Teams: who is in one, and on which host each member lives.
pub mod team {
    pub use crate::ops::members::{AddMember, RemoveMember};
    pub use crate::ops::teams::NewTeam;
    pub use crate::store::roster::{Fabric, Host, Hosts, Member, Roster, TeamConfig};
}
