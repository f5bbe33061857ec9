//! A team's workspaces on this host: the registry of its agents' worktrees, and the folders around them.
//!
//! | Path | What it is |
//! |---|---|
//! | `workspaces/<team>/workspace-registry.json` | The registry, changed under its `.lock` |
//! | `workspaces/<team>/<agent>/` | An agent's worktree |
//! | `workspaces/<team>/.check/` | The worktree in which a merge is checked, used under its `.lock` |
//! | `workspaces/<team>/.<agent>.bundle` | An agent's commits, on their way to the team's home |
//! | `saved/<team>/` | Files from removed worktrees that git does not store |
//!
//! Git fills the worktrees and writes the bundles, at the paths that this store gives.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use crate::base::json::{self, Extra};
use crate::base::{Error, Name, Result, text, time};
use crate::git::{CommitId, refs};
use crate::store::{Area, TeamPaths};

const REGISTRY_FILE: &str = "workspace-registry.json";
const CHECK_WORKTREE: &str = ".check";
const BUNDLE_SUFFIX: &str = ".bundle";

/// One agent's worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// Whose it is.
    pub agent_name: Name,
    /// That agent's id.
    #[serde(default)]
    pub agent_id: String,
    /// Its team.
    pub team_name: Name,
    /// The branch that was made for it.
    pub branch_name: String,
    /// Where it is.
    pub worktree_path: PathBuf,
    /// The repository that it belongs to.
    pub repo_root: PathBuf,
    /// The branch that it merges into, or the commit that it started from if there was none.
    pub base_branch: String,
    /// When it was made.
    #[serde(default)]
    pub created_at: String,
    #[serde(flatten)]
    extra: Extra,
}

impl Workspace {
    pub(crate) fn branch_ref(&self) -> String {
        refs::of_branch(&self.branch_name)
    }

    /// The branch that it merges into. `None` if it started from a detached `HEAD`.
    pub(crate) fn default_target(&self) -> Option<&str> {
        match CommitId::parse(&self.base_branch) {
            Some(_) => None,
            None => Some(&self.base_branch),
        }
    }

    /// The base, as a revision that no tag of the same name can stand in for.
    pub(crate) fn base_revision(&self) -> String {
        match self.default_target() {
            Some(branch) => refs::of_branch(branch),
            None => self.base_branch.clone(),
        }
    }

    /// Whether its folder is there, and is still linked to a repository.
    pub(crate) fn is_present(&self) -> bool {
        self.worktree_path.join(".git").is_file()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Registry {
    team_name: String,
    /// That of the workspace recorded last. It is part of the format, and nothing here reads it.
    repo_root: PathBuf,
    workspaces: Vec<Workspace>,
    #[serde(flatten)]
    extra: Extra,
}

/// The branch that is made for an agent.
pub fn branch_name(team: &Name, agent: &Name) -> String {
    format!("clawteam/{team}/{agent}")
}

/// Whether a worktree of this name would collide with the registry.
pub fn is_reserved(agent: &Name) -> bool {
    text::same_word(agent, REGISTRY_FILE)
}

/// A new name for something that is saved: the time, so that names sort, and a random part.
pub fn new_stamp() -> String {
    format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S"), random_hex::<2>())
}

/// One team's part of `workspaces/` and of `saved/`.
pub struct WorkspaceStore {
    team: Name,
    dir: PathBuf,
    saved_dir: PathBuf,
}

impl WorkspaceStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self {
            team: paths.name().clone(),
            dir: paths.area(Area::Workspaces),
            saved_dir: paths.area(Area::Saved),
        }
    }

    /// The folder that holds the worktrees.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn worktree_path(&self, agent: &Name) -> PathBuf {
        self.dir.join(agent)
    }

    // The registry.

    /// Every recorded workspace, oldest first.
    pub fn list(&self) -> Result<Vec<Workspace>> {
        let registry: Registry = json::read(&self.registry_path())?.unwrap_or_default();
        let mut workspaces = registry.workspaces;
        // What gets removed follows from the names alone, so that a copied or edited registry
        // cannot point at another folder or branch.
        for workspace in &mut workspaces {
            workspace.worktree_path = self.worktree_path(&workspace.agent_name);
            workspace.branch_name = branch_name(&self.team, &workspace.agent_name);
        }
        Ok(workspaces)
    }

    /// The workspace of exactly this name, or else the oldest whose name is the same word.
    pub fn find(&self, agent: &Name) -> Result<Option<Workspace>> {
        let workspaces = self.list()?;
        let exact = workspaces.iter().find(|workspace| workspace.agent_name == *agent);
        let alike = workspaces.iter().find(|workspace| text::same_word(&workspace.agent_name, agent));
        Ok(exact.or(alike).cloned())
    }

    /// A workspace that is not recorded yet, and has no agent id and no base.
    pub fn blank(&self, agent: Name, repo_root: PathBuf) -> Workspace {
        Workspace {
            agent_id: String::new(),
            team_name: self.team.clone(),
            branch_name: branch_name(&self.team, &agent),
            worktree_path: self.worktree_path(&agent),
            repo_root,
            base_branch: String::new(),
            created_at: time::now(),
            agent_name: agent,
            extra: Extra::new(),
        }
    }

    /// Records `workspace` as the newest, in place of any other that its agent had.
    pub fn record(&self, workspace: &Workspace) -> Result<()> {
        self.update(|registry| {
            registry.workspaces.retain(|other| other.agent_name != workspace.agent_name);
            registry.workspaces.push(workspace.clone());
            registry.repo_root = workspace.repo_root.clone();
        })
    }

    /// Removes an agent's entry, if it has one.
    pub fn forget(&self, agent: &Name) -> Result<()> {
        self.update(|registry| registry.workspaces.retain(|other| other.agent_name != *agent))
    }

    pub fn has_registry(&self) -> bool {
        self.registry_path().exists()
    }

    /// Deletes the registry if it lists nobody, and then the folder if that is empty.
    pub fn delete_registry_if_empty(&self) -> Result<()> {
        let registry = self.registry_path();
        let lock_path = registry.with_added_extension("lock");
        let _lock = Lock::exclusive(&lock_path)?;
        if !self.list()?.is_empty() {
            return Ok(());
        }

        let registry_deleted = durable::unlink(&registry);
        let lock_deleted = durable::unlink(&lock_path);
        registry_deleted.and(lock_deleted)?;
        // This fails, as it should, if anything else is in the folder.
        let _ = fs::remove_dir(&self.dir);
        Ok(())
    }

    fn update(&self, change: impl FnOnce(&mut Registry)) -> Result<()> {
        json::update(&self.registry_path(), |registry: &mut Registry| {
            registry.team_name = self.team.to_string();
            change(registry);
            Ok(())
        })
    }

    fn registry_path(&self) -> PathBuf {
        self.dir.join(REGISTRY_FILE)
    }

    // The worktree for checks.

    pub fn check_worktree_path(&self) -> PathBuf {
        self.dir.join(CHECK_WORKTREE)
    }

    /// Waits until no other merge uses the worktree for checks.
    pub fn lock_check_worktree(&self) -> Result<Lock> {
        Ok(Lock::exclusive(&self.check_worktree_path().with_added_extension("lock"))?)
    }

    pub fn delete_check_worktree(&self) -> Result<()> {
        Ok(durable::remove_dir(&self.check_worktree_path())?)
    }

    // Bundles.

    /// Where git is to write an agent's bundle. This clears the lock that a killed git leaves there.
    pub fn make_room_for_bundle(&self, agent: &Name) -> Result<PathBuf> {
        let path = self.bundle_path(agent);
        durable::unlink(&path.with_added_extension("lock"))?;
        Ok(path)
    }

    /// Up to `limit` bytes of an agent's bundle. There are none at its end.
    pub fn read_bundle(&self, agent: &Name, offset: u64, limit: u64) -> Result<Vec<u8>> {
        read_piece(&self.bundle_path(agent), offset, limit)
            .map_err(|cause| Error::io(format!("read the bundle of '{agent}'"), cause))
    }

    pub fn delete_bundle(&self, agent: &Name) -> Result<()> {
        durable::unlink(&self.bundle_path(agent))?;
        Ok(())
    }

    fn bundle_path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!(".{agent}{BUNDLE_SUFFIX}"))
    }

    // Removal.

    /// The agents that have a folder here, whether or not the registry lists them.
    pub fn agents_with_folders(&self) -> Result<Vec<Name>> {
        let mut agents = Vec::new();
        for name in durable::list(&self.dir)? {
            let Ok(agent) = name.parse::<Name>() else { continue };
            let is_folder = self.worktree_path(&agent).symlink_metadata().is_ok_and(|file| file.is_dir());
            if is_folder {
                agents.push(agent);
            }
        }
        Ok(agents)
    }

    /// A new place for the files of `agent` that git does not store. The first file to move there makes it.
    pub fn new_saved_dir(&self, agent: &Name) -> PathBuf {
        self.saved_dir.join(format!("{agent}-{}", new_stamp()))
    }

    /// Moves `path` out of an agent's worktree, to the same place under `saved_dir`. The empty path
    /// moves the whole folder.
    pub fn move_to_saved(&self, agent: &Name, path: &Path, saved_dir: &Path) -> Result<()> {
        // Going through the components drops a final slash.
        let from: PathBuf = self.worktree_path(agent).join(path).components().collect();
        let to: PathBuf = saved_dir.join(path).components().collect();
        Ok(durable::relocate(&from, &to)?)
    }

    /// Deletes an agent's folder, if it is there. Fails unless it is empty.
    pub fn delete_empty_folder(&self, agent: &Name) -> Result<()> {
        let path = self.worktree_path(agent);
        if !path.exists() {
            return Ok(());
        }
        fs::remove_dir(&path).map_err(|cause| Error::io(format!("remove {}", path.display()), cause))
    }

    /// Deletes the team's part of `workspaces/`, whose worktrees have all been removed. Whatever else
    /// is there moves to `saved/`, since an agent may have written beside its worktree.
    pub fn delete_dir(&self) -> Result<()> {
        if let Some(late) = self.list()?.first() {
            return Err(
                Error::refused(format!("'{}' was spawned meanwhile", late.agent_name)).hint("try again")
            );
        }

        let saved_dir = self.saved_dir.join(new_stamp());
        for name in durable::list(&self.dir)? {
            if is_own_file(&name) {
                continue;
            }
            let path = self.dir.join(&name);
            durable::relocate(&path, &saved_dir.join(&name))?;
            tracing::warn!("{} was moved to {}", path.display(), saved_dir.display());
        }
        Ok(durable::remove_dir(&self.dir)?)
    }
}

/// Whether this store made the entry `name`. Matching by its start takes in the locks too.
fn is_own_file(name: &str) -> bool {
    let is_bundle = name.starts_with('.') && name.contains(BUNDLE_SUFFIX);
    let is_temporary = name.starts_with(".tmp-");
    name.starts_with(REGISTRY_FILE) || name.starts_with(CHECK_WORKTREE) || is_bundle || is_temporary
}

fn read_piece(path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut piece = Vec::new();
    file.take(limit).read_to_end(&mut piece)?;
    Ok(piece)
}

#[cfg(test)]
mod tests;
