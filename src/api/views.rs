//! The public modules for costs, sessions, profiles, templates, snapshots, the overview and the doctor.

/// What a team spends, and its budget. Agents report their own costs, and home keeps the reports.
pub mod cost {
    pub use crate::ops::costs::{CostSummary, Costs, ReportCost, SetBudget, ShowCosts, dollars};
    pub use crate::store::costs::CostEvent;
}

/// Finding and mending faults in an installation.
pub mod doctor {
    pub use crate::ops::doctor::{Finding, Verdict, examine};
}

/// Starting a whole team from a template: all of it, or none.
pub mod launch {
    pub use crate::ops::launch::{LaunchOptions, Launched, Role, Template, TemplateHeader, TemplateSummary};
}

/// The whole team at a glance: one [`Overview`](overview::Overview), the same from any host, for
/// every front end to draw.
///
/// ```
/// # let home = tempfile::tempdir()?;
/// # let clawteam = clawteam::Clawteam::open(clawteam::Environment::at(home.path()))?;
/// # let team = clawteam.create_team(clawteam::team::NewTeam::named("api".parse()?))?;
/// team.submit_plan(&"leader".parse()?, "Add a users table", "")?;
/// let overview = team.board()?;
/// assert_eq!(overview.attention[0].title, "leader has a plan for approval");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod overview {
    pub use crate::ops::overview::{
        Attention, Concern, Conflicts, DeadLetters, HistoryEntry, HistoryPage, HomeRecords, Kanban,
        MemberStatus, Overview, SearchHistory, Stale, TeamHeader, TeamSummary,
    };
}

/// Profiles: an agent's command, model, endpoint and environment, under one name.
///
/// A profile names the variable that holds a secret. The secret itself travels only in the agent's
/// environment.
pub mod profile {
    pub use crate::ops::profiles::{Profile, ProfileChange, Trial};
}

/// Where each agent left off, so that it can be resumed. It is kept on the agent's own host.
pub mod session {
    pub use crate::store::sessions::Session;
}

/// A team's members, tasks, mail, sessions and costs in one file, which outlives the team.
pub mod snapshot {
    pub use crate::ops::snapshot::Restored;
    pub use crate::store::snapshots::Snapshot;
}

/// The names of [`overview`] that the front ends have yet to stop using.
#[doc(hidden)]
pub mod board {
    pub use super::overview::{
        Attention, Concern, Conflicts, DeadLetters, HistoryEntry as Entry, HistoryPage as Page,
        HomeRecords as Records, Kanban, MemberStatus as Agent, Overview as Board, SearchHistory, Stale,
        TeamHeader as About, TeamSummary as Overview,
    };
    pub(crate) use crate::ops::overview as actions;
    pub(crate) use crate::shims::views::{BY_HOME, OF_HOME};
}
