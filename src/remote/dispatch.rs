//! All that one host can ask of another. Nothing here starts a command or takes a path.

use super::departure::Leave;
use crate::conversation::HasUnreadStatus;
use crate::operation::{Handler, Request, handler};
use crate::team::{AddMember, RemoveMember};
use crate::{Error, Result, Team, agent, task, workspace};

/// What any host may ask of home.
const OF_HOME: &[&[Handler]] = &[
    &[handler::<AddMember>(), handler::<RemoveMember>(), handler::<Leave>(), handler::<HasUnreadStatus>()],
    task::OF_HOME,
    agent::OF_HOME,
    crate::shims::views::OF_HOME,
];

/// What home may ask of any host.
const BY_HOME: &[&[Handler]] = &[agent::BY_HOME, workspace::BY_HOME, crate::shims::views::BY_HOME];

/// Runs a request from the team's origin, and gives its encoded result.
pub(super) fn serve(team: &Team, request: &Request) -> Result<Vec<u8>> {
    let fabric = team.fabric()?.ok_or_else(|| team.gone())?;
    let allowed = match team.origin().filter(|origin| fabric.peers().any(|host| host.key == *origin)) {
        Some(_) if fabric.is_home() => OF_HOME,
        Some(origin) if origin == fabric.hosts.home => BY_HOME,
        _ => return Err(Error::refused(format!("this host may not ask that in team '{}'", team.name()))),
    };
    let (_, run) =
        allowed.iter().copied().flatten().find(|(name, _)| *name == request.name).ok_or_else(|| {
            Error::invalid(format!("the other host does not know the request '{}'", request.name))
                .hint("upgrade clawteam there")
        })?;
    run(team, &request.arguments)
}
