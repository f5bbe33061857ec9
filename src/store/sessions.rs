//! Where each agent left off, so that it can be resumed: `sessions/<team>/<agent>.json`, on the
//! agent's own host.

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use crate::base::json::{self, Extra};
use crate::base::{Name, Result};
use crate::store::replace::replace_json_files;
use crate::store::{Area, RawFile, TeamPaths, json_files};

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

/// One team's sessions.
pub struct SessionStore {
    team: Name,
    dir: PathBuf,
}

impl SessionStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { team: paths.name().clone(), dir: paths.area(Area::Sessions) }
    }

    /// One agent's session, if it has saved one.
    pub fn get(&self, agent: &Name) -> Result<Option<Session>> {
        json::read(&self.path(agent))
    }

    /// Every session, by agent.
    pub fn list(&self) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for path in self.file_paths()? {
            if let Some(session) = json::read(&path)? {
                sessions.push(session);
            }
        }
        Ok(sessions)
    }

    /// Changes an agent's session under its lock, starting from an empty one if it has none.
    pub fn update(&self, agent: &Name, change: impl FnOnce(&mut Session)) -> Result<Session> {
        json::update(&self.path(agent), |session: &mut Session| {
            session.agent_name = agent.to_string();
            session.team_name = self.team.to_string();
            change(session);
            Ok(session.clone())
        })
    }

    /// Deletes one agent's session, and says whether it had one.
    pub fn remove(&self, agent: &Name) -> Result<bool> {
        Ok(durable::remove(&self.path(agent))?)
    }

    /// Deletes every session, and gives their number.
    pub fn remove_all(&self) -> Result<usize> {
        let mut removed = 0;
        for path in self.file_paths()? {
            if durable::remove(&path)? {
                removed += 1;
            }
        }
        Ok(removed)
    }

    /// Makes these the only sessions. The caller has checked that each agent's name is a [`Name`].
    pub fn replace_all(&self, sessions: &[Session]) -> Result<()> {
        replace_json_files(&self.dir, "", sessions, |session| file_name(&session.agent_name))
    }

    pub fn raw_files(&self) -> Result<Vec<RawFile>> {
        RawFile::read_all(self.file_paths()?)
    }

    fn file_paths(&self) -> Result<Vec<PathBuf>> {
        json_files(&self.dir, "")
    }

    fn path(&self, agent: &str) -> PathBuf {
        self.dir.join(file_name(agent))
    }
}

fn file_name(agent: &str) -> String {
    format!("{agent}.json")
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::SessionStore;
    use crate::base::{ErrorKind, Name};
    use crate::store::TeamPaths;

    fn store_with(agents: &[&'static str]) -> (TempDir, SessionStore) {
        let data_dir = tempfile::tempdir().unwrap();
        let store = SessionStore::new(&TeamPaths::new(data_dir.path(), Name::literal("t")));
        for agent in agents {
            store.update(&Name::literal(agent), |session| session.session_id = "first".into()).unwrap();
        }
        (data_dir, store)
    }

    #[test]
    fn an_update_keeps_what_it_does_not_change_even_if_we_do_not_know_it() {
        let (_data_dir, store) = store_with(&["ann"]);
        let ann = Name::literal("ann");
        std::fs::write(store.path(&ann), r#"{"sessionId": "one", "later": 1}"#).unwrap();

        store.update(&ann, |session| session.last_task_id = "t1".into()).unwrap();

        let session = store.get(&ann).unwrap().unwrap();
        assert_eq!([session.team_name, session.session_id, session.last_task_id], ["t", "one", "t1"]);
        assert_eq!(session.extra["later"], 1);
    }

    #[test]
    fn removing_counts_sessions_and_not_their_locks() {
        let (_data_dir, store) = store_with(&["ann", "bob", "cy"]);

        assert!(store.remove(&Name::literal("ann")).unwrap());
        assert!(!store.remove(&Name::literal("ann")).unwrap());
        assert_eq!(store.remove_all().unwrap(), 2);
        assert_eq!(store.list().unwrap(), []);
    }

    #[test]
    fn a_damaged_session_is_an_error_and_not_a_missing_one() {
        let (_data_dir, store) = store_with(&["ann"]);
        std::fs::write(store.path("ann"), "{").unwrap();

        assert_eq!(store.get(&Name::literal("ann")).unwrap_err().kind, ErrorKind::Damaged);
        assert_eq!(store.list().unwrap_err().kind, ErrorKind::Damaged);
    }
}
