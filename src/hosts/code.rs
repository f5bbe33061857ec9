//! An invite as the text that a person carries from one host to another.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use blake2::{Blake2s256, Digest};
use clawteam_transport::p2p::HostKey;
use data_encoding::BASE32_NOPAD;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Name, Result, msgpack};

const PREFIX: &str = "CT1-";
const CHECKSUM_BYTES: usize = 4;
const MAX_TYPED_BYTES: usize = 2048;

/// All that a host needs to join a team, once. Whoever has it can, so it has no `Debug` form.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct InviteCode {
    pub(super) team: Name,
    #[serde(with = "serde_bytes")]
    pub(super) home: [u8; 32],
    #[serde(with = "serde_bytes")]
    pub(super) secret: [u8; 16],
    pub(super) addresses: Vec<SocketAddr>,
}

impl InviteCode {
    pub(super) fn home(&self) -> HostKey {
        HostKey(self.home)
    }

    fn decode(typed: &str) -> Option<Self> {
        let letters = typed.chars().take(MAX_TYPED_BYTES).filter(|letter| !letter.is_whitespace());
        let code: String = letters.map(|letter| letter.to_ascii_uppercase()).collect();
        let bytes = BASE32_NOPAD.decode(code.strip_prefix(PREFIX)?.as_bytes()).ok()?;

        let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
        if !Blake2s256::digest(body).starts_with(checksum) {
            return None;
        }
        msgpack::decode(body).ok()
    }
}

impl fmt::Display for InviteCode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // The fields go without their names, to keep the code short.
        let mut bytes = rmp_serde::to_vec(self).map_err(|_| fmt::Error)?;
        bytes.extend_from_slice(&Blake2s256::digest(&bytes)[..CHECKSUM_BYTES]);
        formatter.write_str(&[PREFIX, &BASE32_NOPAD.encode(&bytes)].concat().to_lowercase())
    }
}

impl FromStr for InviteCode {
    type Err = Error;

    /// Takes any letter case, and the spaces and line breaks that pasting adds.
    fn from_str(typed: &str) -> Result<Self> {
        Self::decode(typed).ok_or_else(|| {
            Error::invalid("the invite code is mistyped or incomplete")
                .hint("copy all of it from `clawteam team invite`; it starts with ct1-")
        })
    }
}
