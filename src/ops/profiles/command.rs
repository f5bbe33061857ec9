//! Turning a profile into the command and the variables that start an agent.

use std::collections::BTreeMap;
use std::path::Path;

use super::profile::Profile;
use super::stored;
use crate::base::settings::Settings;
use crate::base::{Environment, Error, Result};
use crate::clis;

/// How to start an agent. It may hold secrets, and so cannot be printed.
#[derive(Clone, Default)]
pub struct AgentCommand {
    /// The program and its arguments; empty if neither the caller nor a profile gave one.
    pub command: Vec<String>,
    /// Variables to add to its environment.
    pub variables: BTreeMap<String, String>,
}

/// Applies the profile `name` to `command`, which replaces the profile's own unless it is empty.
/// With neither, the setting `default_profile` applies.
pub fn agent_command(settings: &Settings, name: Option<&str>, command: &[String]) -> Result<AgentCommand> {
    let profile = match name {
        Some(name) => Some(stored::get(settings, name)?),
        None if command.is_empty() => settings.read("default_profile", |name| stored::get(settings, name))?,
        None => None,
    };
    match profile {
        Some(profile) => apply_profile(&profile, command, settings.environment()),
        None => Ok(AgentCommand { command: command.to_vec(), variables: BTreeMap::new() }),
    }
}

pub(super) fn apply_profile(
    profile: &Profile,
    given_command: &[String],
    environment: &Environment,
) -> Result<AgentCommand> {
    let mut command = if !given_command.is_empty() {
        given_command.to_vec()
    } else if !profile.command.is_empty() {
        profile.command.clone()
    } else {
        vec![profile.agent.clone()]
    };
    if command[0].trim().is_empty() {
        return Err(Error::invalid("the profile names no program")
            .hint("give it one with `clawteam profile set NAME --agent claude`"));
    }

    let variables = variables(profile, &command, environment)?;

    let has_model = command.iter().chain(&profile.args).any(|word| is_model_flag(word, &command));
    if !profile.model.is_empty() && !has_model {
        command.extend(["--model".into(), profile.model.clone()]);
    }
    command.extend(profile.args.iter().cloned());
    Ok(AgentCommand { command, variables })
}

/// The file name of a command's program, in lower case.
pub(super) fn program_name(command: &[String]) -> String {
    Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `-m` counts only for a CLI whose provider is known. To `python`, it means something else.
fn is_model_flag(word: &str, command: &[String]) -> bool {
    let has_short_flag = clis::of(command).provider_variables().is_some();
    word == "--model" || word.starts_with("--model=") || (word == "-m" && has_short_flag)
}

/// A variable that the profile sets by name wins over its endpoint and its key.
fn variables(
    profile: &Profile,
    command: &[String],
    environment: &Environment,
) -> Result<BTreeMap<String, String>> {
    let mut variables = profile.env.clone();
    for (target, source) in &profile.env_map {
        variables.insert(target.clone(), required_variable(environment, source)?);
    }
    if !profile.base_url.is_empty() {
        let target = endpoint_variable(profile, command)?;
        variables.entry(target.to_owned()).or_insert(profile.base_url.clone());
    }
    if !profile.api_key_env.is_empty() {
        let key = required_variable(environment, &profile.api_key_env)?;
        variables.entry(key_variable(profile, command).to_owned()).or_insert(key);
    }
    Ok(variables)
}

fn endpoint_variable<'a>(profile: &'a Profile, command: &[String]) -> Result<&'a str> {
    if !profile.base_url_env.is_empty() {
        return Ok(&profile.base_url_env);
    }
    match clis::of(command).provider_variables() {
        Some(usual) => Ok(usual.endpoint),
        // Leaving the endpoint out would send the work, and the key, to another provider.
        None => {
            let program = program_name(command);
            Err(Error::invalid(format!("the profile does not say where '{program}' looks for its endpoint"))
                .hint("name that variable with `clawteam profile set NAME --base-url-env VARIABLE`"))
        }
    }
}

fn key_variable<'a>(profile: &'a Profile, command: &[String]) -> &'a str {
    if !profile.api_key_target_env.is_empty() {
        return &profile.api_key_target_env;
    }
    match clis::of(command).provider_variables() {
        Some(usual) => usual.key,
        None => &profile.api_key_env,
    }
}

fn required_variable(environment: &Environment, variable: &str) -> Result<String> {
    environment.get(variable).ok_or_else(|| {
        Error::not_found(format!("the profile needs the variable {variable}, which is not set"))
            .hint("export it")
    })
}
