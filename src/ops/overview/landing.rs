//! What is on its way to the landed branch, and what the check says.

use serde::{Deserialize, Serialize};

use crate::base::{Result, TaskId};
use crate::ops::scope::TeamScope;
use crate::ops::work::Stage;
use crate::store::tasks::Task;
use crate::store::work::latest_check::{CheckRun, CheckState, LatestCheck};
use crate::store::work::{Service, WorkStore, landed_branch};

/// The lander's work at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LandingStatus {
    /// The branch that results land on.
    pub branch: String,
    /// The tasks that are handed in or approved, and have yet to be merged and checked.
    pub waiting: Vec<TaskId>,
    /// The tasks that have passed, and wait for a person.
    pub in_review: Vec<TaskId>,
    /// The check that is running, or else the last. `None` if none has been run.
    pub check: Option<CheckRun>,
}

/// On home. `None` unless results are being landed.
pub fn read(team: &TeamScope, tasks: &[Task]) -> Result<Option<LandingStatus>> {
    let store = WorkStore::new(team.paths());
    if store.active_landing()?.is_none() {
        return Ok(None);
    }

    let mut check = LatestCheck::new(team.paths()).read()?;
    // A lander that was killed could not record that.
    if let Some(run) = &mut check
        && run.state == CheckState::Running
        && !store.is_running(Service::Lander)?
    {
        run.state = CheckState::Interrupted;
    }

    let ids_at =
        |stage| tasks.iter().filter(|task| Stage::of(task) == stage).map(|task| task.id.clone()).collect();
    Ok(Some(LandingStatus {
        branch: landed_branch(team.name()),
        waiting: ids_at(Stage::Landing),
        in_review: ids_at(Stage::InReview),
        check,
    }))
}
