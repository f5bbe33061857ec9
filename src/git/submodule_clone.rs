//! The clone that a worktree has of one of the user's submodules.
//!
//! Whoever works in the worktree can write that clone. So it is made in a folder of our own and then moved, and
//! from there on our git uses it under the config of the user's clone, and never under its own.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use clawteam_transport::durable;
use walkdir::WalkDir;

use super::command::{Git, to_text};
use super::git_crypt;
use super::ids::CommitId;
use super::repository::Repository;
use super::worktree::Worktree;
use crate::base::{Error, Result, files};

/// How the settings start that describe one clone's own files, and so are not copied to another.
const OWN_SETTINGS: [&str; 10] = [
    "core.bare",
    "core.filemode",
    "core.repositoryformatversion",
    "core.sparsecheckout",
    "core.worktree",
    "extensions.",
    "include.",
    "includeif.",
    "index.sparse",
    "lfs.storage",
];

/// Makes the git folder `clone`, with the commits, remotes, settings, hooks and keys of `original`.
/// It is put together in the empty folder `workshop`.
pub fn make(original: &Repository, workshop: &Path, clone: &Path) -> Result<()> {
    // It is read under the original's config, so its refs must be stored in the same way.
    let ref_format = original.git.lookup(&["config", "--local", "extensions.refStorage"])?;
    let git = original.other(workshop).git.with_variable("GIT_ALLOW_PROTOCOL", "file");
    let git = git.with_variable("GIT_DEFAULT_REF_FORMAT", ref_format.as_deref().unwrap_or("files"));
    let from = original.dir().to_string_lossy();
    git.run(&["clone", "--quiet", "--no-checkout", "--template=", "--origin=origin", &from, "."])?;

    // Its remotes are the user's, with the branches that the user has seen there.
    if !original.git.text(&["remote"])?.is_empty() {
        git.run(&["remote", "remove", "origin"])?;
        let fetch = ["fetch", "--quiet", "--no-auto-gc", "--no-recurse-submodules", "--update-shallow"];
        git.run(&[&fetch[..], &[&from, "+refs/remotes/*:refs/remotes/*"]].concat())?;
    }
    copy_settings(original, &git)?;

    let made = workshop.join(".git");
    let originals_git_dir = original.common_dir()?;
    let unwritable = |cause| Error::io(format!("write {}", clone.display()), cause);
    copy_hooks(&originals_git_dir.join("hooks"), &made.join("hooks")).map_err(unwritable)?;
    share_lfs_objects(&originals_git_dir, &made);
    git_crypt::lend_keys(&originals_git_dir, &made)?;

    fs::create_dir_all(clone.parent().unwrap_or(clone)).map_err(unwritable)?;
    files::move_over(&made, clone).map_err(unwritable)
}

fn copy_settings(original: &Repository, clone: &Git) -> Result<()> {
    for record in original.git.records(&["config", "--local", "--includes", "--list", "-z"])? {
        // A line break parts each key from its value. A key with none is true.
        let record = to_text(&record);
        let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
        if !OWN_SETTINGS.iter().any(|start| key.starts_with(start)) {
            // This adds a value, unless the clone has that very one.
            clone.run(&["config", "--fixed-value", "--replace-all", "--", key, value, value])?;
        }
    }

    // Hooks such as husky's are ignored files, which only the original has.
    if let Some(hooks) =
        original.git.with_hooks().lookup(&["config", "--local", "--type=path", "core.hooksPath"])?
    {
        clone.run(&[
            "config",
            "--replace-all",
            "core.hooksPath",
            &original.dir().join(hooks).to_string_lossy(),
        ])?;
    }
    Ok(())
}

fn copy_hooks(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(hooks) = from.read_dir() else { return Ok(()) };
    fs::create_dir_all(to)?;
    for hook in hooks {
        let hook = hook?;
        let is_sample = hook.path().extension().is_some_and(|extension| extension == "sample");
        if hook.path().is_file() && !is_sample {
            fs::copy(hook.path(), to.join(hook.file_name()))?;
        }
    }
    Ok(())
}

/// By hard links, as git shares its own objects. One that cannot be linked is downloaded if someone needs it.
fn share_lfs_objects(from: &Path, to: &Path) {
    for entry in WalkDir::new(from.join("lfs/objects")).into_iter().flatten() {
        let Ok(path) = entry.path().strip_prefix(from) else { continue };
        let _ = if entry.file_type().is_dir() {
            fs::create_dir_all(to.join(path))
        } else {
            fs::hard_link(entry.path(), to.join(path))
        };
    }
}

/// The submodule whose files are in `dir`, under the config of `original`. Its git reaches no network.
pub fn open(original: &Repository, dir: &Path, clone: &Path) -> Result<Worktree> {
    let submodule = Worktree::with_own_objects(original, dir, clone)?;
    // Git LFS draws on the original's store. What that lacks, it would download.
    let lfs_source = format!("lfs.url=file://{}", original.common_dir()?.display());
    Ok(submodule.with_config(&[&lfs_source]))
}

/// Gives `submodule` the `commit` of `original`, if it lacks that. `original` must have the one that is checked out.
pub fn receive(original: &Repository, submodule: &Worktree, commit: &CommitId) -> Result<()> {
    if submodule.repository().resolve(commit.as_str())?.is_some() {
        return Ok(());
    }
    let mut range = format!("{commit}\n");
    if let Some(head) = submodule.head()? {
        range += &format!("^{head}\n");
    }

    // A partial clone lacks old files, and would fetch them.
    let sender = original.git.with_variable("GIT_ALLOW_PROTOCOL", "none");
    let arguments = ["pack-objects", "--quiet", "--revs", "--stdout", "--missing=allow-promisor"];
    let pack = sender.feed(&arguments, range.as_bytes())?;

    add_shallow_commits(&original.common_dir()?.join("shallow"), &submodule.git_dir()?.join("shallow"))?;
    let mut arguments = vec!["index-pack", "--stdin"];
    let is_partial = original.git.lookup(&["config", "--get-regexp", r"^remote\..*\.promisor$"])?.is_some();
    if is_partial {
        // Without this mark, git takes the files that the pack lacks for damage.
        arguments.push("--promisor");
    }
    submodule.git().feed(&arguments, &pack)?;
    Ok(())
}

/// Git takes a commit whose parents are missing for damage, unless the file `shallow` lists it.
fn add_shallow_commits(from: &Path, to: &Path) -> Result<()> {
    let Ok(mut listed) = fs::read_to_string(from) else { return Ok(()) };
    if let Some(mut file) = files::open_plain_file(to) {
        file.read_to_string(&mut listed)
            .map_err(|cause| Error::io(format!("read {}", to.display()), cause))?;
    }
    let lines: BTreeSet<&str> = listed.split_inclusive('\n').collect();
    Ok(durable::replace(to, String::from_iter(lines).as_bytes())?)
}
