//! Opening a folder of checked-out files without believing what its user may have written.
//!
//! Git's config names programs. Whoever works in a linked worktree can write its `.git` file, its record
//! in `.git/worktrees/` and the clones of its submodules, and each of those can lead git to a config. A look
//! beforehand would not do, since they can change a moment later. So git is told where the config is, and
//! that is always in the repository's common git folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use super::command::Git;
use super::links;
use super::repository::Repository;
use crate::base::{Error, Result};

/// The folder, in the common git folder, that stands in for it. See [`view_without_worktree_config`].
const VIEW: &str = "clawteam-view";
/// What git looks for in a common folder, beside the config.
const VIEWED_ENTRIES: [&str; 11] = [
    "hooks",
    "info",
    "lfs",
    "logs",
    "objects",
    "packed-refs",
    "refs",
    "reftable",
    "rr-cache",
    "shallow",
    "worktrees",
];

/// The record that the `.git` file in `dir` names, if it is one of those in `common_dir`.
pub fn record_named_by(dir: &Path, common_dir: &Path) -> Option<PathBuf> {
    let record = links::git_dir_of(dir)?.canonicalize().ok()?;
    let records = common_dir.join("worktrees").canonicalize().ok()?;
    (record.parent() == Some(&records)).then_some(record)
}

/// The record of the linked worktree `dir`. Fails unless the two, and the repository, belong together.
pub fn record_of(dir: &Path, common_dir: &Path) -> Result<PathBuf> {
    if let Some(record) = record_named_by(dir, common_dir) {
        let names_dir = links::worktree_of(&record).is_some_and(|named| links::is_same_place(&named, dir));
        if (names_dir || links::has_moved(dir)) && links::leads_to_common_dir(&record) {
            return Ok(record);
        }
    }
    Err(Error::refused(format!("{} is no longer linked to its repository", dir.display()))
        .hint("spawn its agent again, or clean up its worktree; both keep its work"))
}

/// Git for the files in `dir`, with the `HEAD` and index of `git_dir`, and only the repository's own config.
pub fn git_in(repository: &Repository, dir: &Path, git_dir: &Path) -> Result<Git> {
    let common_dir = repository.common_dir()?;
    let git = repository.git.for_files(dir, git_dir);

    let config = fs::read(common_dir.join("config")).unwrap_or_default();
    let may_read_worktree_config = String::from_utf8_lossy(&config).to_lowercase().contains("worktreeconfig");
    if !may_read_worktree_config {
        return Ok(git.with_variable("GIT_COMMON_DIR", common_dir));
    }

    let view = view_without_worktree_config(repository, &common_dir)?;
    let sparse_settings = sparse_settings(repository, git_dir)?;
    let sparse_settings: Vec<&str> = sparse_settings.iter().map(String::as_str).collect();
    Ok(git.with_variable("GIT_COMMON_DIR", view).with_config(&sparse_settings))
}

/// With `extensions.worktreeConfig`, git also reads `config.worktree` in the record, and no option stops it.
/// But git takes extensions only from the config file itself, and not from one that it includes. So the view
/// has links to the common folder's contents, and a config that lacks this extension and includes the real one.
fn view_without_worktree_config(repository: &Repository, common_dir: &Path) -> Result<PathBuf> {
    let format_keys = r"^(core\.repositoryformatversion|extensions\..*)$";
    let mut config = String::new();
    let mut included = String::from("[include]\npath=../config\n");
    for line in settings_in(repository, &common_dir.join("config"), &["--get-regexp", format_keys])? {
        match line.split_once('.') {
            // That of the main checkout is the user's alone, and may be where they ask for signing.
            Some((_, "worktreeconfig=true")) => included += "path=../config.worktree\n",
            Some((section, setting)) if !setting.starts_with("worktreeconfig") => {
                config += &format!("[{section}]\n{setting}\n");
            }
            _ => {}
        }
    }
    config += &included;

    // It is written only when it is out of date, since a sandbox may not write here.
    let view = common_dir.join(VIEW);
    if fs::read_to_string(view.join("config")).ok().as_ref() != Some(&config) {
        durable::replace(&view.join("config"), config.as_bytes())?;
    }
    for entry in VIEWED_ENTRIES.iter().filter(|entry| common_dir.join(entry).exists()) {
        // This fails if the link is there. If one that git needs is not, git says so.
        let _ = symlink(Path::new("..").join(entry), view.join(entry));
    }
    Ok(view)
}

/// All that is taken from a `config.worktree`. Each of these is true or false.
fn sparse_settings(repository: &Repository, git_dir: &Path) -> Result<Vec<String>> {
    let keys = r"^(core\.sparsecheckout|core\.sparsecheckoutcone|index\.sparse)$";
    settings_in(repository, &git_dir.join("config.worktree"), &["--type=bool", "--get-regexp", keys])
}

/// The settings that `query` finds in one file, each as `key=value`. A file that git cannot read has none.
fn settings_in(repository: &Repository, file: &Path, query: &[&str]) -> Result<Vec<String>> {
    if !file.is_file() {
        return Ok(Vec::new());
    }
    let file = file.to_string_lossy();
    let arguments = [&["config", "--no-includes", "--file", &file], query].concat();
    let printed = repository.main().git.output(&arguments, b"")?.stdout;
    Ok(String::from_utf8_lossy(&printed).lines().map(|line| line.replacen(' ', "=", 1)).collect())
}
