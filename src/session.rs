//! Where each agent left off, so that it can be resumed. It is kept on the agent's own host.

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use crate::json::{self, Extra};
use crate::{Name, Result, Team, time};

/// One agent's record. A text field that is not set is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Session {
    /// Whose it is.
    pub agent_name: String,
    /// Its team.
    pub team_name: String,
    /// The id that the agent's own program knows the conversation by.
    pub session_id: String,
    /// The task that it last worked on.
    pub last_task_id: String,
    /// When it was saved.
    pub saved_at: String,
    /// Free-form data.
    pub state: Extra,
    #[serde(flatten)]
    extra: Extra,
}

impl Team {
    /// Saves the caller's session. What is not given stays as it was.
    pub fn save_session(&self, session_id: Option<&str>, last_task: Option<&str>) -> Result<Session> {
        let agent = self.as_spelt(&self.clawteam().identity().name_or_default())?;
        json::update(&self.session_path(&agent), |session: &mut Session| {
            (session.agent_name, session.team_name) = (agent.to_string(), self.name().to_string());
            for (field, given) in
                [(&mut session.session_id, session_id), (&mut session.last_task_id, last_task)]
            {
                *field = given.unwrap_or(field).trim().to_owned();
            }
            session.saved_at = time::now();
            Ok(session.clone())
        })
    }

    /// One agent's session, if it has saved one.
    pub fn session(&self, agent: &Name) -> Result<Option<Session>> {
        json::read(&self.session_path(&self.as_spelt(agent)?))
    }

    /// Every session, by agent.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        self.session_files()?.iter().filter_map(|path| json::read(path).transpose()).collect()
    }

    /// Deletes one agent's session, or all, and gives their number.
    pub fn clear_sessions(&self, agent: Option<&Name>) -> Result<usize> {
        let paths = match agent {
            Some(agent) => vec![self.session_path(&self.as_spelt(agent)?)],
            None => self.session_files()?,
        };
        paths.iter().map(|path| Ok(usize::from(durable::remove(path)?))).sum()
    }

    /// A member's name as the roster spells it, or any other as it is.
    fn as_spelt(&self, agent: &Name) -> Result<Name> {
        let roster = self.roster()?;
        Ok(roster
            .find(agent, self.clawteam().identity().user.as_ref())
            .map_or(agent, |member| &member.name)
            .clone())
    }

    fn session_path(&self, agent: &Name) -> PathBuf {
        self.area("sessions").join(format!("{agent}.json"))
    }

    pub(crate) fn session_files(&self) -> Result<Vec<PathBuf>> {
        self.records("sessions", "")
    }
}
