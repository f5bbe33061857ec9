//! Filling a new worktree's submodules from the user's own clones, and knowing later that one is untouched.
//!
//! Only a submodule that the user has checked out is filled, and nothing is fetched from elsewhere. Each new
//! clone gets an inventory of itself. While that still fits, nobody has made a commit, branch or stash in it.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::ids::CommitId;
use super::links;
use super::repository::Repository;
use super::stored::{self, Entry};
use super::submodule::{self, Declared, leads_down};
use crate::base::{Error, Result, files};

const INVENTORY: &str = "clawteam-inventory";
/// Enough for the refs of any clone. A longer file is known by its start and its length.
const MOST_BYTES_INVENTORIED: u64 = 16 << 20;

/// A submodule that stays empty, though the user has it.
pub struct Unfilled {
    pub path: PathBuf,
    pub cause: Error,
}

/// Fills the empty submodules of the worktree at `top` from those of the checkout `source`.
/// Nobody may be at work in it yet, since git here believes what it finds.
pub fn submodules(source: &Repository, top: &Path) -> Result<Vec<Unfilled>> {
    let mut unfilled = Vec::new();
    let declared = submodule::declared(source)?;
    let Some(git_dir) = links::git_dir_of(top).filter(|_| !declared.is_empty()) else { return Ok(unfilled) };

    for Declared { name, path } in declared {
        let clone = git_dir.join("modules").join(&name);
        let dir = top.join(&path);
        let is_empty = files::look_under(top, &path).is_some_and(|found| found.is_dir())
            && dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let Some(original) = users_clone(source, &path) else { continue };
        if !is_empty || files::exists(&clone) || !leads_down(&name) {
            continue;
        }

        let wanted = format!("HEAD:{}", path.display());
        let Some(commit) = source.other(top).git.lookup(&["rev-parse", "--quiet", "--verify", &wanted])?
        else {
            continue;
        };
        match fill_one(&original, &dir, &clone, &commit) {
            Ok(inner) => unfilled.extend(inner),
            Err(cause) => {
                // Half a clone would stop `git submodule update`.
                let _ = files::delete(&clone);
                let _ = files::delete(&dir);
                let _ = fs::create_dir(&dir);
                unfilled.push(Unfilled { path: dir, cause });
            }
        }
    }
    Ok(unfilled)
}

fn fill_one(original: &Repository, dir: &Path, clone: &Path, commit: &str) -> Result<Vec<Unfilled>> {
    if original.resolve(commit)?.is_none() {
        return Err(Error::not_found(format!("{} lacks the commit {commit}", original.dir().display())));
    }
    let unwritable = |cause| Error::io(format!("write in {}", clone.display()), cause);
    fs::create_dir_all(clone.parent().unwrap_or(clone)).map_err(unwritable)?;

    let git = original.other(dir).git.with_variable("GIT_ALLOW_PROTOCOL", "file");
    let from = original.dir().to_string_lossy();
    let clone_option = format!("--separate-git-dir={}", clone.display());
    git.run(&[
        "clone",
        "--quiet",
        "--no-checkout",
        "--template=",
        "--origin=origin",
        &clone_option,
        &from,
        ".",
    ])?;
    // Git LFS draws on `origin`, which at this point is the user's clone.
    git.run(&["checkout", "--quiet", "--force", "--detach", commit])?;

    // From here on its `origin` is the user's, with the branches that the user has seen there.
    if let Some(url) = original.git.lookup(&["config", "remote.origin.url"])? {
        let branches = "+refs/remotes/origin/*:refs/remotes/origin/*";
        git.run(&[
            "fetch",
            "--quiet",
            "--prune",
            "--no-auto-gc",
            "--no-recurse-submodules",
            &from,
            branches,
        ])?;
        git.run(&["config", "remote.origin.url", &url])?;
    }

    let unfilled = submodules(original, dir)?;
    // Its own submodules are registered in its config, so that `git submodule update --init` changes nothing.
    for Declared { path, .. } in submodule::declared(&original.other(dir))? {
        if links::git_dir_of(&dir.join(&path)).is_some() {
            git.run(&["submodule", "--quiet", "init", "--", &path.to_string_lossy()])?;
        }
    }
    fs::write(clone.join(INVENTORY), inventory(clone).unwrap_or_default()).map_err(unwritable)?;
    Ok(unfilled)
}

fn users_clone(source: &Repository, path: &Path) -> Option<Repository> {
    let dir = source.dir().join(path);
    dir.join(".git").exists().then(|| source.other(&dir))
}

/// Every file of a clone, but for indexes, which a mere look rewrites. `None` if one cannot be read.
fn inventory(clone: &Path) -> Option<Vec<u8>> {
    let mut inventory = Vec::new();
    for entry in WalkDir::new(clone).sort_by_file_name() {
        let entry = entry.ok()?;
        let is_index = entry.file_name() == "index" && entry.path().with_file_name("objects").is_dir();
        if entry.file_type().is_dir() || is_index || entry.file_name() == INVENTORY {
            continue;
        }

        let path = entry.path().strip_prefix(clone).ok()?;
        inventory.extend(path.as_os_str().as_bytes());
        inventory.extend(format!("\0{}\0", entry.metadata().ok()?.len()).bytes());
        // An object's name stands for its bytes.
        if !path.iter().any(|step| step == "objects") {
            let file = files::open_plain_file(entry.path())?;
            file.take(MOST_BYTES_INVENTORIED).read_to_end(&mut inventory).ok()?;
        }
    }
    Some(inventory)
}

/// The clone of the submodule in `dir`, if it is as it was filled. Its checked-out files may have changed.
pub fn untouched_clone(dir: &Path) -> Option<PathBuf> {
    let clone = links::git_dir_of(dir)?.canonicalize().ok()?;
    let noted = files::open_plain_file(&clone.join(INVENTORY))?;
    let is_untouched = files::have_same_bytes(noted, inventory(&clone)?.as_slice()).ok()?;
    is_untouched.then_some(clone)
}

/// Whether the submodule at `path` under `top` holds nothing that filling it from `source` would not give
/// again. Git runs only in the user's clones.
pub fn is_given_back(source: &Repository, top: &Path, path: &Path) -> bool {
    let is_declared = submodule::is_declared(source, path).unwrap_or(false);
    let Some(original) = users_clone(source, path).filter(|_| is_declared) else { return false };

    let dir = top.join(path);
    let Some(clone) = untouched_clone(&dir) else { return false };
    let head = fs::read_to_string(clone.join("HEAD")).unwrap_or_default();
    let Some(commit) = CommitId::parse(head.trim()) else { return false };
    has_only_files_of(&original, &commit, &dir).unwrap_or(false)
}

fn has_only_files_of(original: &Repository, commit: &CommitId, dir: &Path) -> Result<bool> {
    let entries = stored::entries(original, &original.tree_of(commit)?)?;

    let mut tracked = Vec::new();
    let mut walker = WalkDir::new(dir).min_depth(1).into_iter();
    while let Some(found) = walker.next() {
        let Ok(found) = found else { return Ok(false) };
        let path = found.path().strip_prefix(dir).unwrap_or(found.path());
        let is_folder = found.file_type().is_dir();

        match entries.get_key_value(path) {
            Some((_, Entry::Submodule)) if is_folder && files::exists(&found.path().join(".git")) => {
                if !is_given_back(original, dir, path) {
                    return Ok(false);
                }
                walker.skip_current_dir();
            }
            _ if is_folder || path == Path::new(".git") => {}
            Some((path, entry)) => tracked.push((path.as_path(), entry)),
            None => return Ok(false),
        }
    }
    Ok(stored::not_given_back(original, dir, &tracked, Some(commit))?.is_empty())
}
