//! What a profile holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::secrets::{HIDDEN, is_secret, without_password};
use crate::base::json::Extra;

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

impl Profile {
    /// The variables whose secrets are written into the profile itself.
    pub fn stored_secrets(&self) -> Vec<&str> {
        self.env.keys().map(String::as_str).filter(|name| is_secret(name)).collect()
    }

    /// The same, fit to be shown: without those secrets, or a password in the endpoint.
    #[must_use]
    pub fn masked(mut self) -> Self {
        for (name, value) in &mut self.env {
            if is_secret(name) {
                *value = HIDDEN.into();
            }
        }
        self.base_url = without_password(&self.base_url);
        self
    }
}
