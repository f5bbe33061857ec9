//! The `git` program, run so that only its arguments decide what it touches.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use clawteam_transport::durable;
use tempfile::TempDir;

use crate::{Clawteam, Error, ErrorKind, Result, text};

/// Git sets these for its hooks and aliases. Inherited, they would aim it at another repository,
/// or change what a path means.
const MISLEADING_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];
const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// Git in one folder.
#[derive(Clone)]
pub(super) struct Git {
    clawteam: Clawteam,
    pub dir: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    config: Vec<String>,
}

/// What merging two commits would give.
pub(super) struct Trial {
    pub tree: String,
    pub conflicts: Vec<String>,
    pub is_clean: bool,
}

/// One line of `git status`.
pub(super) struct Change {
    pub code: String,
    pub path: PathBuf,
}

pub(super) fn is_object_id(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn as_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub(super) fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Paths as git reads them with `-z`, each after `prefix`.
pub(super) fn nul_separated(prefix: &str, paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

pub(super) fn temporary_dir() -> Result<TempDir> {
    tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", cause))
}

impl Git {
    /// In the repository that holds `dir`.
    pub fn at(clawteam: &Clawteam, dir: &Path) -> Self {
        Self {
            clawteam: clawteam.clone(),
            dir: dir.into(),
            variables: Vec::new(),
            config: vec![NO_HOOKS.into()],
        }
    }

    /// In exactly this worktree: if its `.git` is gone, git does not go looking in the folders above.
    pub fn in_worktree(&self, dir: &Path) -> Self {
        Self { dir: dir.into(), ..self.clone() }.with("GIT_DIR", dir.join(".git")).with("GIT_WORK_TREE", dir)
    }

    pub fn with(mut self, variable: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((variable, value.into()));
        self
    }

    pub fn configured(mut self, setting: impl Into<String>) -> Self {
        self.config.push(setting.into());
        self
    }

    pub fn with_hooks(mut self) -> Self {
        self.config.retain(|setting| setting != NO_HOOKS);
        self
    }

    /// Able to commit even where git has not been told who the user is.
    pub fn with_author(&self) -> Result<Self> {
        let is_known = |who| self.output(&["var", who], b"").map(|output| output.status.success());
        Ok(match is_known("GIT_AUTHOR_IDENT")? && is_known("GIT_COMMITTER_IDENT")? {
            true => self.clone(),
            false => {
                self.clone().configured("user.name=clawteam").configured("user.email=clawteam@localhost")
            }
        })
    }

    /// Writes new objects to a folder that goes with the guard, so that a look leaves no trace.
    pub fn scratch(&self) -> Result<(Self, TempDir)> {
        let (objects, scratch) = (self.common_dir()?.join("objects"), temporary_dir()?);
        let alternates = scratch.path().join("info/alternates");
        durable::replace(&alternates, objects.as_os_str().as_bytes())?;
        Ok((self.clone().with("GIT_OBJECT_DIRECTORY", scratch.path()), scratch))
    }

    /// Any program in this folder, without the variables that would mislead git.
    pub fn program(&self, program: &str) -> Command {
        let mut command = self.clawteam.environment().command(program);
        for variable in MISLEADING_VARIABLES {
            command.env_remove(variable);
        }
        command.current_dir(&self.dir);
        command
    }

    pub fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = self.program("git");
        // Without optional locks, a look cannot make an agent's own git command fail.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("LANGUAGE", "en").envs(self.variables.iter().cloned());
        command.args(self.config.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if matches!(arguments[0], "merge" | "update-ref") {
            // Out of reach of a Ctrl-C, which would leave a checkout half updated or a ref locked.
            command.process_group(0);
        }
        let run = |mut child: std::process::Child| {
            let stdin = child.stdin.take().filter(|_| !input.is_empty());
            thread::scope(|scope| {
                stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input)));
                child.wait_with_output()
            })
        };
        command.spawn().and_then(run).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound if self.dir.is_dir() => {
                Error::not_found("git is not installed, or not on PATH").hint("install git 2.38 or later")
            }
            _ => Error::io(format!("run git in {}", self.dir.display()), cause),
        })
    }

    pub fn failure(&self, arguments: &[&str], output: &Output) -> Error {
        let said = as_text(&[&output.stderr[..], &output.stdout].concat());
        let said =
            if said.trim().is_empty() { output.status.to_string() } else { text::one_line(&said, 600) };
        let error = Error::new(
            ErrorKind::System,
            format!("git {} failed in {}: {said}", arguments[0], self.dir.display()),
        );
        // The status for an option that git does not know.
        if output.status.code() == Some(129) { error.hint("install git 2.38 or later") } else { error }
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(arguments, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(arguments, &output)) }
    }

    /// What it prints, without the last line break.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(as_text(&self.feed(arguments, b"")?).trim_end_matches('\n').to_owned())
    }

    /// For commands whose status 1 means "no": whether it said yes, and what it printed.
    pub fn ask(&self, arguments: &[&str], input: &[u8]) -> Result<(bool, Vec<u8>)> {
        let output = self.output(arguments, input)?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, output.stdout)),
            _ => Err(self.failure(arguments, &output)),
        }
    }

    /// The one line of such a command, if it said yes.
    pub fn lookup(&self, arguments: &[&str]) -> Result<Option<String>> {
        let (found, line) = self.ask(arguments, b"")?;
        Ok(found.then(|| as_text(&line).trim_end().to_owned()))
    }

    /// The records of a command given `-z`.
    pub fn records(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>> {
        Ok(split_records(&self.feed(arguments, b"")?).map(<[u8]>::to_vec).collect())
    }

    pub fn common_dir(&self) -> Result<PathBuf> {
        Ok(self.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?.into())
    }

    /// The commit that `revision` names, if any.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.lookup(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", commit, of], b"")?.0)
    }

    /// How many commits `revisions` select.
    pub fn count(&self, revisions: &[&str]) -> Result<usize> {
        let count = self.run(&[&["rev-list", "--count"], revisions, &["--"]].concat())?;
        count.parse().map_err(|_| Error::new(ErrorKind::System, format!("git counted '{count}' commits")))
    }

    /// The files that differ between two commits.
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let records = self.records(&["diff-tree", "-r", "-z", "--name-only", from, to, "--"])?;
        Ok(records.iter().map(|path| as_path(path)).collect())
    }

    /// Uncommitted changes, whatever the user's settings hide.
    pub fn status(&self, options: &[&str]) -> Result<Vec<Change>> {
        let plain = ["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=none"];
        let records = self.records(&[&plain, options].concat())?;
        let changes = records.iter().filter_map(|record| record.split_at_checked(3));
        Ok(changes.map(|(code, path)| Change { code: as_text(&code[..2]), path: as_path(path) }).collect())
    }

    /// Makes a commit that no branch has yet.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str, options: &[&str]) -> Result<String> {
        let mut arguments = [&["commit-tree", tree], options].concat();
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let message = format!("{}\n", message.trim_end());
        Ok(as_text(&self.with_author()?.feed(&arguments, message.as_bytes())?).trim_end().to_owned())
    }

    /// A real merge that touches no checkout, index or branch.
    pub fn trial_merge(&self, ours: &str, theirs: &str) -> Result<Trial> {
        let arguments = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let output = self.output(&arguments, b"")?;
        let mut records = split_records(&output.stdout).map(as_text);
        match (output.status.code(), records.next()) {
            (Some(code @ (0 | 1)), Some(tree)) => {
                Ok(Trial { tree, conflicts: records.collect(), is_clean: code == 0 })
            }
            _ => Err(self.failure(&arguments, &output)),
        }
    }
}

pub(super) fn split_records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
