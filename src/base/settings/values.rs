//! The types of the settings that are more than text, a flag or a length of time.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::{Error, Result, typed_as_word};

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

/// The value of `p2p_bind`: an IP address, with or without a port.
pub struct Bind(pub SocketAddr);

impl FromStr for Bind {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        if let Ok(address) = typed.parse() {
            return Ok(Self(address));
        }
        match typed.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => Ok(Self(SocketAddr::new(ip, 0))),
            Err(_) => {
                Err(Error::invalid(format!("'{typed}' is not an address like 10.0.0.5 or 0.0.0.0:7400")))
            }
        }
    }
}
