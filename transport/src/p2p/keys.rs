//! A host is its X25519 key pair. It is made on first use, and nobody signs or registers it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use data_encoding::HEXLOWER_PERMISSIVE as HEX;
use serde::{Deserialize, Serialize};
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::Dh;

use crate::durable::{self, Lock};
use crate::{Error, Result, random_bytes};

/// A host's public key, which is its identity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostKey(pub [u8; 32]);

/// The start of a [`HostKey`]: what people type, and what mDNS shows. It proves nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostId([u8; 6]);

impl HostKey {
    /// The short form.
    pub fn id(&self) -> HostId {
        HostId(std::array::from_fn(|index| self.0[index]))
    }
}

/// Gives a wrapper of bytes one text form, for people, file names and serde alike.
macro_rules! written_in_hex {
    ($($name:ident),*) => {$(
        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let invalid = || format!("{text:?} is not a {}", stringify!($name));
                let bytes = HEX.decode(text.as_bytes()).map_err(|_| invalid())?;
                bytes.try_into().map(Self).map_err(|_| invalid())
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                HEX.encode(&value.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(&String::from(*self))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }
    )*};
}
written_in_hex!(HostKey, HostId);

/// Stored in `key` as the private half followed by the public half.
pub(super) struct KeyPair {
    pub private: [u8; 32],
    pub public: HostKey,
}

impl KeyPair {
    pub fn from_private(private: [u8; 32]) -> Self {
        let public = curve(&private).pubkey().try_into().expect("a key has 32 bytes");
        Self { private, public: HostKey(public) }
    }

    pub fn load_or_create(dir: &Path) -> Result<Self> {
        let path = dir.join("key");
        // Or two first commands would each make a key, and one would go on with the wrong one.
        let _lock = Lock::exclusive(&dir.join("key.lock"))?;

        let Some(bytes) = durable::read(&path)? else {
            let pair = Self::from_private(random_bytes());
            durable::replace(&path, &pair.to_bytes())?;
            return Ok(pair);
        };
        Self::from_bytes(&bytes).ok_or(Error::Damaged { path, cause: "it does not hold a key pair".into() })
    }

    /// The public half serves as a checksum: it must follow from the private half.
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let pair = Self::from_private(*bytes.first_chunk()?);
        (pair.to_bytes() == bytes).then_some(pair)
    }

    fn to_bytes(&self) -> Vec<u8> {
        [self.private, self.public.0].concat()
    }

    /// False for a point of low order. Noise and snow accept those, and anyone can act as one.
    pub fn shares_a_secret_with(&self, other: HostKey) -> bool {
        let mut secret = [0; 32];
        curve(&self.private).dh(&other.0, &mut secret).is_ok() && secret != [0; 32]
    }
}

fn curve(private: &[u8; 32]) -> Box<dyn Dh> {
    let mut curve = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("snow is built with X25519");
    curve.set(private);
    curve
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_key_that_anyone_could_act_as_is_refused() {
        let ours = KeyPair::from_private([1; 32]);
        let zero = HostKey([0; 32]);
        let one = HostKey(std::array::from_fn(|index| u8::from(index == 0)));

        assert!(!ours.shares_a_secret_with(zero));
        assert!(!ours.shares_a_secret_with(one));
        assert!(ours.shares_a_secret_with(KeyPair::from_private([2; 32]).public));
    }

    #[test]
    fn a_key_file_with_a_changed_byte_is_reported_as_damaged() {
        let dir = tempfile::tempdir().unwrap();
        let public = KeyPair::load_or_create(dir.path()).unwrap().public;
        assert_eq!(KeyPair::load_or_create(dir.path()).unwrap().public, public);

        let path = dir.path().join("key");
        let mut bytes = fs::read(&path).unwrap();
        bytes[9] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(matches!(KeyPair::load_or_create(dir.path()), Err(Error::Damaged { .. })));
    }
}
