//! Every setting: its key, its variable, its default, and how a typed value is checked.

use std::str::FromStr;

use serde_json::Value;

use super::values::{Backend, Bind, TransportKind, WorkspaceMode};
use crate::base::{Error, Name, Result, text, time};

/// One setting.
pub struct Setting {
    /// Its name in the file and in `clawteam config`.
    pub key: &'static str,
    /// The variable that overrides the file.
    pub variable: &'static str,
    /// Its value when nothing sets it.
    pub default: &'static str,
    /// Checks a typed value, and gives the form to store.
    pub(super) check: fn(&str) -> Result<Value>,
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
    setting("host_away_timeout", "CLAWTEAM_HOST_AWAY_TIMEOUT", "600.0", seconds),
    setting("permission_timeout", "CLAWTEAM_PERMISSION_TIMEOUT", "604800.0", seconds),
    setting("auto_resume", "CLAWTEAM_AUTO_RESUME", "true", flag),
    setting("outage_retry", "CLAWTEAM_OUTAGE_RETRY", "30.0", seconds),
    setting("outage_timeout", "CLAWTEAM_OUTAGE_TIMEOUT", "600.0", seconds),
    setting("attention_delay", "CLAWTEAM_ATTENTION_DELAY", "60.0", seconds),
];

pub const BYPASS: &str = "skip_permissions";
/// The Python ClawTeam writes `"skip_permissions": true` whenever it saves, asked or not. So that
/// counts only beside this key, which only `config set` writes.
pub const BYPASS_CHOSEN: &str = "skip_permissions_chosen";

fn any_text(typed: &str) -> Result<Value> {
    Ok(typed.into())
}

fn word<T: FromStr<Err = Error> + ToString>(typed: &str) -> Result<Value> {
    Ok(typed.parse::<T>()?.to_string().into())
}

pub fn flag(typed: &str) -> Result<Value> {
    parse_flag(typed)
        .map(Value::Bool)
        .ok_or_else(|| Error::invalid(format!("'{typed}' is neither true nor false")))
}

fn seconds(typed: &str) -> Result<Value> {
    Ok(time::parse_duration(typed)?.as_secs_f64().into())
}

pub fn time_zone(typed: &str) -> Result<jiff::tz::TimeZone> {
    match typed.to_lowercase().as_str() {
        "utc" => Ok(jiff::tz::TimeZone::UTC),
        "local" => Ok(jiff::tz::TimeZone::system()),
        _ => jiff::tz::TimeZone::get(typed).map_err(|_| {
            Error::invalid(format!("'{typed}' is not a time zone; use UTC, local, or a name like Asia/Tokyo"))
        }),
    }
}

pub fn parse_flag(typed: &str) -> Option<bool> {
    match text::folded(typed).as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}
