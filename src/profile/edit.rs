//! Changing profiles, and showing them without their secrets.

use std::collections::BTreeMap;

use super::{Profile, Stored, stored_name};
use crate::document::Lenient;
use crate::settings::Settings;
use crate::{Error, Result, text};

pub(super) const HIDDEN: &str = "(hidden)";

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

/// Whether a variable's name says that it holds a secret.
pub(super) fn is_secret(variable: &str) -> bool {
    let words = ["key", "apikey", "token", "secret", "password", "passwd", "credentials", "headers"];
    variable.split('_').any(|word| words.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
}

/// The error does not repeat the text, which may be a key that was pasted in by mistake.
fn variable_name(typed: &str, flag: &str) -> Result<String> {
    let name = typed.trim();
    match name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !name.starts_with(char::is_numeric)
    {
        true => Ok(name.to_owned()),
        false => Err(Error::invalid(format!("{flag} takes the name of a variable, not its value"))
            .hint("export the value, and give its name without the $")),
    }
}

fn pairs(typed: &[String], flag: &str) -> Result<BTreeMap<String, String>> {
    let pair = |typed: &String| match typed.split_once('=').filter(|(name, _)| !name.trim().is_empty()) {
        Some((name, value)) => Ok((name.trim().to_owned(), value.to_owned())),
        None => Err(Error::invalid(format!("{flag} takes NAME=VALUE"))),
    };
    typed.iter().map(pair).collect()
}

impl Profile {
    /// The variables whose secrets are written into the profile itself.
    pub fn stored_secrets(&self) -> Vec<&str> {
        self.env.keys().map(String::as_str).filter(|name| is_secret(name)).collect()
    }

    /// The same, fit to be shown: without those secrets, or a password in the endpoint.
    #[must_use]
    pub fn masked(mut self) -> Self {
        self.env.iter_mut().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| *value = HIDDEN.into());
        if let Some((scheme, rest)) = self.base_url.split_once("://")
            && let Some(at) = rest.split('/').next().and_then(|authority| authority.rfind('@'))
        {
            self.base_url = format!("{scheme}://{HIDDEN}{}", &rest[at..]);
        }
        self
    }

    fn apply(&mut self, change: ProfileChange) -> Result<()> {
        for (field, given) in [
            (&mut self.description, change.description),
            (&mut self.agent, change.agent),
            (&mut self.model, change.model),
            (&mut self.base_url, change.base_url),
        ] {
            *field = given.as_ref().unwrap_or(field).trim().to_owned();
        }
        for (field, given, flag) in [
            (&mut self.base_url_env, change.base_url_env, "--base-url-env"),
            (&mut self.api_key_env, change.api_key_env, "--api-key-env"),
            (&mut self.api_key_target_env, change.api_key_target_env, "--api-key-target-env"),
        ] {
            *field = given.map_or(Ok(field.clone()), |given| variable_name(&given, flag))?;
        }
        if let Some(command) = change.command {
            self.command = shlex::split(&command)
                .ok_or_else(|| Error::invalid("the command has a quote that is not closed"))?;
        }
        if !change.env.is_empty() {
            self.env = pairs(&change.env, "--env")?;
        }
        if !change.env_map.is_empty() {
            let checked = |(name, source): (String, String)| Ok((name, variable_name(&source, "--env-map")?));
            self.env_map =
                pairs(&change.env_map, "--env-map")?.into_iter().map(checked).collect::<Result<_>>()?;
        }
        if !change.args.is_empty() {
            self.args = change.args;
        }
        if self.agent.is_empty() && self.command.is_empty() {
            return Err(Error::invalid("a profile needs a program").hint("give --agent or --command"));
        }
        Ok(())
    }
}

impl Settings {
    /// Creates or changes a profile.
    pub fn save_profile(&self, name: &str, change: ProfileChange) -> Result<Profile> {
        if name.trim().is_empty() {
            return Err(Error::invalid("a profile needs a name"));
        }
        self.edit_section("profiles", |profiles: &mut Stored| {
            let Lenient(profile) =
                profiles.entry(stored_name(profiles, name).unwrap_or(name.trim().to_owned())).or_default();
            profile.apply(change).map(|()| profile.clone())
        })
    }

    /// Deletes a profile, unless it is the default.
    pub fn remove_profile(&self, name: &str) -> Result<()> {
        if self.read("default_profile", |default| Ok(text::same_word(default, name)))? == Some(true) {
            return Err(Error::refused(format!("'{name}' is the default profile")).hint(
                "first run `clawteam config set default_profile ''`, and unset CLAWTEAM_DEFAULT_PROFILE",
            ));
        }
        self.edit_section("profiles", |profiles: &mut Stored| {
            profiles.remove(&stored_name(profiles, name)?);
            Ok(())
        })
    }
}
