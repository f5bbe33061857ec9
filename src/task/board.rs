//! A board under its lock. It reads only the tasks that it is asked for, and writes them together.

use std::collections::{BTreeMap, HashMap};

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::{Watch, random_hex};

use super::store::{Change, Store, Stored};
use super::{Status, Task, edges};
use crate::team::Roster;
use crate::{Error, Result, Team, text, time};

pub(super) struct Board<'a> {
    pub team: &'a Team,
    store: Store,
    /// `Ok(None)` for an id that is known to have no task.
    seen: HashMap<String, Stored>,
    is_whole: bool,
    /// See [`edges`].
    lists_all_edges: bool,
    /// The `updatedAt` that each changed task had.
    changed: BTreeMap<String, Option<String>>,
    pub now: String,
    _lock: Option<Lock>,
}

impl Team {
    /// Runs `look` while no writer holds the board.
    pub(super) fn read_board<R>(&self, look: impl FnOnce(&mut Board) -> Result<R>) -> Result<R> {
        let store = Store::of(self);
        let mut lock = Lock::shared(&store.lock_path())?;
        if store.journal_path().exists() {
            drop(lock);
            lock = Some(Lock::exclusive(&store.lock_path())?);
            store.recover()?;
        }
        look(&mut Board::new(self, store, lock))
    }

    /// Runs `change` alone on the board, and commits what it did if it succeeds.
    pub(super) fn change_board<R>(&self, change: impl FnOnce(&mut Board, &Roster) -> Result<R>) -> Result<R> {
        let store = Store::of(self);
        if !self.config_path().exists() {
            return Err(self.gone());
        }
        let lock = self.lock(&store.lock_path())?;
        store.recover()?;
        // Read under the lock, so that a host that has just been revoked takes nothing more.
        let roster = self.roster()?;
        if self.origin().is_some_and(|origin| {
            roster.fabric.as_ref().is_none_or(|fabric| fabric.hosts.get(origin).is_none())
        }) {
            return Err(Error::refused(format!("this host is no longer in team '{}'", self.name())));
        }
        let mut board = Board::new(self, store, Some(lock));
        board.lists_all_edges = edges::is_marked(&board.store.dir);
        let result = change(&mut board, &roster)?;
        let changes = board.changes()?;
        if !changes.is_empty() {
            board.store.commit(&changes)?;
            if board.has_checked_edges() {
                edges::mark(&board.store.dir);
            }
            drop(board);
            self.wake_board_watchers();
            self.announce();
        }
        Ok(result)
    }

    /// Has `watch` woken when the board changes, on whichever host it is.
    pub fn watch_board(&self, watch: &mut Watch) -> Result<()> {
        let dir = Store::of(self).dir;
        durable::create_dir(&dir)?;
        watch.rung_folder(&dir);
        Ok(())
    }

    /// Wakes this host's watchers. Away from home, the node does so when home announces a change.
    pub(crate) fn wake_board_watchers(&self) {
        clawteam_transport::ring(&Store::of(self).dir);
    }
}

impl<'a> Board<'a> {
    fn new(team: &'a Team, store: Store, _lock: Option<Lock>) -> Self {
        Self {
            team,
            store,
            seen: HashMap::new(),
            is_whole: false,
            lists_all_edges: false,
            changed: BTreeMap::new(),
            now: time::now(),
            _lock,
        }
    }

    fn load(&mut self, id: &str) -> &mut Stored {
        self.seen.entry(id.to_owned()).or_insert_with(|| self.store.read(id))
    }

    pub fn exists(&mut self, id: &str) -> bool {
        !matches!(self.load(id), Ok(None))
    }

    /// Whether a task holds up those that depend on it. A damaged one does.
    fn is_unfinished(&mut self, id: &str) -> bool {
        !self
            .load(id)
            .as_ref()
            .is_ok_and(|task| task.as_ref().is_none_or(|task| task.status == Status::Completed))
    }

    /// The id of the one task that `typed` is the id, or the start of the id, of.
    pub fn resolve(&mut self, typed: &str) -> Result<String> {
        let (exact, prefix) = (typed.trim(), typed.trim().to_lowercase());
        if self.exists(exact) {
            return Ok(exact.to_owned());
        }
        let mut ids = self.store.ids()?;
        ids.retain(|id| !prefix.is_empty() && id.starts_with(&prefix));
        ids.sort();
        match ids.len() {
            1 => Ok(ids.remove(0)),
            0 => Err(Error::not_found(format!(
                "team '{}' has no task '{}'",
                self.team.name(),
                text::one_line(typed, 70)
            ))
            .hint(format!("`clawteam task list {}` shows the ids", self.team.name()))),
            _ => Err(Error::invalid(format!("several tasks start with '{prefix}'"))
                .hint(format!("say which: {}", text::brief_list(&ids, ", ")))),
        }
    }

    fn stored(&mut self, id: &str) -> Result<&mut Task> {
        let task = self.load(id).as_mut().map_err(|error| error.clone())?;
        task.as_deref_mut().ok_or_else(|| Error::not_found(format!("there is no task '{id}'")))
    }

    /// A task, with its status true to its dependencies.
    pub fn get(&mut self, id: &str) -> Result<&Task> {
        self.settle(id)?;
        Ok(self.stored(id)?)
    }

    /// A task that will be written back.
    pub fn edit(&mut self, id: &str) -> Result<&mut Task> {
        let now = self.now.clone();
        let was = std::mem::replace(&mut self.stored(id)?.updated_at, now);
        self.changed.entry(id.to_owned()).or_insert(Some(was));
        self.stored(id)
    }

    /// Gives a new task its id and times. Of several, each is later than the last.
    pub fn insert(&mut self, task: Task) -> String {
        let mut id = random_hex::<4>();
        while self.exists(&id) {
            id = random_hex::<4>();
        }
        let next = self.now.parse().map(|now: jiff::Timestamp| now + std::time::Duration::from_micros(1));
        let created_at = std::mem::replace(&mut self.now, next.map_or_else(|_| time::now(), time::write));
        *self.load(&id) =
            Ok(Some(Box::new(Task { id: id.clone(), updated_at: created_at.clone(), created_at, ..task })));
        self.changed.insert(id.clone(), None);
        id
    }

    /// Removes a task, damaged or not.
    pub fn remove(&mut self, id: &str) {
        let task = std::mem::replace(self.load(id), Ok(None)).ok().flatten();
        self.changed.entry(id.to_owned()).or_insert(task.map(|task| task.updated_at));
    }

    /// Drops the dependencies that are finished or gone, and makes the status agree with the rest.
    /// A task that someone marked as blocked, with no dependency, stays so.
    pub fn settle(&mut self, id: &str) -> Result<()> {
        let task = self.stored(id)?;
        let (status, before) = (task.status, task.blocked_by.clone());
        let blockers: Vec<_> = before.iter().filter(|blocker| self.is_unfinished(blocker)).cloned().collect();
        let settled = match status {
            Status::Pending if !blockers.is_empty() => Status::Blocked,
            Status::Blocked if blockers.is_empty() && !before.is_empty() => Status::Pending,
            status => status,
        };
        if settled != status || blockers != before {
            let task = self.edit(id)?;
            (task.status, task.blocked_by) = (settled, blockers);
        }
        Ok(())
    }

    /// Reads and settles every task, for [`Board::tasks`] and [`Board::damaged`].
    pub fn load_all(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_whole, true) {
            // What was read before is kept, since it may have been edited.
            let earlier = std::mem::replace(&mut self.seen, self.store.read_all()?);
            self.seen.extend(earlier);
        }
        self.ids_where(|task| !task.blocked_by.is_empty()).iter().try_for_each(|id| self.settle(id))
    }

    /// Settles the tasks that wait for `blocker`, so that their files too say that they are free.
    pub fn settle_dependents(&mut self, blocker: &str) -> Result<()> {
        if !self.lists_all_edges {
            return self.load_all();
        }
        for dependent in self.stored(blocker)?.blocks.clone() {
            if matches!(self.load(&dependent), Ok(Some(_))) {
                self.settle(&dependent)?;
            }
        }
        Ok(())
    }

    /// Whether each task's `blocks` is complete, as far as can be told without reading any more.
    fn has_checked_edges(&self) -> bool {
        match self.is_whole {
            true => self.seen.values().all(Result::is_ok) && edges::are_all_listed(self.tasks()),
            false => self.lists_all_edges,
        }
    }

    /// The tasks that have been read, in no order.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> + Clone {
        self.seen.values().flatten().filter_map(Option::as_deref)
    }

    /// Takes them, for a caller that has done with the board.
    pub fn take_tasks(&mut self) -> impl Iterator<Item = Box<Task>> {
        self.seen.drain().filter_map(|(_, task)| task.ok().flatten())
    }

    pub fn ids_where(&self, wanted: impl Fn(&Task) -> bool) -> Vec<String> {
        self.tasks().filter(|task| wanted(task)).map(|task| task.id.clone()).collect()
    }

    pub fn damaged(&self) -> Vec<Error> {
        let mut damaged: Vec<_> =
            self.seen.values().filter_map(|task| task.as_ref().err().cloned()).collect();
        damaged.sort_by(|one, other| one.message.cmp(&other.message));
        damaged
    }

    pub fn changes(&mut self) -> Result<Vec<Change>> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed
            .map(|(id, was)| Ok(Change { task: self.load(&id).clone()?.map(|task| *task), id, was }))
            .collect()
    }
}
