//! The public modules for costs, sessions, profiles, templates, snapshots, the overview and the doctor.

/// What a team spends, and its budget. Agents report their own costs, and home keeps the reports.
pub mod cost {
    pub use crate::ops::costs::{CostSummary, Costs, ReportCost, SetBudget, ShowCosts, dollars};
    pub use crate::store::costs::CostEvent;
}

/// Starting a whole team from a template: all of it, or none.
pub mod launch {
    pub use crate::ops::launch::{LaunchOptions, Launched, Role, Template, TemplateHeader, TemplateSummary};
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
