//! Snapshots: a team's members, tasks, mail, sessions and costs in one file,
//! `snapshots/<team>/snap-<id>.json`, which outlives the team.
//!
//! A file is written once and never changed, so there is no lock.

mod archive;

use std::path::{Path, PathBuf};

pub use archive::{Archive, Snapshot};
use clawteam_transport::durable;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::{Error, Name, Result, json, text, time};
use crate::store::roster::TeamConfig;
use crate::store::{Area, TeamPaths, json_files};

const PREFIX: &str = "snap-";
const MAX_TAG_CHARACTERS_IN_ID: usize = 40;

/// One team's snapshots.
pub struct SnapshotStore {
    team: Name,
    dir: PathBuf,
}

impl SnapshotStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { team: paths.name().clone(), dir: paths.area(Area::Snapshots) }
    }

    /// Whether a snapshot of this team was ever taken.
    pub fn exists(&self) -> bool {
        self.dir.exists()
    }

    /// Stores `archive` under a new id. The caller holds the board's lock, which keeps two
    /// snapshots from choosing the same id.
    pub fn add(&self, mut archive: Archive, tag: &str, now: Timestamp) -> Result<Snapshot> {
        let tag = tag.trim();
        archive.meta = Snapshot {
            id: self.unused_id(tag, now),
            team_name: self.team.to_string(),
            tag: tag.into(),
            created_at: time::write(now),
            member_count: archive.config.as_ref().map_or(0, |config| config.members.len()),
            task_count: archive.tasks.len(),
            event_count: archive.events.len(),
            session_count: archive.sessions.len(),
            cost_event_count: archive.costs.len(),
        };
        json::write(&self.path(&archive.meta.id), &archive)?;
        Ok(archive.meta)
    }

    /// The snapshots, newest first, and an error for each that cannot be read.
    pub fn list(&self) -> Result<(Vec<Snapshot>, Vec<Error>)> {
        #[derive(Deserialize)]
        struct OnlyMeta {
            meta: Snapshot,
        }

        let mut snapshots = Vec::new();
        let mut damaged = Vec::new();
        for path in json_files(&self.dir, PREFIX)? {
            match read_listed(&path) {
                Ok(OnlyMeta { meta }) => snapshots.push(meta),
                Err(error) => damaged.push(error),
            }
        }
        snapshots.sort_by(|one, other| other.created_at.cmp(&one.created_at));
        Ok((snapshots, damaged))
    }

    /// Reads a snapshot that is fit to be restored, and gives its members apart from the rest.
    pub fn read_to_restore(&self, id: &str) -> Result<(TeamConfig, Archive)> {
        let path = self.find(id)?;
        let mut archive: Archive = read_listed(&path)?;

        let Some(mut config) = archive.config.take() else {
            return Err(Error::damaged(&path, "it lacks the team's members").hint("restore another snapshot"));
        };
        // The file may have been copied from another team's folder.
        config.name = self.team.clone();

        // These become the names of files, which must not lead out of their folders.
        let task_ids = archive.tasks.iter().chain(&archive.archived_tasks).map(|task| task.id.as_str());
        let agents = archive.sessions.iter().map(|session| session.agent_name.as_str());
        for name in task_ids.chain(agents) {
            name.parse::<Name>().map_err(|cause| Error::damaged(&path, cause))?;
        }
        Ok((config, archive))
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        durable::remove(&self.find(id)?)?;
        Ok(())
    }

    fn path(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{PREFIX}{id}.json"))
    }

    /// The file of the snapshot that `typed` names. The exact spelling comes before any other.
    fn find(&self, typed: &str) -> Result<PathBuf> {
        let paths = json_files(&self.dir, PREFIX)?;
        let ids: Vec<_> = paths.iter().filter_map(|path| id_of(path)).collect();

        let alike = ids.iter().filter(|id| text::same_word(id, typed));
        match alike.min_by_key(|id| **id != typed) {
            Some(id) => Ok(self.path(id)),
            None => {
                let message = format!("team '{}' has no snapshot '{}'", self.team, text::one_line(typed, 70));
                Err(Error::not_found(message).suggest(typed, ids))
            }
        }
    }

    /// The time and the tag, with a number after them if that is taken.
    fn unused_id(&self, tag: &str, now: Timestamp) -> String {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '.' || letter == '_';
        let start_of_tag = tag.chars().take(MAX_TAG_CHARACTERS_IN_ID);
        let plain_tag: String =
            start_of_tag.map(|letter| if is_plain(letter) { letter } else { '-' }).collect();
        let stem = format!("{}-{plain_tag}", now.strftime("%Y%m%dT%H%M%S"));
        let stem = stem.trim_end_matches('-');

        let mut id = stem.to_owned();
        let mut number = 1;
        while self.path(&id).exists() {
            number += 1;
            id = format!("{stem}-{number}");
        }
        id
    }
}

fn id_of(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.strip_prefix(PREFIX)
}

/// Reads a file that was in the folder a moment ago.
fn read_listed<T: DeserializeOwned>(path: &Path) -> Result<T> {
    json::read(path)?.ok_or_else(|| Error::not_found(format!("{} has just been deleted", path.display())))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;
    use tempfile::TempDir;

    use super::{Archive, SnapshotStore};
    use crate::base::{ErrorKind, Name};
    use crate::store::TeamPaths;
    use crate::store::roster::{Member, TeamConfig};

    fn empty_store() -> (TempDir, SnapshotStore) {
        let data_dir = tempfile::tempdir().unwrap();
        let store = SnapshotStore::new(&TeamPaths::new(data_dir.path(), Name::literal("t")));
        (data_dir, store)
    }

    fn add(store: &SnapshotStore, archive: Archive, tag: &str, second: i64) -> String {
        store.add(archive, tag, Timestamp::from_second(second).unwrap()).unwrap().id
    }

    fn archive_of(team: &'static str) -> Archive {
        let leader = Member::new(Name::literal("leader"), None, "id".into(), "leader".into());
        let config = TeamConfig::new(Name::literal(team), String::new(), leader);
        Archive { config: Some(config), ..Archive::default() }
    }

    #[test]
    fn snapshots_of_one_second_get_ids_of_their_own_that_are_safe_in_a_path() {
        let (_data_dir, store) = empty_store();

        let ids = ["../a b", "../a b", ""].map(|tag| add(&store, Archive::default(), tag, 0));

        assert_eq!(ids, ["19700101T000000-..-a-b", "19700101T000000-..-a-b-2", "19700101T000000"]);
    }

    #[test]
    fn the_list_is_newest_first_and_a_damaged_snapshot_hides_no_other() {
        let (_data_dir, store) = empty_store();
        let older = add(&store, Archive::default(), "", 1);
        let newer = add(&store, Archive::default(), "", 2);
        std::fs::write(store.path("broken"), "{").unwrap();

        let (snapshots, damaged) = store.list().unwrap();
        assert_eq!(snapshots.into_iter().map(|snapshot| snapshot.id).collect::<Vec<_>>(), [newer, older]);
        assert_eq!(damaged.len(), 1);

        store.delete("BROKEN").unwrap();
        assert!(store.list().unwrap().1.is_empty());
    }

    #[test]
    fn a_snapshot_of_another_team_is_restored_under_this_teams_name() {
        let (_data_dir, store) = empty_store();
        let id = add(&store, archive_of("other"), "", 0);

        let (config, _) = store.read_to_restore(&id).unwrap();

        assert_eq!(config.name.as_str(), "t");
    }

    #[test]
    fn a_snapshot_with_no_members_or_with_a_path_for_a_name_is_not_restored() {
        let (_data_dir, store) = empty_store();
        let session = serde_json::from_value(json!({ "agentName": "../ann" })).unwrap();

        for archive in [Archive::default(), Archive { sessions: vec![session], ..archive_of("t") }] {
            let id = add(&store, archive, "", 0);
            assert_eq!(store.read_to_restore(&id).err().unwrap().kind, ErrorKind::Damaged);
        }
    }
}
