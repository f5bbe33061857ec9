//! The plans that agents on this host have submitted, a file each, for a leader to open.

use std::path::PathBuf;

use clawteam_transport::durable;

use super::{Area, TeamPaths};
use crate::base::{Name, Result};

pub struct PlanStore {
    dir: PathBuf,
}

impl PlanStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Plans) }
    }

    pub fn path(&self, author: &Name, id: &str) -> PathBuf {
        self.dir.join(format!("{author}-{id}.md"))
    }

    pub fn save(&self, author: &Name, id: &str, plan: &str) -> Result<()> {
        Ok(durable::replace(&self.path(author, id), plan.as_bytes())?)
    }
}
