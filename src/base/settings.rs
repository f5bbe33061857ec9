//! Settings come from the environment, then `~/.clawteam/config.json`, then their defaults.

mod table;
mod values;

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::Display;
pub(crate) use table::parse_flag;
use table::{BYPASS, BYPASS_CHOSEN, flag, time_zone};
pub use table::{SETTINGS, Setting};
pub(crate) use values::Bind;
pub use values::{Backend, TransportKind, WorkspaceMode};

pub(crate) use super::error::HOW_TO_SELECT_P2P;
use super::json::{self, Extra};
use super::{Environment, Error, Result, text, time};

/// Where a setting's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// Its variable.
    #[serde(rename = "env")]
    #[strum(serialize = "env")]
    Environment,
    /// The settings file.
    File,
    /// Nothing sets it.
    Default,
}

/// A setting's value in force.
#[derive(Clone, Debug, Serialize)]
pub struct Resolved {
    /// As text.
    pub value: String,
    /// Where it came from.
    pub source: Source,
}

/// The settings in force for one environment.
#[derive(Clone, Debug)]
pub struct Settings {
    environment: Environment,
    file: Extra,
}

impl Settings {
    /// Reads the file. A damaged one is an error, never a reason to use defaults.
    pub fn load(environment: Environment) -> Result<Self> {
        let file = match Self::path(&environment) {
            Ok(path) => json::read(&path)?.unwrap_or_default(),
            // With no HOME there is no file, and the variables may still say all that is needed.
            Err(_) => Extra::new(),
        };
        Ok(Self { environment, file })
    }

    /// The file, which does not move with the data dir.
    pub fn path(environment: &Environment) -> Result<PathBuf> {
        Ok(environment.home()?.join(".clawteam/config.json"))
    }

    /// The environment that they were loaded in.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Looks a setting up by its key.
    pub fn find(key: &str) -> Result<&'static Setting> {
        SETTINGS.iter().find(|setting| text::same_word(setting.key, key)).ok_or_else(|| {
            Error::not_found(format!("there is no setting '{key}'"))
                .suggest(key, SETTINGS.iter().map(|setting| setting.key))
        })
    }

    /// A setting's value, unchecked.
    pub fn resolve(&self, setting: &Setting) -> Resolved {
        if let Some(value) = self.environment.get(setting.variable) {
            return Resolved { value, source: Source::Environment };
        }
        let is_ignored = setting.key == BYPASS && self.has_unchosen_bypass();
        match lookup(&self.file, setting.key).map(as_text) {
            Some(value) if !value.is_empty() && !is_ignored => Resolved { value, source: Source::File },
            _ => Resolved { value: setting.default.into(), source: Source::Default },
        }
    }

    /// Whether the file asks to skip permissions, with no sign that the user chose that.
    pub(crate) fn has_unchosen_bypass(&self) -> bool {
        let is_on = |key| lookup(&self.file, key).and_then(|value| parse_flag(&as_text(value))) == Some(true);
        is_on(BYPASS) && !is_on(BYPASS_CHOSEN)
    }

    /// A setting's value read by `parse`, or `None` if it is empty. An error names its source.
    pub fn read<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let setting = Self::find(key)?;
        let Resolved { value, source } = self.resolve(setting);
        if value.is_empty() {
            return Ok(None);
        }
        parse(&value).map(Some).map_err(|error| match source {
            Source::Environment => error.hint(format!("correct or unset {}", setting.variable)),
            _ => error.hint(format!("correct it with `clawteam config set {key} VALUE`")),
        })
    }

    /// A setting's value as a `T`, or `None` if it is empty.
    pub fn parsed<T: FromStr<Err = Error>>(&self, key: &str) -> Result<Option<T>> {
        self.read(key, str::parse)
    }

    /// A setting that is true or false.
    pub fn is_on(&self, key: &str) -> Result<bool> {
        Ok(self.read(key, flag)? == Some(Value::Bool(true)))
    }

    /// A setting that is a length of time.
    pub(crate) fn duration(&self, key: &str) -> Result<Duration> {
        Ok(self.read(key, time::parse_duration)?.unwrap_or_default())
    }

    /// The zone that times are shown in.
    pub fn time_zone(&self) -> Result<jiff::tz::TimeZone> {
        Ok(self.read("timezone", time_zone)?.unwrap_or(jiff::tz::TimeZone::UTC))
    }

    /// Saves a setting and returns its stored form. An empty value restores the default.
    pub fn save(&self, setting: &Setting, typed: &str) -> Result<String> {
        let value = match typed.trim() {
            "" => None,
            // The file is read from any working directory.
            path if setting.key == "data_dir" => Some(self.environment.path(path)?.to_string_lossy().into()),
            typed => Some((setting.check)(typed)?),
        };
        let saved = value.as_ref().map(as_text).unwrap_or_default();
        self.edit(|file| {
            if setting.key == BYPASS {
                set(file, BYPASS_CHOSEN, value.clone());
            }
            set(file, setting.key, value);
            Ok(saved)
        })
    }

    /// A part of the file that is more than one value, such as `hooks`.
    pub(crate) fn section<T: Default + DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.section_of(&self.file, key)
    }

    /// Changes such a part under the file's lock.
    pub(crate) fn edit_section<T: Default + Serialize + DeserializeOwned, R>(
        &self,
        key: &str,
        change: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        self.edit(|file| {
            let mut section = self.section_of(file, key)?;
            let result = change(&mut section)?;
            set(file, key, Some(serde_json::json!(section)));
            Ok(result)
        })
    }

    fn section_of<T: Default + DeserializeOwned>(&self, file: &Extra, key: &str) -> Result<T> {
        let Some(value) = lookup(file, key) else { return Ok(T::default()) };
        let path = Self::path(&self.environment)?;
        T::deserialize(value).map_err(|cause| Error::damaged(&path, format!("in \"{key}\", {cause}")))
    }

    fn edit<R>(&self, change: impl FnOnce(&mut Extra) -> Result<R>) -> Result<R> {
        json::update(&Self::path(&self.environment)?, change)
    }
}

fn lookup<'a>(file: &'a Extra, key: &str) -> Option<&'a Value> {
    let spelt_otherwise =
        || file.iter().find(|(other, _)| text::same_word(other, key)).map(|(_, value)| value);
    file.get(key).or_else(spelt_otherwise).filter(|value| !value.is_null())
}

/// Sets or removes `key`, and removes its other spellings. One that is already there keeps its place.
fn set(file: &mut Extra, key: &str, value: Option<Value>) {
    file.retain(|other, _| !text::same_word(other, key) || (other == key && value.is_some()));
    if let Some(value) = value {
        file.insert(key.to_owned(), value);
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}
