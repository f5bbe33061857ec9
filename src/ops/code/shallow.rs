//! Shallow clones. One of those may share no commit with another clone of the same repository.

use serde::{Deserialize, Serialize};

use super::repositories;
use crate::base::{Error, Result};
use crate::git::Repository;
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;

/// Whether any of the team's repositories at home is a shallow clone.
#[derive(Serialize, Deserialize)]
pub struct HasShallowClone;

impl Operation for HasShallowClone {
    const NAME: &'static str = "code.shallow";
    type Output = bool;

    fn apply(self, team: &TeamScope) -> Result<bool> {
        Ok(repositories::list(team)?.iter().any(|open| open.repository.is_shallow()))
    }
}

/// Fails if `repository` may only seem to be another one than `other`, which is at home.
pub fn rule_out(team: &TeamScope, repository: &Repository, other: &str) -> Result<()> {
    let dir = repository.dir().display();
    if repository.is_shallow() {
        return Err(Error::refused(format!("{dir} is a shallow clone, and shares no commit with {other}"))
            .hint("run `git fetch --unshallow` there"));
    }
    if network::run(team, HasShallowClone)? {
        return Err(Error::refused(format!(
            "home has a shallow clone, and {dir} shares no commit with {other}"
        ))
        .hint("run `git fetch --unshallow` in the clone at home"));
    }
    Ok(())
}
