//! Checking what a person typed, and putting it into a profile.

use std::collections::BTreeMap;

use super::profile::Profile;
use crate::base::{Error, Result};

/// What to change in a profile. A list that is not empty replaces the one that was there.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "each is the field of the same name in a profile")]
pub struct ProfileChange {
    pub description: Option<String>,
    pub agent: Option<String>,
    /// As it would be typed in a shell.
    pub command: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub base_url_env: Option<String>,
    pub api_key_env: Option<String>,
    pub api_key_target_env: Option<String>,
    /// Each `NAME=VALUE`.
    pub env: Vec<String>,
    /// Each `NAME=SOURCE`.
    pub env_map: Vec<String>,
    pub args: Vec<String>,
}

impl ProfileChange {
    pub(super) fn apply_to(self, profile: &mut Profile) -> Result<()> {
        set_text(&mut profile.description, self.description.as_deref());
        set_text(&mut profile.agent, self.agent.as_deref());
        set_text(&mut profile.model, self.model.as_deref());
        set_text(&mut profile.base_url, self.base_url.as_deref());

        if let Some(typed) = &self.base_url_env {
            profile.base_url_env = variable_name(typed, "--base-url-env")?;
        }
        if let Some(typed) = &self.api_key_env {
            profile.api_key_env = variable_name(typed, "--api-key-env")?;
        }
        if let Some(typed) = &self.api_key_target_env {
            profile.api_key_target_env = variable_name(typed, "--api-key-target-env")?;
        }
        if let Some(line) = &self.command {
            let words = shlex::split(line);
            profile.command =
                words.ok_or_else(|| Error::invalid("the command has a quote that is not closed"))?;
        }

        if !self.env.is_empty() {
            profile.env = assignments(&self.env, "--env")?;
        }
        if !self.env_map.is_empty() {
            profile.env_map = assignments(&self.env_map, "--env-map")?;
            for source in profile.env_map.values_mut() {
                *source = variable_name(source, "--env-map")?;
            }
        }
        if !self.args.is_empty() {
            profile.args = self.args;
        }

        if profile.agent.is_empty() && profile.command.is_empty() {
            return Err(Error::invalid("a profile needs a program").hint("give --agent or --command"));
        }
        Ok(())
    }
}

fn set_text(field: &mut String, given: Option<&str>) {
    *field = given.unwrap_or(field).trim().to_owned();
}

/// The error does not repeat the text, which may be a key that was pasted in by mistake.
fn variable_name(typed: &str, flag: &str) -> Result<String> {
    let name = typed.trim();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || name.starts_with(char::is_numeric) {
        return Err(Error::invalid(format!("{flag} takes the name of a variable, not its value"))
            .hint("export the value, and give its name without the $"));
    }
    Ok(name.to_owned())
}

/// Reads a list of `NAME=VALUE`.
fn assignments(typed: &[String], flag: &str) -> Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::new();
    for assignment in typed {
        let (name, value) = assignment.split_once('=').unwrap_or_default();
        if name.trim().is_empty() {
            return Err(Error::invalid(format!("{flag} takes NAME=VALUE")));
        }
        values.insert(name.trim().to_owned(), value.to_owned());
    }
    Ok(values)
}
