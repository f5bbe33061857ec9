//! A repository's own settings, which are in `.clawteam.toml` at its top.
//!
//! They name commands that run outside every sandbox, and commands that agents may run unasked. So they are read
//! from the user's checkout, and never from a worktree or a commit of an agent's.

use std::path::Path;
use std::time::Duration;

use clawteam_transport::durable;
use serde_json::Value;

use super::copy::checked_globs;
use crate::base::{Error, Result, document, text, time};
use crate::clis::command_start;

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
}

impl RepositorySettings {
    /// The settings of the checkout whose top is `root`, which must be the user's own and not an agent's.
    pub fn of_repository(root: &Path) -> Result<Self> {
        let path = root.join(SETTINGS_FILE);
        let bytes = durable::read(&path)?.unwrap_or_default();
        Self::parse(&path, &bytes)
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
        };
        assert_eq!(read(source).unwrap(), expected);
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
