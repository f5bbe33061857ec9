//! Settings come from the environment, then `~/.clawteam/config.json`, then their defaults.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr, VariantArray};

use super::json::{self, Extra};
use super::{Environment, Error, Name, Result, text, time, typed_as_word};

pub(crate) const HOW_TO_SELECT_P2P: &str =
    "turn on p2p with `export CLAWTEAM_TRANSPORT=p2p` or `clawteam config set transport p2p`";

/// How mail travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase")]
pub enum TransportKind {
    /// As files, on one host.
    File,
    /// Also between hosts, through a node on each.
    P2p,
}
typed_as_word!(TransportKind, "transport");

/// When a spawned agent gets a git worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase")]
pub enum WorkspaceMode {
    /// If it is spawned in a repository.
    Auto,
    /// Outside a repository, the spawn fails.
    Always,
    /// It works in the folder that it is spawned in.
    Never,
}
typed_as_word!(WorkspaceMode, "workspace mode");

/// Where a spawned agent runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    /// In a tmux window.
    Tmux,
    /// In the background, with no terminal.
    Subprocess,
    /// In a block of Wave Terminal.
    Wsh,
}
typed_as_word!(Backend, "backend");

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

/// One setting.
pub struct Setting {
    /// Its name in the file and in `clawteam config`.
    pub key: &'static str,
    /// The variable that overrides the file.
    pub variable: &'static str,
    /// Its value when nothing sets it.
    pub default: &'static str,
    /// Checks a typed value, and gives the form to store.
    check: fn(&str) -> Result<Value>,
}

const fn setting(
    key: &'static str,
    variable: &'static str,
    default: &'static str,
    check: fn(&str) -> Result<Value>,
) -> Setting {
    Setting { key, variable, default, check }
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    setting("data_dir", "CLAWTEAM_DATA_DIR", "", any_text),
    setting("user", "CLAWTEAM_USER", "", word::<Name>),
    setting("default_team", "CLAWTEAM_TEAM_NAME", "", word::<Name>),
    setting("default_profile", "CLAWTEAM_DEFAULT_PROFILE", "", any_text),
    setting("transport", "CLAWTEAM_TRANSPORT", "file", word::<TransportKind>),
    setting("p2p_bind", "CLAWTEAM_P2P_BIND", "", |typed| typed.parse::<Bind>().and(any_text(typed))),
    setting("workspace", "CLAWTEAM_WORKSPACE", "auto", word::<WorkspaceMode>),
    setting("workspace_copy", "CLAWTEAM_WORKSPACE_COPY", "", any_text),
    setting("default_backend", "CLAWTEAM_DEFAULT_BACKEND", "tmux", word::<Backend>),
    setting(BYPASS, "CLAWTEAM_SKIP_PERMISSIONS", "false", flag),
    setting("allow", "CLAWTEAM_ALLOW", "", any_text),
    setting("timezone", "CLAWTEAM_TIMEZONE", "UTC", |typed| {
        any_text(time_zone(typed)?.iana_name().unwrap_or(typed))
    }),
    setting("spawn_prompt_delay", "CLAWTEAM_SPAWN_PROMPT_DELAY", "2.0", seconds),
    setting("spawn_ready_timeout", "CLAWTEAM_SPAWN_READY_TIMEOUT", "30.0", seconds),
    setting("stall_timeout", "CLAWTEAM_STALL_TIMEOUT", "600.0", seconds),
];

const BYPASS: &str = "skip_permissions";
/// The Python ClawTeam writes `"skip_permissions": true` whenever it saves, asked or not. So that
/// counts only beside this key, which only `config set` writes.
const BYPASS_CHOSEN: &str = "skip_permissions_chosen";

fn any_text(typed: &str) -> Result<Value> {
    Ok(typed.into())
}

fn word<T: FromStr<Err = Error> + ToString>(typed: &str) -> Result<Value> {
    Ok(typed.parse::<T>()?.to_string().into())
}

fn flag(typed: &str) -> Result<Value> {
    parse_flag(typed)
        .map(Value::Bool)
        .ok_or_else(|| Error::invalid(format!("'{typed}' is neither true nor false")))
}

fn seconds(typed: &str) -> Result<Value> {
    Ok(time::parse_duration(typed)?.as_secs_f64().into())
}

fn time_zone(typed: &str) -> Result<jiff::tz::TimeZone> {
    match typed.to_lowercase().as_str() {
        "utc" => Ok(jiff::tz::TimeZone::UTC),
        "local" => Ok(jiff::tz::TimeZone::system()),
        _ => jiff::tz::TimeZone::get(typed).map_err(|_| {
            Error::invalid(format!("'{typed}' is not a time zone; use UTC, local, or a name like Asia/Tokyo"))
        }),
    }
}

pub(crate) fn parse_flag(typed: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 4]| words.iter().any(|word| text::same_word(word, typed));
    is_one_of(["true", "1", "yes", "on"])
        .then_some(true)
        .or(is_one_of(["false", "0", "no", "off"]).then_some(false))
}

/// The value of `p2p_bind`: an IP address, with or without a port.
pub(crate) struct Bind(pub SocketAddr);

impl FromStr for Bind {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let any_port = || typed.trim_matches(['[', ']']).parse::<IpAddr>().map(|ip| SocketAddr::new(ip, 0));
        let address = typed.parse().or_else(|_| any_port());
        address
            .map(Self)
            .map_err(|_| Error::invalid(format!("'{typed}' is not an address like 10.0.0.5 or 0.0.0.0:7400")))
    }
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
        let file = Self::path(&environment).ok().map(|path| json::read(&path)).transpose()?.flatten();
        Ok(Self { environment, file: file.unwrap_or_default() })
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
        let is_ignored = setting.key == BYPASS && self.has_unchosen_bypass();
        let from_file =
            || lookup(&self.file, setting.key).map(as_text).filter(|value| !value.is_empty() && !is_ignored);
        let (value, source) =
            (self.environment.get(setting.variable).map(|value| (value, Source::Environment)))
                .or_else(|| from_file().map(|value| (value, Source::File)))
                .unwrap_or((setting.default.into(), Source::Default));
        Resolved { value, source }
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
        (!value.is_empty()).then(|| parse(&value)).transpose().map_err(|error| match source {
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
            file.retain(|key, _| {
                !text::same_word(key, setting.key) || (key == setting.key && value.is_some())
            });
            if setting.key == BYPASS {
                file.retain(|key, _| !text::same_word(key, BYPASS_CHOSEN));
                file.extend(value.clone().map(|value| (BYPASS_CHOSEN.to_owned(), value)));
            }
            file.extend(value.map(|value| (setting.key.to_owned(), value)));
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
            file.retain(|other, _| other == key || !text::same_word(other, key));
            file.insert(key.to_owned(), serde_json::json!(section));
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

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}
