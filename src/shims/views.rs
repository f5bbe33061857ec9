//! The library's methods for costs, sessions, profiles, templates, snapshots and the overview.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use clawteam_transport::Watch;

use crate::base::settings::Settings;
use crate::base::{Error, Name, Result};
use crate::ops::launch::{self, LaunchOptions, Launched, Template, TemplateSummary};
use crate::ops::network::{Handler, handler};
use crate::ops::overview::{self, Overview, TeamSummary};
use crate::ops::profiles::{self, Profile, ProfileChange, Trial};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::sessions;
use crate::ops::snapshot::{self, Restored};
use crate::store::mail::MailStore;
use crate::store::sessions::Session;
use crate::store::snapshots::Snapshot;

pub(crate) const OF_HOME: &[Handler] = &[
    handler::<overview::ReadHomeRecords>(),
    handler::<overview::TeamConflicts>(),
    handler::<overview::AwaitChange>(),
    handler::<overview::SearchHistory>(),
    handler::<overview::FindRequest>(),
];
pub(crate) const BY_HOME: &[Handler] =
    &[handler::<overview::ReadStuckMail>(), handler::<overview::HostConflicts>()];

impl Settings {
    /// Every profile, by name.
    pub fn profiles(&self) -> Result<BTreeMap<String, Profile>> {
        profiles::list(self)
    }

    /// One profile.
    pub fn profile(&self, name: &str) -> Result<Profile> {
        profiles::get(self, name)
    }

    /// Creates or changes a profile.
    pub fn save_profile(&self, name: &str, change: ProfileChange) -> Result<Profile> {
        profiles::save(self, name, change)
    }

    /// Deletes a profile, unless it is the default.
    pub fn remove_profile(&self, name: &str) -> Result<()> {
        profiles::remove(self, name)
    }
}

impl LocalHost {
    /// Has the profile's agent answer `prompt`, with no terminal and for at most two minutes.
    pub fn test_profile(&self, name: &str, prompt: &str, cwd: Option<&Path>) -> Result<Trial> {
        profiles::test(self, name, prompt, cwd)
    }

    /// A template by its name, or by its path if that has a `/` or ends in `.toml`.
    pub fn template(&self, typed: &str) -> Result<Template> {
        launch::template(self, typed)
    }

    /// The templates that have a name, and an error for each that cannot be read. The user's, in
    /// `~/.clawteam/templates`, take the place of built-in ones of the same name.
    pub fn templates(&self) -> Result<(Vec<TemplateSummary>, Vec<Error>)> {
        launch::templates(self)
    }

    /// Creates the team, its members and its tasks, and starts every agent. After a failure none of
    /// that is left, but for any work that an agent had already done, which is saved.
    pub fn launch(&self, template: &Template, options: &LaunchOptions) -> Result<Launched> {
        launch::launch(self, template, options)
    }

    /// A team's snapshots, newest first, and an error for each that cannot be read.
    pub fn snapshots(&self, team: &Name) -> Result<(Vec<Snapshot>, Vec<Error>)> {
        snapshot::list(self, team)
    }

    /// Deletes one snapshot.
    pub fn delete_snapshot(&self, team: &Name, id: &str) -> Result<()> {
        snapshot::delete(self, team, id)
    }

    /// Takes a snapshot of the present, then puts the members, tasks, sessions and costs back as
    /// they were, and the mail that was unread then. It can bring back a team that was removed. If
    /// it is cut short, running it again finishes it.
    pub fn restore(&self, team: &Name, id: &str, dry_run: bool) -> Result<Restored> {
        snapshot::restore(self, team, id, dry_run)
    }

    /// Every team in a line, and one error for each that cannot be read.
    pub fn overview(&self) -> Result<(Vec<TeamSummary>, Vec<Error>)> {
        overview::team_summaries(self)
    }
}

impl TeamScope {
    /// Saves the caller's session. What is not given stays as it was.
    pub fn save_session(&self, session_id: Option<&str>, last_task: Option<&str>) -> Result<Session> {
        sessions::save(self, session_id, last_task)
    }

    /// One agent's session, if it has saved one.
    pub fn session(&self, agent: &Name) -> Result<Option<Session>> {
        sessions::get(self, agent)
    }

    /// Every session, by agent.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        sessions::list(self)
    }

    /// Deletes one agent's session, or all, and gives their number.
    pub fn clear_sessions(&self, agent: Option<&Name>) -> Result<usize> {
        sessions::clear(self, agent)
    }

    /// Takes a snapshot while agents go on working. Only the team's home has all that it needs.
    pub fn snapshot(&self, tag: &str) -> Result<Snapshot> {
        snapshot::take(self, tag)
    }

    /// Deletes history that is older than `age`, and gives the number of entries. Unread mail stays,
    /// and so does what is needed to recognise a message that another host sends again.
    pub fn prune(&self, age: Duration) -> Result<usize> {
        MailStore::new(self.paths()).prune(age)
    }

    /// The team as it stands. What cannot be read is listed in `damaged`, and with home away this
    /// is the last overview that it gave, marked as stale.
    pub fn board(&self) -> Result<Overview> {
        overview::read(self)
    }

    /// Hands over the overview now and after each change, until `watch` ends or `show` fails.
    pub fn follow_board(&self, watch: &mut Watch, show: impl FnMut(Overview) -> Result<()>) -> Result<()> {
        overview::follow(self, watch, show)
    }
}
