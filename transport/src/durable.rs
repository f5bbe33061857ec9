//! Writes that are whole or absent after any crash, and locks that die with their holder.
//!
//! Files are created 0600 and folders 0700.

mod lock;

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use lock::Lock;
use tempfile::{NamedTempFile, TempPath};

use crate::error::{At, Result, if_present};
use crate::in_shares;

pub(crate) const TEMPORARY: &str = ".tmp-";
/// Writers sweep only these, since they also write in folders that are the user's.
const OWN_TEMPORARY: &str = ".tmp-clawteam-";
const ABANDONED_AFTER: Duration = Duration::from_secs(600);
/// Files that each thread has open at once while staging; macOS allows a process 256 by default.
const STAGED_AT_ONCE: usize = 16;
/// The disk merges the flushes of concurrent syncs, which halves the cost of a batch.
const SYNC_THREADS: usize = 8;
const SYNCS_WORTH_A_THREAD: usize = 4;

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates a folder and its missing parents, synced.
pub fn create_dir(dir: &Path) -> Result<()> {
    let create = || match DirBuilder::new().mode(0o700).create(dir) {
        Ok(()) => sync_dir(parent(dir)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists && dir.is_dir() => Ok(()),
        Err(error) => Err(error).at("create", dir),
    };
    // A working directory that has been removed is its own missing parent.
    if parent(dir) == dir { create() } else { creating_dir(parent(dir), create) }
}

/// Runs `create`, making `dir` first if that is what it lacks.
pub(crate) fn creating_dir<T>(dir: &Path, create: impl Fn() -> Result<T>) -> Result<T> {
    match create() {
        Err(error) if error.is(ErrorKind::NotFound) => create_dir(dir).and_then(|()| create()),
        other => other,
    }
}

/// Makes a folder's list of names durable.
pub fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|dir| dir.sync_all()).at("sync", dir)
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).at("read", path)
}

/// The names in a folder, in no order. A missing folder has none.
pub fn list(dir: &Path) -> Result<Vec<String>> {
    names(dir)?.collect()
}

/// The same, read as the iterator reaches them.
pub(crate) fn names(dir: &Path) -> Result<impl Iterator<Item = Result<String>>> {
    let entries = if_present(fs::read_dir(dir)).at("list", dir)?.into_iter().flatten();
    Ok(entries.filter_map(move |entry| {
        entry.map(|entry| entry.file_name().into_string().ok()).at("list", dir).transpose()
    }))
}

/// Gives `path` the content `bytes`, atomically.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    Replacement::stage(parent(path), &[(path.to_owned(), bytes)])?.commit()
}

/// New contents for files in one folder, synced but not yet in place. Dropping it changes nothing.
pub struct Replacement<'a> {
    dir: &'a Path,
    files: Vec<(TempPath, &'a Path)>,
}

impl<'a> Replacement<'a> {
    /// Writes the contents for each path in `dir`.
    pub fn stage(dir: &'a Path, files: &'a [(PathBuf, impl AsRef<[u8]>)]) -> Result<Self> {
        let staged = stage(files.iter().map(|(_, bytes)| (dir, bytes.as_ref())))?;
        Ok(Self {
            dir,
            files: staged.into_iter().zip(files.iter().map(|(path, _)| path.as_path())).collect(),
        })
    }

    /// Puts them in place, each atomically.
    pub fn commit(self) -> Result<()> {
        self.files.into_iter().try_for_each(|(temporary, path)| temporary.persist(path).at("write", path))?;
        sync_dir(self.dir)
    }
}

/// Removes a file for good. False if it was not there.
pub fn remove(path: &Path) -> Result<bool> {
    let removed = unlink(path)?;
    if removed {
        sync_dir(parent(path))?;
    }
    Ok(removed)
}

/// Removes a folder and all that it holds, if it is there.
pub fn remove_dir(dir: &Path) -> Result<()> {
    match if_present(fs::remove_dir_all(dir)).at("remove", dir)? {
        Some(()) => sync_dir(parent(dir)),
        None => Ok(()),
    }
}

/// Removes a file without waiting for the disk. False if it was not there.
pub fn unlink(path: &Path) -> Result<bool> {
    Ok(if_present(fs::remove_file(path)).at("remove", path)?.is_some())
}

/// Moves a file to another folder, synced.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    create_dir(parent(to))?;
    fs::rename(from, to).at("move", from)?;
    sync_dir(parent(to))?;
    sync_dir(parent(from))
}

/// Removes the temporary files among `names` that a killed writer left in `dir`.
pub fn sweep(dir: &Path, names: &[String]) -> Result<usize> {
    remove_abandoned(dir, names.iter().filter(|name| name.starts_with(TEMPORARY)))
}

/// Removes those of `names` that were written long before `dir` last changed. Both times are the
/// file system's, whose clock need not be ours.
pub(crate) fn remove_abandoned(dir: &Path, names: impl IntoIterator<Item: AsRef<Path>>) -> Result<usize> {
    let mut removed = 0;
    for path in names.into_iter().map(|name| dir.join(name)) {
        if modified(&path)?.zip(modified(dir)?).is_some_and(|(file, dir)| file + ABANDONED_AFTER < dir) {
            removed += usize::from(unlink(&path)?);
        }
    }
    Ok(removed)
}

fn modified(path: &Path) -> Result<Option<SystemTime>> {
    if_present(fs::metadata(path).and_then(|file| file.modified())).at("read", path)
}

/// Which ten minutes of its file system's clock `dir` last changed in.
fn period(dir: &Path) -> Option<u64> {
    let changed = modified(dir).ok()??.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(changed.as_secs() / ABANDONED_AFTER.as_secs())
}

/// Sweeps `dir` if it has just had its first change in ten minutes. So any folder that is in use gets
/// cleared, and other writes cost the same however many files are there.
fn sweep_if_due(dir: &Path, period_before: Option<u64>) {
    if period_before.is_some() && period_before != period(dir) {
        let names = list(dir).unwrap_or_default().into_iter();
        let _ = remove_abandoned(dir, names.filter(|name| name.starts_with(OWN_TEMPORARY)));
    }
}

/// Differs after a folder's names have changed, even if its time was then set back.
pub fn version(dir: &Path) -> Option<[i64; 4]> {
    dir.metadata().ok().map(|dir| [dir.mtime(), dir.mtime_nsec(), dir.ctime(), dir.ctime_nsec()])
}

/// How long ago a file was written, if it is there.
pub fn age(path: &Path) -> Result<Option<Duration>> {
    Ok(modified(path)?.map(|written| written.elapsed().unwrap_or_default()))
}

/// Writes each body to a synced temporary file in its folder.
pub(crate) fn stage<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<Vec<TempPath>> {
    let files: Vec<_> = files.into_iter().collect();
    let dirs: HashSet<_> = files.iter().map(|(dir, _)| *dir).collect();
    let periods: Vec<_> = dirs.into_iter().map(|dir| (dir, period(dir))).collect();
    let write = |&(dir, body): &(&Path, &[u8])| creating_dir(dir, || write_temporary(dir, body));
    let shares = syncing_in_shares(&files, |share| {
        let mut staged = Vec::new();
        // Neighbours share blocks of their folder and of the inode table, which one sync writes for all.
        for neighbours in share.chunks(STAGED_AT_ONCE) {
            let written = neighbours.iter().map(write).collect::<Result<Vec<_>>>()?;
            written.iter().skip(1).for_each(|file| start_writing(file.as_file()));
            for file in written {
                file.as_file().sync_all().at("write in", parent(file.path()))?;
                staged.push(file.into_temp_path());
            }
        }
        Ok(staged)
    });
    periods.into_iter().for_each(|(dir, before)| sweep_if_due(dir, before));
    Ok(shares?.into_iter().flatten().collect())
}

/// [`replace`] for a file that only saves work. It cannot bring back a folder that has just been
/// removed, and nothing is synced unless `finish`, which gets the written file, does so.
pub fn replace_cache(path: &Path, bytes: &[u8], finish: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let file = write_temporary(parent(path), bytes)?;
    finish(file.as_file()).at("write", path)?;
    file.into_temp_path().persist(path).at("write", path)
}

fn write_temporary(dir: &Path, body: &[u8]) -> Result<NamedTempFile> {
    let mut file =
        tempfile::Builder::new().prefix(OWN_TEMPORARY).make_in(dir, create_new).at("write in", dir)?;
    file.as_file_mut().write_all(body).at("write in", dir)?;
    Ok(file)
}

/// Has the disk take a file's data while others are being synced. On Linux, this advice does that.
fn start_writing(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

pub(crate) fn create_new(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// Syncs folders side by side.
pub(crate) fn sync_dirs(dirs: &[&Path]) -> Result<()> {
    syncing_in_shares(dirs, |share| share.iter().try_for_each(|dir| sync_dir(dir))).map(drop)
}

fn syncing_in_shares<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&[T]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    in_shares(items, items.len().div_ceil(SYNC_THREADS).max(SYNCS_WORTH_A_THREAD), work).into_iter().collect()
}

/// Gives the synced file `from`, which holds `body`, a second name. The caller syncs its folder.
pub(crate) fn link(from: &Path, to: &Path, body: &[u8]) -> Result<()> {
    // exFAT, and some network file systems, have no hard links.
    creating_dir(parent(to), || fs::hard_link(from, to).at("write", to)).or_else(|_| replace(to, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_race_to_make_the_same_folders_all_succeed() {
        let root = tempfile::tempdir().unwrap();
        for round in 0..30 {
            let dir = root.path().join(format!("{round}/outbox/host"));
            assert_eq!(stage([(&*dir, &b"letter"[..]); 32]).unwrap().len(), 32);
        }
    }

    #[test]
    fn a_cache_does_not_bring_back_its_folder() {
        let root = tempfile::tempdir().unwrap();
        assert!(replace_cache(&root.path().join("removed/.index"), b"text", File::sync_all).is_err());
        assert!(list(root.path()).unwrap().is_empty());
    }
}
