//! Who owns a task, holds it or did it.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{Name, text};

/// Who owns a task, holds it or did it.
///
/// That is a member's name; or `<user>_<name>`, where two users' members share a name; or
/// `<name>@<host>` for someone on another host who is not a member.
///
/// It keeps its spelling, but two are equal if they are the [same word](text::same_word), since
/// people and the Python ClawTeam write names into tasks too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Actor(String);

impl Actor {
    /// The actor that is written so, or `None` for the empty text that stands for nobody.
    pub fn parse(written: &str) -> Option<Self> {
        (!written.is_empty()).then(|| Self(written.to_owned()))
    }

    /// For a name that is known not to be empty.
    pub(crate) fn new(written: impl Into<String>) -> Self {
        Self(written.into())
    }

    pub(crate) fn is_person(&self) -> bool {
        super::is_person(&self.0)
    }

    /// As it is spelt.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&Name> for Actor {
    fn from(name: &Name) -> Self {
        Self(name.to_string())
    }
}

impl PartialEq for Actor {
    fn eq(&self, other: &Self) -> bool {
        text::same_word(&self.0, &other.0)
    }
}

impl Eq for Actor {}

impl Ord for Actor {
    fn cmp(&self, other: &Self) -> Ordering {
        text::fold(&self.0).cmp(text::fold(&other.0))
    }
}

impl PartialOrd for Actor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Actor {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        text::folded(&self.0).hash(hasher);
    }
}

impl AsRef<str> for Actor {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// For `#[serde(with)]`: the files write nobody as `""`, as the Python ClawTeam requires.
pub mod empty_if_nobody {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Actor;

    pub fn serialize<S: Serializer>(actor: &Option<Actor>, writer: S) -> Result<S::Ok, S::Error> {
        writer.serialize_str(actor.as_ref().map_or("", Actor::as_str))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Actor>, D::Error> {
        let written = String::deserialize(reader)?;
        Ok((!written.is_empty()).then_some(Actor(written)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};

    use super::Actor;

    #[test]
    fn spellings_of_one_name_are_one_actor_in_every_kind_of_set() {
        let actors = ["Ann-Lee", "ann_lee", " ANN-LEE ", "bob"].map(Actor::new);
        assert_eq!(HashSet::from(actors.clone()).len(), 2);
        assert_eq!(BTreeSet::from(actors.clone()).len(), 2);
        assert_eq!(actors[0].as_str(), "Ann-Lee");
    }
}
