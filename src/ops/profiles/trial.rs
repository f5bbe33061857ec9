//! Running a profile's agent once, to see whether it answers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::command::{AgentCommand, apply_profile, program_name};
use super::profile::Profile;
use super::secrets::{HIDDEN, is_secret, without_password};
use super::stored;
use crate::base::{Environment, Error, Result};
use crate::clis;
use crate::ops::scope::LocalHost;
use crate::process::limited;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// How a profile's agent answered. No secret of the profile appears in it.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Trial {
    pub profile: String,
    pub agent: String,
    pub command: Vec<String>,
    /// `None` if it was killed.
    pub returncode: Option<i32>,
    pub failure: Option<String>,
    pub stdout: String,
    pub stderr: String,
}

/// Has the profile's agent answer `prompt`, with no terminal and for at most two minutes.
pub fn test(local: &LocalHost, name: &str, prompt: &str, cwd: Option<&Path>) -> Result<Trial> {
    let profile = stored::get(local.settings(), name)?;
    let AgentCommand { command, variables } = apply_profile(&profile, &[], local.environment())?;
    let dir = local.existing_dir(cwd)?;

    // With this variable, Claude Code refuses to start inside another.
    let environment = local.environment().clone().without("CLAUDECODE");
    let Some(program) = environment.find_program(&command[0]) else {
        return Err(Error::not_found(format!("'{}' is not a program that can be run here", command[0]))
            .hint("install it, or give its full path"));
    };
    let mut process = environment.command(program);
    process.args(clis::one_answer(&command, &dir, prompt)).envs(&variables).current_dir(&dir);
    let outcome =
        limited::run(process, TIME_LIMIT).map_err(|cause| Error::io(format!("run {}", command[0]), cause))?;

    let secrets = secret_values(&profile, &variables, local.environment());
    Ok(Trial {
        profile: name.into(),
        agent: program_name(&command),
        command,
        returncode: outcome.code,
        failure: outcome.failure,
        stdout: hide_secrets(&outcome.stdout, &profile.base_url, &secrets),
        stderr: hide_secrets(&outcome.stderr, &profile.base_url, &secrets),
    })
}

/// The values that the agent was given and that must not be shown.
fn secret_values(
    profile: &Profile,
    variables: &BTreeMap<String, String>,
    environment: &Environment,
) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, value) in variables {
        if is_secret(name) {
            secrets.push(value.clone());
        }
    }
    // Whatever comes from the caller's variables counts as a secret, whatever its name.
    for source in profile.env_map.values().chain([&profile.api_key_env]) {
        secrets.extend(environment.get(source));
    }

    secrets.retain(|secret| !secret.is_empty());
    // The longest go first, or hiding one that is part of another would leave the rest of that.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets
}

fn hide_secrets(output: &str, endpoint: &str, secrets: &[String]) -> String {
    let mut shown = output.replace(endpoint, &without_password(endpoint));
    for secret in secrets {
        shown = shown.replace(secret, HIDDEN);
    }
    shown
}
