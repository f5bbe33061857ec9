//! A board under its lock. It reads only the tasks that it is asked for, and writes them together.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::Duration;

use clawteam_transport::durable::Lock;

use super::files::{Change, Stored, TaskFiles};
use super::{Status, Task, scan};
use crate::base::{Error, Name, Remedy, Result, TaskId, text, time};
use crate::store::RawFile;

pub struct Board {
    team: Name,
    files: TaskFiles,
    /// What has been read, as it is after the changes so far.
    loaded: HashMap<TaskId, Stored>,
    is_wholly_loaded: bool,
    /// The tasks to write, each with the `updatedAt` that its file has.
    changed: BTreeMap<TaskId, Option<String>>,
    /// The tasks to move to the archive, and one to move back from it.
    to_put_away: Vec<TaskId>,
    to_bring_back: Option<TaskId>,
    now: String,
    /// `None` only for a reader of a board that has no folder yet.
    _lock: Option<Lock>,
}

impl Board {
    pub(super) fn new(team: Name, files: TaskFiles, lock: Option<Lock>) -> Self {
        Self {
            team,
            files,
            loaded: HashMap::new(),
            is_wholly_loaded: false,
            changed: BTreeMap::new(),
            to_put_away: Vec::new(),
            to_bring_back: None,
            now: time::now(),
            _lock: lock,
        }
    }

    /// The time that this change is recorded with.
    pub fn now(&self) -> &str {
        &self.now
    }

    /// Whether there is a file for this task, damaged or not.
    pub fn exists(&mut self, id: &TaskId) -> bool {
        !matches!(self.load(id), Ok(None))
    }

    /// The id of the one task that `typed` is the id, or the start of the id, of.
    pub fn resolve(&mut self, typed: &str) -> Result<TaskId> {
        let exact = TaskId::from(typed.trim());
        if self.exists(&exact) {
            return Ok(exact);
        }

        if let Some(id) = self.files.id_starting_with(typed)? {
            return Ok(id);
        }

        let team = &self.team;
        if let Some(id) = self.files.archive().id_starting_with(typed)? {
            return Err(Error::not_found(format!("task {id} is archived"))
                .hint(format!("bring it back first, with `clawteam task archive {team} --restore {id}`")));
        }
        let message = format!("team '{team}' has no task '{}'", text::one_line(typed, 70));
        Err(Error::not_found(message).remedy(Remedy::ListTasks(team.clone())))
    }

    /// A task, with its status true to its dependencies.
    pub fn get(&mut self, id: &TaskId) -> Result<&Task> {
        self.settle(id)?;
        Ok(self.stored(id)?)
    }

    /// A task that will be written back.
    pub fn edit(&mut self, id: &TaskId) -> Result<&mut Task> {
        let now = self.now.clone();
        let was = mem::replace(&mut self.stored(id)?.updated_at, now);
        self.changed.entry(id.clone()).or_insert(Some(was));
        self.stored(id)
    }

    /// Adds a task, and gives it its id and times.
    pub fn insert(&mut self, task: Task) -> TaskId {
        let mut id = TaskId::random();
        while self.exists(&id) || matches!(self.files.archive().read(&id), Ok(Some(_))) {
            id = TaskId::random();
        }

        // Each new task is later than the last, so that a plan keeps its order.
        let created_at = self.now.clone();
        self.now = match created_at.parse::<jiff::Timestamp>() {
            Ok(moment) => time::write(moment + Duration::from_micros(1)),
            Err(_) => time::now(),
        };

        let task = Task { id: id.clone(), updated_at: created_at.clone(), created_at, ..task };
        self.loaded.insert(id.clone(), Ok(Some(Box::new(task))));
        self.changed.insert(id.clone(), None);
        id
    }

    /// Removes a task, damaged or not.
    pub(super) fn remove(&mut self, id: &TaskId) {
        let task = mem::replace(self.load(id), Ok(None)).ok().flatten();
        self.changed.entry(id.clone()).or_insert(task.map(|task| task.updated_at));
    }

    /// Has these completed tasks moved to the archive by the commit.
    pub fn put_away(&mut self, ids: Vec<TaskId>) {
        self.to_put_away = ids;
    }

    pub(super) fn bring_back(&mut self, id: TaskId) {
        self.to_bring_back = Some(id);
    }

    pub(super) fn files(&self) -> &TaskFiles {
        &self.files
    }

    /// Drops the dependencies that are finished or gone, and makes the status agree with the rest. A
    /// task that someone marked as blocked, with no dependency, stays so.
    pub(super) fn settle(&mut self, id: &TaskId) -> Result<()> {
        let task = self.stored(id)?;
        let status = task.status;
        let listed = task.blocked_by.clone();

        let unfinished: Vec<_> =
            listed.iter().filter(|blocker| self.is_unfinished(blocker)).cloned().collect();
        let settled = match status {
            Status::Pending if !unfinished.is_empty() => Status::Blocked,
            Status::Blocked if unfinished.is_empty() && !listed.is_empty() => Status::Pending,
            status => status,
        };

        if settled != status || unfinished != listed {
            let task = self.edit(id)?;
            task.status = settled;
            task.blocked_by = unfinished;
        }
        Ok(())
    }

    /// Reads and settles every task, for [`Board::tasks`] and [`Board::damaged`].
    pub fn load_all(&mut self) -> Result<()> {
        if !self.is_wholly_loaded {
            // What was read before wins, since it may have been edited.
            let earlier = mem::replace(&mut self.loaded, scan::read_all(&self.files)?);
            self.loaded.extend(earlier);
            self.is_wholly_loaded = true;
        }
        for id in self.ids_where(|task| !task.blocked_by.is_empty()) {
            self.settle(&id)?;
        }
        Ok(())
    }

    /// The tasks that have been read, in no order.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.loaded.values().flatten().filter_map(Option::as_deref)
    }

    /// The same, for a caller that has done with the board.
    pub fn into_tasks(self) -> impl Iterator<Item = Box<Task>> {
        self.loaded.into_values().flatten().flatten()
    }

    /// The ids of those that are `wanted`, in order.
    pub fn ids_where(&self, wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let mut ids: Vec<_> = self.tasks().filter(|task| wanted(task)).map(|task| task.id.clone()).collect();
        ids.sort_unstable();
        ids
    }

    /// One error for each task that could not be read.
    pub fn damaged(&self) -> Vec<Error> {
        let mut damaged: Vec<_> =
            self.loaded.values().filter_map(|task| task.as_ref().err().cloned()).collect();
        damaged.sort_by(|one, other| one.message.cmp(&other.message));
        damaged
    }

    pub fn raw_files(&self) -> Result<Vec<RawFile>> {
        RawFile::read_all(self.files.paths()?)
    }

    /// Makes these the only tasks, at once, and forgets all earlier changes.
    pub(super) fn replace_all(&mut self, tasks: &[Task]) -> Result<()> {
        self.loaded.clear();
        self.changed.clear();
        self.is_wholly_loaded = false;
        self.files.replace_all(tasks)
    }

    /// Writes all the changes or none, and gives up the lock. False if there were none.
    pub fn commit(mut self) -> Result<bool> {
        let mut changes = Vec::new();
        for (id, was) in mem::take(&mut self.changed) {
            let task = self.load(&id).clone()?.map(|task| *task);
            changes.push(Change { id, was, task });
        }
        if !changes.is_empty() {
            self.files.commit(&changes)?;
        }

        if !self.to_put_away.is_empty() {
            self.files.move_to_archive(&self.to_put_away)?;
        }
        if let Some(id) = &self.to_bring_back {
            self.files.move_from_archive(id)?;
        }
        Ok(!changes.is_empty() || !self.to_put_away.is_empty() || self.to_bring_back.is_some())
    }

    fn load(&mut self, id: &TaskId) -> &mut Stored {
        self.loaded.entry(id.clone()).or_insert_with(|| self.files.read(id))
    }

    fn stored(&mut self, id: &TaskId) -> Result<&mut Task> {
        match self.load(id) {
            Ok(Some(task)) => Ok(task),
            Ok(None) => Err(Error::not_found(format!("there is no task '{id}'"))),
            Err(damage) => Err(damage.clone()),
        }
    }

    /// Whether a task holds up those that depend on it.
    fn is_unfinished(&mut self, id: &TaskId) -> bool {
        match self.load(id) {
            Ok(Some(task)) => task.status != Status::Completed,
            Ok(None) => false,
            // Damage is never read as absence.
            Err(_) => true,
        }
    }
}
