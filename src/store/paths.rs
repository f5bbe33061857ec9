//! Where a team's files are in the data dir.

use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use crate::base::{Error, Name, Result};

/// A folder of the data dir that has a subfolder for each team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Area {
    /// The roster, the mail and the runs.
    Teams,
    Tasks,
    Plans,
    Costs,
    Sessions,
    Commands,
    /// The repositories that the team works in. Like `Commands`, it is out of every sandbox's reach.
    Repositories,
    /// This host's pool and lander, which no sandbox can write either.
    Work,
    /// Agents' permission requests and their answers, which no sandbox can write either.
    Permissions,
    /// The hosts that may steer this one's agents. No sandbox can write here.
    Grants,
    Snapshots,
    Workspaces,
    /// Files from removed worktrees.
    Saved,
}

impl Area {
    /// This area of `data_dir`.
    pub fn dir(self, data_dir: &Path) -> PathBuf {
        let name: &str = self.into();
        data_dir.join(name)
    }
}

/// Where one team's files are. Every store is made from this.
#[derive(Clone, Debug)]
pub struct TeamPaths {
    data_dir: PathBuf,
    name: Name,
    dir: PathBuf,
}

impl TeamPaths {
    pub fn new(data_dir: &Path, name: Name) -> Self {
        let dir = Area::Teams.dir(data_dir).join(&name);
        Self { data_dir: data_dir.to_owned(), name, dir }
    }

    /// The team's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// `teams/<name>`, which several stores share, each with files of its own.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// `<area>/<name>`.
    pub fn area(&self, area: Area) -> PathBuf {
        area.dir(&self.data_dir).join(&self.name)
    }

    /// The error for a team that has been removed while a command was at work in it.
    pub fn removed(&self) -> Error {
        Error::not_found(format!("team '{}' has been removed", self.name))
    }

    /// A store calls this before a write that would bring the folder of a removed team back.
    pub fn require_dir(&self) -> Result<()> {
        if self.dir.exists() { Ok(()) } else { Err(self.removed()) }
    }
}

/// The files `<prefix>*.json` in `dir`, in the order of their names.
pub fn json_files(dir: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
    let mut names = durable::list(dir)?;
    names.retain(|name| name.starts_with(prefix) && name.ends_with(".json") && !name.starts_with('.'));
    names.sort_unstable();
    Ok(names.iter().map(|name| dir.join(name)).collect())
}

/// A record's bytes, not yet understood. A snapshot takes these, since it keeps even a damaged one.
pub struct RawFile {
    pub path: PathBuf,
    pub body: Vec<u8>,
}

impl RawFile {
    /// `None` if there is no such file.
    pub(super) fn read(path: PathBuf) -> Result<Option<Self>> {
        Ok(durable::read(&path)?.map(|body| Self { path, body }))
    }

    /// Those of `paths` that are still there.
    pub(super) fn read_all(paths: Vec<PathBuf>) -> Result<Vec<Self>> {
        paths.into_iter().filter_map(|path| Self::read(path).transpose()).collect()
    }
}
