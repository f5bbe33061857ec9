//! Running a profile's agent once.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::edit::{HIDDEN, is_secret};
use super::{Launch, program_name};
use crate::hook::run_limited;
use crate::{Clawteam, Error, Result};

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

impl Clawteam {
    /// Has the profile's agent answer `prompt`, with no terminal and for at most two minutes.
    pub fn test_profile(&self, name: &str, prompt: &str, cwd: Option<&Path>) -> Result<Trial> {
        let (profile, Launch { command, variables }) =
            (self.settings().profile(name)?, self.profile_launch(Some(name), &[])?);
        let agent = program_name(&command);
        let dir = self.existing_dir(cwd)?;
        // With it, Claude Code refuses to start inside another.
        let environment = self.environment().clone().without("CLAUDECODE");
        let program = environment.find_program(&command[0]).ok_or_else(|| {
            Error::not_found(format!("'{}' is not a program that can be run here", command[0]))
                .hint("install it, or give its full path")
        })?;
        let mut process = environment.command(program);
        process.args(crate::spawn::one_answer(&command, &dir, prompt)).envs(&variables).current_dir(&dir);
        let run = run_limited(process, TIME_LIMIT)
            .map_err(|cause| Error::io(format!("run {}", command[0]), cause))?;

        let mut secrets: Vec<_> =
            variables.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.clone()).collect();
        secrets.extend(
            profile
                .env_map
                .values()
                .chain([&profile.api_key_env])
                .filter_map(|source| self.environment().get(source)),
        );
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let endpoint = (profile.base_url.clone(), profile.masked().base_url);
        let cleaned = |text: String| {
            secrets
                .iter()
                .fold(text.replace(&endpoint.0, &endpoint.1), |text, secret| text.replace(secret, HIDDEN))
        };
        let (stdout, stderr) = (cleaned(run.stdout), cleaned(run.stderr));
        Ok(Trial {
            profile: name.into(),
            agent,
            command,
            returncode: run.code,
            failure: run.failure,
            stdout,
            stderr,
        })
    }
}
