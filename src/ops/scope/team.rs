//! One caller in one team: where its files are, its roster, and on whose behalf this runs.

use std::path::Path;
use std::sync::Arc;

use clawteam_transport::durable::Lock;
use clawteam_transport::p2p::HostKey;
use clawteam_transport::{Deadline, Transport};

use super::LocalHost;
use crate::base::{Actor, Error, Identity, Name, Result};
use crate::store::TeamPaths;
use crate::store::lifetime::TeamLifetime;
use crate::store::roster::{Fabric, Member, Roster, RosterStore};
use crate::store::tasks::HeldBy;

/// One caller in one team, which need not exist yet.
#[derive(Clone)]
pub struct TeamScope {
    local: LocalHost,
    paths: TeamPaths,
    origin: Option<Origin>,
    custom_transport: Option<Arc<dyn Transport>>,
}

/// The other host whose request is being served.
#[derive(Clone, Debug)]
pub struct Origin {
    pub host: HostKey,
    /// After this, its caller may have been told that the request failed.
    pub deadline: Deadline,
    /// Which run the caller is, there.
    pub run: HeldBy,
}

impl TeamScope {
    pub(crate) fn new(local: &LocalHost, name: Name) -> Self {
        let paths = TeamPaths::new(local.data_dir(), name);
        Self { local: local.clone(), paths, origin: None, custom_transport: None }
    }

    /// The same team, with `agent` as the caller.
    #[must_use]
    pub(crate) fn acting_as(&self, agent: Name) -> Self {
        Self { local: self.local.acting_as(agent), ..self.clone() }
    }

    /// The same team, for serving a request from another host.
    pub(crate) fn serving(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The same team on this host's own behalf, so with no deadline.
    pub(crate) fn without_origin(&self) -> Self {
        Self { origin: None, ..self.clone() }
    }

    /// The same team, with its mail sent and read through `transport`.
    #[must_use]
    pub(crate) fn with_transport(self, transport: Arc<dyn Transport>) -> Self {
        Self { custom_transport: Some(transport), ..self }
    }

    /// Its name.
    pub(crate) fn name(&self) -> &Name {
        self.paths.name()
    }

    /// `teams/<name>` in the data dir.
    pub(crate) fn dir(&self) -> &Path {
        self.paths.dir()
    }

    /// What a store is made from.
    pub(crate) fn paths(&self) -> &TeamPaths {
        &self.paths
    }

    pub(crate) fn local(&self) -> &LocalHost {
        &self.local
    }

    pub(crate) fn identity(&self) -> &Identity {
        self.local.identity()
    }

    pub(crate) fn custom_transport(&self) -> Option<Arc<dyn Transport>> {
        self.custom_transport.clone()
    }

    /// The other host that is asking, if one is.
    pub(crate) fn origin(&self) -> Option<HostKey> {
        self.origin.as_ref().map(|origin| origin.host)
    }

    /// The run that that host says is asking.
    pub(crate) fn origin_run(&self) -> Option<&HeldBy> {
        self.origin.as_ref().map(|origin| &origin.run)
    }

    /// Call this once a lock has been taken, and before anything is changed. A request from another host
    /// that has waited past its deadline stops here.
    pub(crate) fn require_in_time(&self) -> Result<()> {
        if self.origin.as_ref().is_some_and(|origin| origin.deadline.has_passed()) {
            let message =
                format!("team '{}' was too busy to start this in time, so nothing was changed", self.name());
            return Err(Error::unavailable(message).hint("try again"));
        }
        Ok(())
    }

    /// Call this before a write, and keep the result until the write is done. It fails if the team has
    /// been removed. No hook may run meanwhile, since a hook may remove the team.
    pub(crate) fn keep_from_removal(&self) -> Result<Lock> {
        TeamLifetime::new(&self.paths).begin_write()
    }

    pub(crate) fn exists(&self) -> bool {
        RosterStore::new(&self.paths).exists()
    }

    /// The members and hosts. Away from home, they are home's last word.
    pub(crate) fn roster(&self) -> Result<Roster> {
        RosterStore::new(&self.paths).read()
    }

    /// The hosts alone. `None` for a team that has never invited one.
    pub(crate) fn fabric(&self) -> Result<Option<Fabric>> {
        RosterStore::new(&self.paths).fabric()
    }

    /// The member that the caller means by `typed`. Of several with that name, it is its own user's.
    pub(crate) fn find_member<'a>(&self, roster: &'a Roster, typed: &str) -> Result<&'a Member> {
        roster.find(typed, self.identity().user.as_ref())
    }

    /// The name that the caller acts under. The person is `human` on every host. Anyone else on another
    /// host who is not a member living there is `<name>@<host>`, and has no member's rights.
    pub(crate) fn calling_actor(&self, roster: &Roster) -> Actor {
        let name = self.identity().name_or_default();
        let member = self.find_member(roster, &name).ok();
        let calling_host = self.origin().and_then(|key| roster.fabric.as_ref()?.hosts.get(key));

        match (member, calling_host) {
            (Some(member), None) => roster.actor(member),
            (Some(member), Some(host)) if host.agents.contains(&member.name) => roster.actor(member),
            (None, _) if name.is_person() => Actor::from(&Name::person()),
            (_, Some(host)) => Actor::new(host.address_of(&name)),
            (None, None) => Actor::from(&name),
        }
    }

    /// Changes the roster under its lock, and has the node pass the change on.
    pub(crate) fn edit_roster<R>(&self, change: impl FnOnce(&mut Roster) -> Result<R>) -> Result<R> {
        let _in_use = self.keep_from_removal()?;
        let store = RosterStore::new(&self.paths);
        let mut edit = store.edit()?;
        self.require_in_time()?;
        let result = change(&mut edit.roster)?;

        let spans_hosts = edit.roster.fabric.is_some();
        if edit.commit()? && spans_hosts {
            self.local.node().reload();
        }
        Ok(result)
    }
}
