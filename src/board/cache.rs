//! Files in `teams/<name>/.board/` that only save work. Any may be deleted at any time, so they are
//! not synced, and one that cannot be read or written is as good as none.

use std::path::PathBuf;
use std::time::Duration;

use clawteam_transport::durable;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Team, operation};

pub(super) struct Cache {
    dir: PathBuf,
    name: &'static str,
}

impl Cache {
    pub fn of(team: &Team, name: &'static str) -> Self {
        Self { dir: team.dir().join(".board"), name }
    }

    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        operation::decode(&std::fs::read(self.dir.join(self.name)).ok()?).ok()
    }

    pub fn age(&self) -> Option<Duration> {
        durable::age(&self.dir.join(self.name)).ok()?
    }

    pub fn save(&self, value: &impl Serialize) {
        // Unlike `durable::create_dir`, this cannot bring back a team that has just been removed.
        let _ =
            std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(&self.dir);
        let saved = durable::replace_cache(&self.dir.join(self.name), &operation::encode(value), |_| Ok(()));
        saved.unwrap_or_else(|error| tracing::debug!("{error}"));
    }
}
