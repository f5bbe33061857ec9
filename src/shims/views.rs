//! The library's methods for costs, sessions, profiles, templates, snapshots and the overview.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::settings::Settings;
use crate::base::{Error, Name, Result};
pub(crate) use crate::board::{BY_HOME, OF_HOME};
use crate::ops::launch::{self, LaunchOptions, Launched, Template, TemplateSummary};
use crate::ops::profiles::{self, AgentCommand, Profile, ProfileChange, Trial};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::sessions;
use crate::store::sessions::Session;
use crate::store::{Area, json_files};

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

    pub(crate) fn profile_launch(&self, name: Option<&str>, command: &[String]) -> Result<AgentCommand> {
        profiles::agent_command(self.settings(), name, command)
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

    pub(crate) fn session_files(&self) -> Result<Vec<PathBuf>> {
        json_files(&self.paths().area(Area::Sessions), "")
    }

    pub(crate) fn cost_files(&self) -> Result<Vec<PathBuf>> {
        json_files(&self.paths().area(Area::Costs), "cost-")
    }

    pub(crate) fn costs_lock(&self) -> PathBuf {
        self.paths().area(Area::Costs).join("summary.json.lock")
    }
}
