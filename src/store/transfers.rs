//! Files on their way between hosts, in `teams/<team>/transfers/`.
//!
//! Each is named after what it holds, so a transfer that was cut goes on where it stopped. None is synced or
//! is anyone's only copy, and each is checked before it is believed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable::{self, Lock};
use serde::{Deserialize, Serialize};

use super::{TeamPaths, unlinked};
use crate::base::{Error, Result, TaskId, json, msgpack, text};

/// A transfer that nobody has gone on with for this long is deleted.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// A transfer leaves this much of a disk free, so that mail and the board go on working.
const SPARE_BYTES: u64 = 1 << 20;
const SETBACK: &str = "setback.json";

/// Names a file of this store. Another host may choose it, so it is only ever part of a fingerprint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransferId(String);

impl TransferId {
    /// The same for the same `facts`.
    pub fn of(facts: &impl Serialize) -> Self {
        Self(text::fingerprint(&msgpack::encode(facts)))
    }

    fn file_name(&self) -> String {
        text::fingerprint(self.0.as_bytes())
    }
}

/// That a queued completion has failed to go home, though home was there.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setback {
    pub task: TaskId,
    /// How often in a row.
    pub failures: u32,
    /// Whether anyone has been sent word of it.
    pub is_told: bool,
}

pub struct TransferStore {
    paths: TeamPaths,
    dir: PathBuf,
}

impl TransferStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone(), dir: paths.dir().join("transfers") }
    }

    /// Waits until nobody else on this host makes the same transfer. Several share each of 256 lock files.
    pub fn lock(&self, id: &TransferId) -> Result<Lock> {
        self.prepare_dir()?;
        Ok(Lock::exclusive(&self.dir.join(format!("{}.lock", &id.file_name()[..2])))?)
    }

    /// The file, which `write` makes unless it is there.
    pub fn open_or_make(&self, id: &TransferId, write: impl FnOnce(File) -> Result<()>) -> Result<File> {
        if let Ok(file) = self.open(id) {
            return Ok(file);
        }
        self.prepare_dir()?;
        self.sweep()?;

        let unwritable = |cause| self.unwritable(cause);
        let temporary =
            tempfile::Builder::new().prefix(".tmp-").tempfile_in(&self.dir).map_err(unwritable)?;
        write(temporary.as_file().try_clone().map_err(unwritable)?)?;
        temporary.persist(self.path(id)).map_err(|failure| unwritable(failure.error))
    }

    pub fn open(&self, id: &TransferId) -> Result<File> {
        unlinked::require_no_link(self.paths.dir(), &self.dir)?;
        durable::without_links().read(true).open(self.path(id)).map_err(unreadable)
    }

    /// Up to `limit` bytes of a file.
    pub fn read(&self, id: &TransferId, offset: u64, limit: u64) -> Result<Vec<u8>> {
        let mut file = self.open(id)?;
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        let mut piece = Vec::new();
        file.take(limit).read_to_end(&mut piece).map_err(unreadable)?;
        Ok(piece)
    }

    /// How much of a file has arrived.
    pub fn length(&self, id: &TransferId) -> u64 {
        self.path(id).symlink_metadata().map_or(0, |file| file.len())
    }

    /// Writes a piece of a file that is to have `total` bytes, unless that would leave a gap. Gives the file's
    /// length. It fails as soon as the rest would not fit, and what has arrived stays.
    pub fn write(&self, id: &TransferId, offset: u64, piece: &[u8], total: u64) -> Result<u64> {
        self.prepare_dir()?;
        if offset == 0 {
            self.sweep()?;
        }
        let length = self.length(id);
        if offset <= length {
            require_room(&self.dir, total.saturating_sub(length))?;
            let file = durable::without_links().write(true).create(true).open(self.path(id));
            file.and_then(|file| file.write_all_at(piece, offset)).map_err(|cause| self.unwritable(cause))?;
        }
        Ok(self.length(id))
    }

    pub fn delete(&self, id: &TransferId) -> Result<()> {
        durable::unlink(&self.path(id))?;
        Ok(())
    }

    /// The last setback, and how long ago that was. It only spaces out tries, so a damaged record counts as none.
    pub fn setback(&self) -> Option<(Setback, Duration)> {
        let path = self.dir.join(SETBACK);
        Some((json::read(&path).ok()??, durable::age(&path).ok()??))
    }

    pub fn set_setback(&self, setback: &Setback) -> Result<()> {
        self.prepare_dir()?;
        json::write(&self.dir.join(SETBACK), setback)
    }

    pub fn clear_setback(&self) -> Result<()> {
        unlinked::require_no_link(self.paths.dir(), &self.dir)?;
        durable::unlink(&self.dir.join(SETBACK))?;
        Ok(())
    }

    fn sweep(&self) -> Result<()> {
        for name in durable::list(&self.dir)? {
            let path = self.dir.join(&name);
            if !name.ends_with(".lock") && durable::age(&path)?.is_some_and(|age| age > KEPT_FOR) {
                durable::unlink(&path)?;
            }
        }
        Ok(())
    }

    fn prepare_dir(&self) -> Result<()> {
        self.paths.require_dir()?;
        unlinked::require_no_link(self.paths.dir(), &self.dir)?;
        Ok(durable::create_dir(&self.dir)?)
    }

    fn path(&self, id: &TransferId) -> PathBuf {
        self.dir.join(id.file_name())
    }

    fn unwritable(&self, cause: io::Error) -> Error {
        Error::io(format!("write in {}", self.dir.display()), cause)
    }
}

fn unreadable(cause: io::Error) -> Error {
    Error::io("read the commits that are being transferred", cause).hint("try again")
}

/// Refuses unless `bytes` more fit on the disk that `place` is on, or would be on.
pub fn require_room(place: &Path, bytes: u64) -> Result<()> {
    let disk = place.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok());
    // Some file systems give no size. On those, the write itself tells.
    let Some(disk) = disk.filter(|disk| disk.f_blocks > 0) else { return Ok(()) };

    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let needed = bytes.saturating_add(SPARE_BYTES);
    if free >= needed {
        return Ok(());
    }
    let message = format!(
        "no space is left for the transfer in {}: it needs {} MiB, and {} MiB are free",
        place.display(),
        needed.div_ceil(1 << 20),
        free >> 20,
    );
    Err(Error::refused(message).hint("free some space there, then try again"))
}
