//! A repository's own settings, which are in `.clawteam.toml` at its top.
//!
//! They name commands that run outside every sandbox, and commands that agents may run unasked. So they are read
//! from the user's checkout, and never from a worktree or a commit of an agent's. A change that an agent may
//! have made to that checkout waits for the user; see [`kept_settings`](super::kept_settings).

use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable;
use serde_json::Value;

use super::kept_settings::KeptSettings;
use super::lookup;
use crate::base::{Error, Result, document, text, time};
use crate::clis::command_start;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::store::workspaces;

/// The file's name.
pub const SETTINGS_FILE: &str = ".clawteam.toml";
const KEYS: [&str; 5] = ["setup", "setup_timeout", "check", "allow", "copy"];

/// What a repository's `.clawteam.toml` says. With no such file, it says nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepositorySettings {
    /// A shell command that is run in each new worktree.
    pub setup: Option<String>,
    /// How long that may take, if not the usual time.
    pub setup_timeout: Option<Duration>,
    /// A shell command that must succeed on work before it lands.
    pub check: Option<String>,
    /// The starts of commands that agents may run unasked.
    pub allow: Vec<String>,
    /// Patterns for the ignored files that each new worktree is given.
    pub copy: Vec<String>,
    /// For the user, if the file has a change that is not in force. The other fields are then from before it.
    pub warning: Option<String>,
}

impl RepositorySettings {
    /// The settings of the checkout whose top is `root`, which must be the user's own and not an agent's.
    pub fn of_repository(root: &Path) -> Result<Self> {
        let path = root.join(SETTINGS_FILE);
        let source = Source::read(root)?;
        if source.in_force() == source.file {
            return Self::parse(&path, &source.file);
        }

        let way_out = "read it, then run `clawteam init --accept` there";
        let mut settings = Self::parse(&path, source.in_force()).map_err(|error| {
            error.noting(", as it was before a change that is not yet accepted").hint(way_out)
        })?;
        settings.warning = Some(format!(
            "{} has a change that an agent may have made, and that is not in force; {way_out}",
            path.display()
        ));
        Ok(settings)
    }

    /// The settings for someone who is in `dir`. From an agent's worktree, they are those of the user's checkout.
    pub(crate) fn seen_from(local: &LocalHost, dir: &Path) -> Result<Self> {
        if let Some(place) = workspaces::place_of(local.data_dir(), dir) {
            let workspace = lookup::get(&TeamScope::new(local, place.team), &place.agent)?;
            return Self::of_repository(&workspace.repo_root);
        }
        match top_of_checkout(dir) {
            Some(top) => Self::of_repository(&top),
            None => Ok(Self::default()),
        }
    }

    /// Puts the file at `root` in force as it is, unless it cannot be read. Gives its text.
    pub(super) fn accept(root: &Path) -> Result<String> {
        let source = Source::read(root)?;
        Self::parse(&root.join(SETTINGS_FILE), &source.file)?;
        // With nothing to accept, a copy may be that of a merge which has yet to change the file.
        if let Some(kept) = KeptSettings::of(root)
            && source.in_force() != source.file
        {
            kept.give_way_to(&source.file)?;
        }
        Ok(text::decode(&source.file, SETTINGS_FILE)?.into_owned())
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let document = document::parse(path, bytes)?;

        let mut settings = Self::default();
        for (key, value) in document.as_object().into_iter().flatten() {
            settings.set(key, value).map_err(|error| error.prefixed(path.display()))?;
        }
        Ok(settings)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let naming_key = |error: Error| error.prefixed(key);
        match key {
            "setup" => self.setup = shell_command(value).map_err(naming_key)?,
            "setup_timeout" => self.setup_timeout = Some(duration(value).map_err(naming_key)?),
            "check" => self.check = shell_command(value).map_err(naming_key)?,
            "allow" => self.allow = command_starts(value).map_err(naming_key)?,
            "copy" => self.copy = checked_globs(&texts(value).map_err(naming_key)?, key)?,
            // To pass over a mistyped `check` would let work land unchecked.
            _ => {
                let error = Error::invalid(format!("there is no key '{}'", text::one_line(key, 70)));
                return Err(error.suggest(key, KEYS));
            }
        }
        Ok(())
    }
}

/// The bytes that a checkout's settings may come from. A missing file is an empty one.
pub(super) struct Source {
    pub file: Vec<u8>,
    kept: Option<Vec<u8>>,
}

impl Source {
    pub fn read(root: &Path) -> Result<Self> {
        // The file first: a merge makes its copy before it changes the file, so no change is seen without it.
        let file = durable::read(&root.join(SETTINGS_FILE))?.unwrap_or_default();
        let kept = match KeptSettings::of(root) {
            Some(kept) => kept.read()?,
            None => None,
        };
        Ok(Self { file, kept })
    }

    pub fn in_force(&self) -> &[u8] {
        self.kept.as_ref().unwrap_or(&self.file)
    }
}

/// An agent that works in `dir` with no worktree can edit the user's own file, so from here on a change to it
/// waits for the user.
pub fn keep_settings_from_agent_in(local: &LocalHost, dir: &Path) -> Result<()> {
    if workspaces::place_of(local.data_dir(), dir).is_none()
        && let Some(top) = top_of_checkout(dir)
        && let Some(kept) = KeptSettings::of(&top)
    {
        kept.keep_standing(Source::read(&top)?.in_force())?;
    }
    Ok(())
}

/// The top of the checkout that holds `repo`, or the caller. Fails if that is an agent's.
pub(super) fn require_own_checkout(local: &LocalHost, repo: Option<&Path>) -> Result<PathBuf> {
    let dir = local.existing_dir(repo)?;
    if workspaces::place_of(local.data_dir(), &dir).is_some() {
        return Err(
            Error::refused(format!("{} is an agent's worktree", dir.display())).hint("run this in your own")
        );
    }
    top_of_checkout(&dir).ok_or_else(|| {
        Error::not_found(format!("{} is not in a git repository", dir.display()))
            .hint("run `git init` first, or name one with --repo")
    })
}

/// Looks only at files, since an agent may be started where git is not installed.
fn top_of_checkout(dir: &Path) -> Option<PathBuf> {
    let dir = dir.canonicalize().ok()?;
    let top = dir.ancestors().find(|top| top.join(".git").is_file() || top.join(".git/HEAD").exists())?;
    Some(top.to_owned())
}

/// What an allow list needs so that an agent may run `check`. `None` unless that is plain words, or several
/// such commands joined by `&&` or on lines of their own, since no list can say more.
pub fn commands_of_check(check: &str) -> Option<Vec<String>> {
    let mut starts = Vec::new();
    for command in check.lines().flat_map(|line| line.split("&&")) {
        if command.trim().is_empty() {
            continue;
        }
        let is_plain = command.chars().all(|letter| letter.is_alphanumeric() || " -_./:=@+".contains(letter));
        if !is_plain {
            return None;
        }
        starts.push(command_start(command).ok()?);
    }
    Some(starts)
}

/// The patterns as git takes them. `setting` names where they are from, for an error.
pub fn checked_globs(patterns: &[String], setting: &str) -> Result<Vec<String>> {
    let mut globs = Vec::new();
    for pattern in patterns {
        let pattern = pattern.trim();
        if pattern.is_empty() {
            continue;
        }
        if pattern.starts_with('/') || pattern.split('/').any(|part| part == "..") {
            return Err(Error::invalid(format!(
                "'{pattern}' in {setting} is not a path inside the repository"
            )));
        }
        globs.push(pattern.trim_start_matches("./").to_owned());
    }
    Ok(globs)
}

/// `None` if it is blank.
fn shell_command(value: &Value) -> Result<Option<String>> {
    let Some(command) = value.as_str() else {
        return Err(Error::invalid("expected a command in quotes").hint("join several with &&"));
    };
    let command = command.trim();
    Ok((!command.is_empty()).then(|| command.to_owned()))
}

fn duration(value: &Value) -> Result<Duration> {
    let typed = document::text(value).map_err(|cause| Error::invalid(cause.to_string()))?;
    time::parse_duration(&typed)
}

fn command_starts(value: &Value) -> Result<Vec<String>> {
    texts(value)?.iter().map(|typed| command_start(typed)).collect()
}

fn texts(value: &Value) -> Result<Vec<String>> {
    document::texts(value).map_err(|cause| Error::invalid(cause.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> Result<RepositorySettings> {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join(SETTINGS_FILE), source).unwrap();
        RepositorySettings::of_repository(root.path())
    }

    #[test]
    fn a_repository_without_the_file_has_no_settings() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(RepositorySettings::of_repository(root.path()).unwrap(), RepositorySettings::default());
        assert_eq!(read("check = ' '").unwrap(), RepositorySettings::default());
    }

    #[test]
    fn the_file_is_read_however_it_was_saved_and_its_keys_are_spelt() {
        let source = "\u{feff}Setup = 'npm ci'\r\nsetup-timeout = 90\r\nCHECK = 'npm test'\r\n\
                      allow = 'npm  run *'\r\ncopy = ['./.env', 'certs/*']\r\n";
        let expected = RepositorySettings {
            setup: Some("npm ci".into()),
            setup_timeout: Some(Duration::from_secs(90)),
            check: Some("npm test".into()),
            allow: vec!["npm run".into()],
            copy: vec![".env".into(), "certs/*".into()],
            warning: None,
        };
        assert_eq!(read(source).unwrap(), expected);
    }

    #[test]
    fn a_check_is_allowed_only_as_whole_plain_commands() {
        let starts = commands_of_check("go vet ./... &&\n go  test ./...").unwrap();
        assert_eq!(starts, ["go vet ./...", "go test ./..."]);
        for check in ["sh -c 'make && sh'", "make | tee log", "make; sh", "make $TARGET"] {
            assert_eq!(commands_of_check(check), None, "{check}");
        }
    }

    #[test]
    fn a_mistyped_key_is_named_with_the_nearest() {
        let error = read("chekc = 'make'").unwrap_err();
        assert!(error.message.ends_with(".clawteam.toml: there is no key 'chekc'"), "{error}");
        assert_eq!(error.hint.as_deref(), Some("did you mean 'check'?"));
    }

    #[test]
    fn a_bad_value_is_refused_with_its_key() {
        for (source, expected) in [
            ("check = ['a', 'b']", "check: expected a command"),
            ("setup_timeout = 'soon'", "setup_timeout: "),
            ("allow = ['*']", "allow: '*' is not the start of a command"),
            ("copy = ['../key']", "'../key' in copy is not a path inside"),
        ] {
            let error = read(source).unwrap_err();
            assert!(error.message.contains(expected), "{error}");
        }
    }
}
