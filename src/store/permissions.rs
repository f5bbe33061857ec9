//! The permission requests of this host's agents, and their answers.
//!
//! | In `permissions/<team>/` | What it holds |
//! |---|---|
//! | `open/<id>.json` | A [`PermissionRequest`] that has no answer |
//! | `open/.<id>.lock` | Held by the process that waits to pass the answer on |
//! | `settled/<id>.json` | The same request with its [`Settlement`], for good |
//! | `always.json` | The starts of the commands that are allowed unasked |
//! | `.lock` | Held while any of these changes |
//!
//! No sandbox can write here. A request is open only while its lock is held, so one whose CLI has moved on or died
//! can get no answer. Each prompt has an id of its own, so no answer can reach another.

use std::path::{Path, PathBuf};

use clawteam_transport::Watch;
use clawteam_transport::durable::{self, Lock};
use serde::{Deserialize, Serialize};

use crate::base::{Name, Result, json, text, time};
use crate::store::{Area, TeamPaths, json_files};

/// What an agent's CLI wants a person to allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    /// What `permission allow` takes.
    pub id: String,
    /// Who asks.
    pub agent: Name,
    /// The tool, by its CLI's name for it. Every shell is `Bash`.
    pub tool: String,
    /// The shell's line, or else the tool's arguments.
    pub command: String,
    /// Whether `command` is known to be the very line that a shell gets.
    pub is_shell_line: bool,
    /// When it was asked.
    pub asked_at: String,
    /// How it ended, once it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settlement: Option<Settlement>,
}

/// How a request ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settlement {
    /// What became of it.
    pub outcome: Outcome,
    /// The person who answered. Empty if it was withdrawn.
    pub by: String,
    /// Why; may be empty.
    pub reason: String,
    /// When.
    pub at: String,
}

/// What became of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The call may go ahead.
    Allowed,
    /// It may not.
    Denied,
    /// It was answered in the pane, or its agent moved on.
    Withdrawn,
}

/// The start of a command that is allowed unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlwaysAllowed {
    /// Its first words.
    pub start: String,
    /// The person who allowed it.
    pub by: String,
    /// When.
    pub at: String,
}

impl PermissionRequest {
    /// Its command for a person to judge, with every character that would not show spelled out.
    pub fn visible_command(&self) -> String {
        let mut shown = String::new();
        for character in self.command.chars() {
            if text::is_invisible(character) {
                shown.extend(character.escape_default())
            } else {
                shown.push(character)
            }
        }
        shown
    }
}

impl Settlement {
    pub(crate) fn new(outcome: Outcome, by: &str, reason: &str) -> Self {
        Self { outcome, by: by.into(), reason: reason.into(), at: time::now() }
    }

    pub(crate) fn withdrawn(reason: &str) -> Self {
        Self::new(Outcome::Withdrawn, "", reason)
    }
}

#[derive(Clone)]
pub struct PermissionStore {
    paths: TeamPaths,
    dir: PathBuf,
}

impl PermissionStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone(), dir: paths.area(Area::Permissions) }
    }

    /// The requests that can be answered, oldest first. It writes nothing, and so works in a sandbox.
    pub fn open_requests(&self) -> Result<Vec<PermissionRequest>> {
        let mut open = Vec::new();
        for request in read_all(&self.open_dir())? {
            if self.is_awaited(&request.id)? {
                open.push(request);
            }
        }
        Ok(open)
    }

    /// Those that have ended, oldest first.
    pub fn settled_requests(&self) -> Result<Vec<PermissionRequest>> {
        read_all(&self.dir.join("settled"))
    }

    /// `id` must be a plain word.
    pub fn settlement(&self, id: &str) -> Result<Option<Settlement>> {
        let request: Option<PermissionRequest> = json::read(&self.settled_path(id))?;
        Ok(request.and_then(|request| request.settlement))
    }

    pub fn always_allowed(&self) -> Result<Vec<AlwaysAllowed>> {
        Ok(json::read(&self.always_path())?.unwrap_or_default())
    }

    /// Has `watch` woken when a request comes or ends.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        self.paths.require_dir()?;
        durable::create_dir(&self.open_dir())?;
        watch.folder(&self.open_dir());
        Ok(())
    }

    /// The folder that changes when a request comes or ends. It may not exist.
    pub fn open_dir(&self) -> PathBuf {
        self.dir.join("open")
    }

    /// Takes the lock that every writer holds, and settles the requests that nobody waits on any more.
    pub fn lock(&self) -> Result<LockedPermissions<'_>> {
        self.paths.require_dir()?;
        let locked = LockedPermissions { store: self, _lock: Lock::exclusive(&self.dir.join(".lock"))? };
        for request in read_all(&self.open_dir())? {
            if !self.is_awaited(&request.id)? {
                locked.settle(
                    request,
                    Settlement::withdrawn("It was answered in the pane, or its agent moved on."),
                )?;
            }
        }
        Ok(locked)
    }

    /// A crash may have left the open file of a request that is settled.
    fn is_awaited(&self, id: &str) -> Result<bool> {
        Ok(Lock::is_held(&self.waiter_path(id))? && !self.settled_path(id).exists())
    }

    fn open_path(&self, id: &str) -> PathBuf {
        self.open_dir().join(format!("{id}.json"))
    }

    fn waiter_path(&self, id: &str) -> PathBuf {
        self.open_dir().join(format!(".{id}.lock"))
    }

    fn settled_path(&self, id: &str) -> PathBuf {
        self.dir.join(format!("settled/{id}.json"))
    }

    fn always_path(&self) -> PathBuf {
        self.dir.join("always.json")
    }
}

/// The requests, which nobody else changes until this is dropped.
pub struct LockedPermissions<'a> {
    store: &'a PermissionStore,
    _lock: Lock,
}

impl LockedPermissions<'_> {
    /// The request is open for as long as the result is kept.
    pub fn open(&self, request: &PermissionRequest) -> Result<Lock> {
        // The lock comes first, or a reader could take the request for one that has been left.
        let waiter = Lock::exclusive(&self.store.waiter_path(&request.id))?;
        json::write(&self.store.open_path(&request.id), request)?;
        Ok(waiter)
    }

    /// Gives the request with the settlement that stands, which is the first.
    pub fn settle(
        &self,
        mut request: PermissionRequest,
        settlement: Settlement,
    ) -> Result<PermissionRequest> {
        let id = request.id.clone();
        request.settlement = self.store.settlement(&id)?;
        if request.settlement.is_none() {
            request.settlement = Some(settlement);
            json::write(&self.store.settled_path(&id), &request)?;
        }
        // This wakes the waiter, which so finds the answer on disk.
        durable::unlink(&self.store.open_path(&id))?;
        durable::unlink(&self.store.waiter_path(&id))?;
        Ok(request)
    }

    pub fn set_always_allowed(&self, starts: &[AlwaysAllowed]) -> Result<()> {
        json::write(&self.store.always_path(), &starts)
    }
}

/// Oldest first.
fn read_all(dir: &Path) -> Result<Vec<PermissionRequest>> {
    let mut requests: Vec<PermissionRequest> = Vec::new();
    for path in json_files(dir, "")? {
        requests.extend(json::read(&path)?);
    }
    requests.sort_by(|one, other| one.asked_at.cmp(&other.asked_at));
    Ok(requests)
}
