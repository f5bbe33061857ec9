//! Names, checked once so that they are safe wherever they go.

use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Error, Result, text};

const PERSON: &str = "human";

/// Whether `name` is the person's, in any spelling.
pub fn is_person(name: &str) -> bool {
    text::same_word(name, PERSON)
}

/// The name of a team, an agent, a user or a host: safe in a path and as a program's argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `human`: the person, who is the caller wherever no agent's name is set. It is no member.
    pub fn person() -> Self {
        Self::literal(PERSON)
    }

    /// Whether this is the person's name, in any spelling.
    pub fn is_person(&self) -> bool {
        is_person(self)
    }

    pub(crate) fn literal(name: &'static str) -> Self {
        Self(name.to_owned())
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let name = typed.trim();
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if plain && (1..=64).contains(&name.len()) && !name.starts_with(['.', '-']) {
            return Ok(Self(name.to_owned()));
        }
        Err(Error::invalid(format!(
            "'{}' is not a valid name; use 1 to 64 of A-Z a-z 0-9 . _ - and do not start with . or -",
            text::one_line(typed, 70)
        )))
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        typed.parse()
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
