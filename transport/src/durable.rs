//! Writes that are whole or absent after any crash, and locks that die with their holder.
//!
//! Files are created 0600 and folders 0700.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempPath};

use crate::error::{At, Result, if_present};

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
    match DirBuilder::new().mode(0o700).create(dir) {
        Ok(()) => sync_dir(parent(dir)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists && dir.is_dir() => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound && !parent(dir).exists() => {
            create_dir(parent(dir))?;
            create_dir(dir)
        }
        Err(error) => Err(error).at("create", dir),
    }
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

/// Also sweeps `dir`, if this is its first change in ten minutes. So any folder that is in use gets
/// cleared, and other writes cost the same however many files are there.
fn write_first_temporary(dir: &Path, body: &[u8]) -> Result<NamedTempFile> {
    let (before, file) = (period(dir), write_temporary(dir, body)?);
    if before.is_some() && before != period(dir) {
        let names = list(dir).unwrap_or_default().into_iter();
        let _ = remove_abandoned(dir, names.filter(|name| name.starts_with(OWN_TEMPORARY)));
    }
    Ok(file)
}

/// How long ago a file was written, if it is there.
pub fn age(path: &Path) -> Result<Option<Duration>> {
    Ok(modified(path)?.map(|written| written.elapsed().unwrap_or_default()))
}

/// Writes each body to a synced temporary file in its folder.
pub(crate) fn stage<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<Vec<TempPath>> {
    let mut seen = HashSet::new();
    let files: Vec<_> = files.into_iter().map(|(dir, body)| (dir, body, seen.insert(dir))).collect();
    let write = |&(dir, body, is_first): &(&Path, &[u8], bool)| match is_first {
        true => write_first_temporary(dir, body),
        false => write_temporary(dir, body),
    };
    in_shares(&files, |share| {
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
    })
}

pub(crate) fn write_temporary(dir: &Path, body: &[u8]) -> Result<NamedTempFile> {
    let create =
        || tempfile::Builder::new().prefix(OWN_TEMPORARY).make_in(dir, create_new).at("write in", dir);
    let mut file = creating_dir(dir, create)?;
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
    in_shares(dirs, |share| share.iter().map(|dir| sync_dir(dir)).collect()).map(drop::<Vec<()>>)
}

/// Shares out work that syncs among several threads, if there is enough of it. Keeps its order.
fn in_shares<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Result<Vec<R>> + Sync) -> Result<Vec<R>> {
    let mut shares = items.chunks(items.len().div_ceil(SYNC_THREADS).max(SYNCS_WORTH_A_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let mut results = work(own)?;
        for other in others {
            results.extend(other.join().expect("a sync does not panic")?);
        }
        Ok(results)
    })
}

/// Gives the synced file `from`, which holds `body`, a second name. The caller syncs its folder.
pub(crate) fn link(from: &Path, to: &Path, body: &[u8]) -> Result<()> {
    // exFAT, and some network file systems, have no hard links.
    creating_dir(parent(to), || fs::hard_link(from, to).at("write", to)).or_else(|_| replace(to, body))
}

/// A `flock`, held until this is dropped or the process ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits until nobody else holds `path`, creating it if need be.
    pub fn exclusive(path: &Path) -> Result<Self> {
        Self::wait_for_file(open_lock(path)?, path)
    }

    /// Takes `path` if nobody holds it.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        Self::try_file(open_lock(path)?, path)
    }

    /// Waits until no writer holds `path`. Creates nothing: `None` if no writer ever has.
    pub fn shared(path: &Path) -> Result<Option<Self>> {
        let Some(file) = if_present(File::open(path)).at("open", path)? else { return Ok(None) };
        fs2::FileExt::lock_shared(&file).at("lock", path)?;
        Ok(Some(Self(file)))
    }

    /// Whether some process holds `path` exclusively. Creates nothing.
    pub fn is_held(path: &Path) -> Result<bool> {
        let Some(file) = if_present(File::open(path)).at("open", path)? else { return Ok(false) };
        Ok(!acquired(fs2::FileExt::try_lock_shared(&file), path)?)
    }

    pub(crate) fn wait_for_file(file: File, path: &Path) -> Result<Self> {
        fs2::FileExt::lock_exclusive(&file).at("lock", path)?;
        Ok(Self(file))
    }

    pub(crate) fn try_file(file: File, path: &Path) -> Result<Option<Self>> {
        Ok(acquired(fs2::FileExt::try_lock_exclusive(&file), path)?.then(|| Self(file)))
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    // Closing is not enough: a child that another thread has just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = fs2::FileExt::unlock(&self.0);
    }
}

fn acquired(attempt: io::Result<()>, path: &Path) -> Result<bool> {
    match attempt {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        other => other.map(|()| true).at("lock", path),
    }
}

fn open_lock(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    creating_dir(parent(path), || options.open(path).at("open", path))
}
