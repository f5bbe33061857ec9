//! The runs of the agents that were spawned on this host.
//!
//! Each agent runs under a supervisor, which holds a lock for as long as the agent lives. That lock,
//! and not a process id that may be reused, says whether it does.
//!
//! | In the team's folder | What it holds |
//! |---|---|
//! | `spawn_registry.json` | Each agent's latest [`Run`]. The Python ClawTeam also reads and writes it. |
//! | `activity/<agent>` | The [`Activity`] that its screen last showed |
//! | `waiting/<agent>` | A lock, held while it sleeps in `next` |
//! | `agents/<agent>/spawn.lock` | Held by the command that is starting it |
//! | `agents/<agent>/alive.lock` | Held by its supervisor |
//! | `agents/<agent>/report.lock` | Held while its end is reported, and while a new run is registered |
//! | `agents/<agent>/checked-in` | Written each time that it asks for work |
//! | The rest of `agents/<agent>/` | Its [`AgentLog`] and its [`NewsRecords`] |
//!
//! An agent in a sandbox can write all of these, so nothing in them is run, and no link among them is
//! followed to change a file.

mod activity;
mod log;
mod news;
pub mod records;
mod run;
#[cfg(test)]
mod tests;
mod wanted;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::Watch;
use clawteam_transport::durable::{self, Lock};
use serde::{Deserialize, Serialize};

pub use self::activity::{Activity, AgentState, Outage, OutageRecord};
pub use self::log::{AgentLog, LogPosition};
pub use self::news::{NewsRecords, Told};
use self::records::RecordList;
pub use self::run::{Exit, Run};
pub use self::wanted::{Wanted, WantedStore};
use crate::base::{Name, Result, json};
use crate::process::backend::Place;
use crate::store::costs::TaskLog;
use crate::store::permissions::PermissionStore;
use crate::store::unlinked::require_no_link;
use crate::store::{Area, TeamPaths};

const SPAWN_LOCK: &str = "spawn.lock";

/// The latest run of each agent. A key that the Python ClawTeam wrote need not be a [`Name`].
pub type Registry = BTreeMap<String, Run>;

/// Where a run was started, kept where no agent can write.
#[derive(Serialize, Deserialize)]
struct PlaceRecord {
    run: String,
    place: Place,
}

/// The runs of one team.
#[derive(Clone, Debug)]
pub struct RunStore {
    paths: TeamPaths,
}

impl RunStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone() }
    }

    // The registry.

    pub fn registry(&self) -> Result<Registry> {
        Ok(json::read(&self.registry_path())?.unwrap_or_default())
    }

    /// The latest run of each agent, by name.
    pub fn all(&self) -> Result<Vec<(Name, Run)>> {
        let named = |(agent, run): (String, Run)| Some((agent.parse().ok()?, run));
        Ok(self.registry()?.into_iter().filter_map(named).collect())
    }

    /// The latest run of `agent`.
    pub fn get(&self, agent: &str) -> Result<Option<Run>> {
        Ok(self.registry()?.remove(agent))
    }

    /// Makes `run` the latest of `agent`, with no activity and an empty log.
    pub fn register(&self, agent: &Name, run: Run) -> Result<()> {
        self.require_own_folders(agent)?;
        // A report of the earlier run's end must not read this run's entry or log.
        let _report = self.lock_report(agent)?;
        json::write(&self.place_path(agent), &PlaceRecord { run: run.id.clone(), place: run.place.clone() })?;
        self.set(agent, Some(run))?;
        durable::unlink(&self.activity_path(agent))?;
        self.log(agent).set_aside()
    }

    /// Where `run` is. The registry's word is not taken for it, since that names a tmux server, and a
    /// server can have its clients run any command. A run that we did not start is looked for by its process.
    pub fn place_of(&self, agent: &Name, run: &Run) -> Result<Place> {
        let record: Option<PlaceRecord> = json::read(&self.place_path(agent))?;
        if let Some(record) = record.filter(|record| record.run == run.id) {
            return Ok(record.place);
        }
        let mut place = Place::default();
        place.backend.clone_from(&run.place.backend);
        Ok(place)
    }

    /// Sets or removes the entry of `agent`, and touches no other file.
    pub fn set(&self, agent: &Name, run: Option<Run>) -> Result<()> {
        self.edit_registry(|registry| {
            match run {
                Some(run) => registry.insert(agent.to_string(), run),
                None => registry.remove(agent.as_str()),
            };
        })
    }

    /// Changes the run `id` of `agent`, unless another has taken its place.
    pub fn edit(&self, agent: &Name, id: &str, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.edit_registry(|registry| {
            if let Some(run) = registry.get_mut(agent.as_str())
                && run.id == id
            {
                change(run);
            }
        })
    }

    /// Records how the run `id` ended, unless that is known already.
    pub fn record_exit(&self, agent: &Name, id: &str, exit: Exit) -> Result<()> {
        self.edit(agent, id, |run| run.exit = run.exit.or(Some(exit)))
    }

    fn edit_registry(&self, change: impl FnOnce(&mut Registry)) -> Result<()> {
        self.paths.require_dir()?;
        json::update(&self.registry_path(), |registry| {
            change(registry);
            Ok(())
        })
    }

    // The locks.

    /// `None` if another command is starting `agent`.
    pub fn try_lock_spawn(&self, agent: &Name) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.agent_dir(agent).join(SPAWN_LOCK))?)
    }

    pub fn is_being_spawned(&self, agent: &Name) -> Result<bool> {
        Ok(Lock::is_held(&self.agent_dir(agent).join(SPAWN_LOCK))?)
    }

    /// Shows `agent` as alive until the result is dropped. Waits for an earlier supervisor to leave.
    pub fn lock_alive(&self, agent: &Name) -> Result<Lock> {
        Ok(Lock::exclusive(&self.alive_path(agent))?)
    }

    /// Whether a supervisor holds the lock of `agent`.
    pub fn has_supervisor(&self, agent: &Name) -> Result<bool> {
        Ok(Lock::is_held(&self.alive_path(agent))?)
    }

    /// Keeps two processes from both reporting the end of `agent`.
    pub fn lock_report(&self, agent: &Name) -> Result<Lock> {
        Ok(Lock::exclusive(&self.agent_dir(agent).join("report.lock"))?)
    }

    /// Shows `agent` as waiting until the result is dropped. `None` if it is shown so already.
    pub fn mark_waiting(&self, agent: &Name) -> Result<Option<Lock>> {
        let lock = Lock::try_exclusive(&self.waiting_dir().join(agent))?;
        clawteam_transport::wake_watchers(&self.waiting_dir());
        Ok(lock)
    }

    /// Has `watch` woken when an agent falls asleep in `next`.
    pub fn watch_waiting(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(&self.waiting_dir())?;
        watch.folder_with_wakeups(&self.waiting_dir());
        Ok(())
    }

    /// Whether `agent` is asleep in `next`.
    pub fn is_waiting(&self, agent: &Name) -> Result<bool> {
        Ok(Lock::is_held(&self.waiting_dir().join(agent))?)
    }

    // What an agent is doing.

    /// `None` for an agent whose screen nobody reads.
    pub fn activity(&self, agent: &Name) -> Result<Option<Activity>> {
        json::read(&self.activity_path(agent))
    }

    pub fn set_activity(&self, agent: &Name, activity: &Activity) -> Result<()> {
        require_no_link(self.paths.dir(), &self.activity_dir())?;
        json::write(&self.activity_path(agent), activity)
    }

    /// Has `watch` woken when an agent starts, ends or changes what it is doing.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(&self.activity_dir())?;
        watch.folder(self.paths.dir());
        watch.folder(&self.activity_dir());
        Ok(())
    }

    /// The folders besides the team's own that change with an agent's state. They may not exist.
    pub fn state_folders(&self) -> [PathBuf; 3] {
        [self.activity_dir(), self.waiting_dir(), PermissionStore::new(&self.paths).open_dir()]
    }

    /// Notes that `agent` has asked for work, from within `conversation`. That is empty if its CLI
    /// does not tell.
    pub fn check_in(&self, agent: &Name, conversation: &str) {
        // One that was not spawned has no folder, and needs no note.
        let _ = durable::overwrite(&self.check_in_path(agent), conversation.as_bytes());
    }

    /// How long ago `agent` last asked for work, if it ever has.
    pub fn since_check_in(&self, agent: &Name) -> Result<Option<Duration>> {
        Ok(durable::age(&self.check_in_path(agent))?)
    }

    /// The conversation that `agent` last checked in from.
    pub fn checked_in_conversation(&self, agent: &Name) -> Result<Option<String>> {
        let bytes = durable::read(&self.check_in_path(agent))?;
        Ok(bytes.map(|id| String::from_utf8_lossy(&id).into_owned()))
    }

    // An agent's other files.

    pub fn log(&self, agent: &Name) -> AgentLog {
        AgentLog::new(self.paths.dir(), self.agent_dir(agent))
    }

    pub fn news(&self, agent: &Name) -> NewsRecords {
        NewsRecords::new(self.paths.dir(), self.agent_dir(agent))
    }

    pub fn task_log(&self, agent: &Name) -> TaskLog {
        TaskLog::new(self.agent_dir(agent).join("tasks.jsonl"))
    }

    pub fn records(&self, agent: &Name) -> RecordList {
        RecordList::new(self.paths.area(Area::Commands).join(format!("{agent}.records")))
    }

    /// Where the supervisor of `agent` last showed its screen.
    pub fn screen_socket(&self, agent: &Name) -> Result<Option<PathBuf>> {
        json::read(&self.screen_socket_path(agent))
    }

    pub fn set_screen_socket(&self, agent: &Name, socket: &Path) -> Result<()> {
        json::write(&self.screen_socket_path(agent), &socket)
    }

    /// What `agent` is told again when it may have forgotten its prompt.
    pub fn reminder(&self, agent: &Name) -> Result<Option<String>> {
        json::read(&self.reminder_path(agent))
    }

    pub fn set_reminder(&self, agent: &Name, reminder: &str) -> Result<()> {
        json::write(&self.reminder_path(agent), &reminder)
    }

    /// It is where no agent can write, since it says what this one may do.
    pub fn policy_path(&self, agent: &Name) -> PathBuf {
        self.paths.area(Area::Commands).join(format!("{agent}.policy.toml"))
    }

    pub fn write_policy(&self, agent: &Name, policy: &str) -> Result<()> {
        Ok(durable::replace(&self.policy_path(agent), policy.as_bytes())?)
    }

    /// Whether `agent` has a folder yet.
    pub fn has_files(&self, agent: &Name) -> bool {
        self.agent_dir(agent).exists()
    }

    /// Removes the folder and the activity of `agent`. Its entry in the registry stays.
    pub fn remove_files(&self, agent: &Name) -> Result<()> {
        self.require_own_folders(agent)?;
        // A failure of one does not spare the other.
        let activity = durable::unlink(&self.activity_path(agent));
        let folder = durable::remove_dir(&self.agent_dir(agent));
        let _ = durable::unlink(&self.waiting_dir().join(agent));
        Ok(activity.and(folder)?)
    }

    fn require_own_folders(&self, agent: &Name) -> Result<()> {
        require_no_link(self.paths.dir(), &self.agent_dir(agent))?;
        require_no_link(self.paths.dir(), &self.waiting_dir())?;
        require_no_link(self.paths.dir(), &self.activity_dir())
    }

    fn registry_path(&self) -> PathBuf {
        self.paths.dir().join("spawn_registry.json")
    }

    fn place_path(&self, agent: &Name) -> PathBuf {
        self.paths.area(Area::Commands).join(format!("{agent}.place"))
    }

    fn screen_socket_path(&self, agent: &Name) -> PathBuf {
        self.paths.area(Area::Commands).join(format!("{agent}.screen"))
    }

    fn reminder_path(&self, agent: &Name) -> PathBuf {
        self.paths.area(Area::Commands).join(format!("{agent}.reminder"))
    }

    fn agent_dir(&self, agent: &Name) -> PathBuf {
        self.paths.dir().join("agents").join(agent)
    }

    fn alive_path(&self, agent: &Name) -> PathBuf {
        self.agent_dir(agent).join("alive.lock")
    }

    fn check_in_path(&self, agent: &Name) -> PathBuf {
        self.agent_dir(agent).join("checked-in")
    }

    fn activity_dir(&self) -> PathBuf {
        self.paths.dir().join("activity")
    }

    fn activity_path(&self, agent: &Name) -> PathBuf {
        self.activity_dir().join(agent)
    }

    fn waiting_dir(&self) -> PathBuf {
        self.paths.dir().join("waiting")
    }
}
