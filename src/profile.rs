//! Profiles: an agent's command, model, endpoint and environment, under one name.
//!
//! A profile names the variable that holds a secret. The secret itself travels only in the agent's
//! environment.

mod edit;
mod trial;

use std::collections::BTreeMap;
use std::path::Path;

pub use edit::ProfileChange;
use serde::{Deserialize, Serialize};
pub use trial::Trial;

use crate::document::Lenient;
use crate::json::Extra;
use crate::settings::Settings;
use crate::{Clawteam, Error, Result, text};

/// The variables in which each known program looks for its endpoint and its key.
const KNOWN_PROGRAMS: [(&str, &str, &str); 6] = [
    ("claude", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
    ("claude-code", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
    ("codex", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    ("codex-cli", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ("kimi", "KIMI_BASE_URL", "KIMI_API_KEY"),
];

/// The `profiles` part of the settings.
type Stored = BTreeMap<String, Lenient<Profile>>;

/// One profile. A text field that is not set is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// What it is for.
    pub description: String,
    /// The program to run, unless `command` is set.
    pub agent: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Passed as `--model`.
    pub model: String,
    /// The endpoint.
    pub base_url: String,
    /// The variable in which the agent looks for the endpoint.
    pub base_url_env: String,
    /// The caller's variable that holds the key.
    pub api_key_env: String,
    /// The variable in which the agent looks for the key.
    pub api_key_target_env: String,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables to set, each to the value of one of the caller's.
    pub env_map: BTreeMap<String, String>,
    /// Arguments to add.
    pub args: Vec<String>,
    #[serde(flatten)]
    extra: Extra,
}

/// How to start an agent. It may hold secrets, and so cannot be printed.
#[derive(Clone, Default)]
pub struct Launch {
    /// The program and its arguments; empty if neither the caller nor a profile gave one.
    pub command: Vec<String>,
    /// Variables to add to its environment.
    pub variables: BTreeMap<String, String>,
}

impl Settings {
    /// Every profile, by name.
    pub fn profiles(&self) -> Result<BTreeMap<String, Profile>> {
        Ok(self
            .section::<Stored>("profiles")?
            .into_iter()
            .map(|(name, Lenient(profile))| (name, profile))
            .collect())
    }

    /// One profile.
    pub fn profile(&self, name: &str) -> Result<Profile> {
        let mut profiles = self.profiles()?;
        Ok(profiles.remove(&stored_name(&profiles, name)?).unwrap_or_default())
    }
}

fn stored_name<T>(profiles: &BTreeMap<String, T>, typed: &str) -> Result<String> {
    let alike = profiles.keys().filter(|name| text::same_word(name, typed)).min_by_key(|name| *name != typed);
    alike.cloned().ok_or_else(|| {
        Error::not_found(format!("there is no profile '{typed}'"))
            .hint("create it with `clawteam profile set`")
            .suggest(typed, profiles.keys().map(String::as_str))
    })
}

fn program_name(command: &[String]) -> String {
    Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Clawteam {
    /// Applies the profile `name` to `command`, which replaces the profile's own unless it is empty.
    /// With neither, the setting `default_profile` applies.
    pub(crate) fn profile_launch(&self, name: Option<&str>, command: &[String]) -> Result<Launch> {
        let default = || self.settings().read("default_profile", |name| self.settings().profile(name));
        let profile = match name {
            Some(name) => Some(self.settings().profile(name)?),
            None if command.is_empty() => default()?,
            None => None,
        };
        let Some(profile) = profile else {
            return Ok(Launch { command: command.to_vec(), ..Launch::default() });
        };
        let own =
            if profile.command.is_empty() { std::slice::from_ref(&profile.agent) } else { &profile.command };
        let mut command = if command.is_empty() { own } else { command }.to_vec();
        if command[0].trim().is_empty() {
            return Err(Error::invalid("the profile names no program")
                .hint("give it one with `clawteam profile set NAME --agent claude`"));
        }
        let program = program_name(&command);
        let known = KNOWN_PROGRAMS.iter().find(|(known, ..)| *known == program);
        let secret = |variable: &str| {
            self.environment().get(variable).ok_or_else(|| {
                Error::not_found(format!("the profile needs the variable {variable}, which is not set"))
                    .hint("export it")
            })
        };
        let mut variables = profile.env.clone();
        for (target, source) in &profile.env_map {
            variables.insert(target.clone(), secret(source)?);
        }
        let chosen = |set: &str, usual: Option<&str>| {
            Some(set).filter(|set| !set.is_empty()).or(usual).map(str::to_owned)
        };
        if !profile.base_url.is_empty() {
            // Leaving it out would send the work, and the key, to another provider.
            let target = chosen(&profile.base_url_env, known.map(|known| known.1)).ok_or_else(|| {
                Error::invalid(format!("the profile does not say where '{program}' looks for its endpoint"))
                    .hint("name that variable with `clawteam profile set NAME --base-url-env VARIABLE`")
            })?;
            variables.entry(target).or_insert(profile.base_url.clone());
        }
        if !profile.api_key_env.is_empty() {
            let target = chosen(&profile.api_key_target_env, known.map(|known| known.2));
            variables
                .entry(target.unwrap_or(profile.api_key_env.clone()))
                .or_insert(secret(&profile.api_key_env)?);
        }
        let names_model = |word: &String| {
            word == "--model" || word.starts_with("--model=") || (word == "-m" && known.is_some())
        };
        if !profile.model.is_empty() && !command.iter().chain(&profile.args).any(names_model) {
            command.extend(["--model".into(), profile.model.clone()]);
        }
        command.extend(profile.args);
        Ok(Launch { command, variables })
    }
}
