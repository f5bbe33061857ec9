//! Which block of ports each worktree on this host has, whatever its team.
//!
//! The list is `workspaces/.ports.json`, and is changed under its `.lock`. An entry outlives its folder, since a
//! worktree that is replaced is gone for a moment. Such a block goes to another only when no other is left.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, files, json};

const PORTS_IN_A_BLOCK: u16 = 10;
/// Above the ports that servers usually take, and below those that systems give to outgoing connections.
const PORTS: Range<u16> = 20_000..32_000;

/// The first port of each worktree, by `<team>/<folder>`.
type Blocks = BTreeMap<String, u16>;

/// One worktree's entry in the list.
pub struct PortStore {
    /// The folder of all teams' worktrees.
    area: PathBuf,
    key: String,
}

impl PortStore {
    /// `worktree` is a path that the store of workspaces has given.
    pub fn of_worktree(worktree: &Path) -> Self {
        let area = worktree.ancestors().nth(2).unwrap_or(worktree);
        let key = worktree.strip_prefix(area).unwrap_or(worktree);
        Self { area: area.to_owned(), key: key.to_string_lossy().into_owned() }
    }

    /// The first port of its block, if it has one.
    pub fn get(&self) -> Result<Option<u16>> {
        let blocks: Blocks = json::read(&self.path())?.unwrap_or_default();
        Ok(blocks.get(&self.key).copied())
    }

    /// Gives it a block in which every port `is_free`, in place of any that it had. Returns the first port.
    pub fn allot(&self, is_free: impl Fn(u16) -> bool) -> Result<u16> {
        json::update(&self.path(), |blocks: &mut Blocks| {
            blocks.remove(&self.key);
            let Some(first) = self.choose(blocks, is_free) else {
                return Err(Error::refused("no block of ports is left for another worktree")
                    .hint("remove some with `clawteam workspace cleanup`"));
            };
            blocks.retain(|_, held| *held != first);
            blocks.insert(self.key.clone(), first);
            Ok(first)
        })
    }

    fn choose(&self, blocks: &Blocks, is_free: impl Fn(u16) -> bool) -> Option<u16> {
        let holders: HashMap<u16, &String> = blocks.iter().map(|(key, first)| (*first, key)).collect();
        let is_quiet = |first: &u16| (*first..first + PORTS_IN_A_BLOCK).all(&is_free);
        let candidates = self.candidates();

        let unlisted = candidates.iter().filter(|first| !holders.contains_key(first));
        let abandoned = candidates
            .iter()
            .filter(|first| holders.get(first).is_some_and(|key| !files::exists(&self.area.join(key))));
        unlisted.chain(abandoned).copied().find(is_quiet)
    }

    /// Every block's first port. Each worktree starts elsewhere, so that two data dirs on one machine, which do
    /// not see each other's list, seldom choose the same.
    fn candidates(&self) -> Vec<u16> {
        let mut hasher = DefaultHasher::new();
        self.area.join(&self.key).hash(&mut hasher);

        let mut firsts: Vec<u16> = PORTS.step_by(PORTS_IN_A_BLOCK.into()).collect();
        let start = hasher.finish() as usize % firsts.len();
        firsts.rotate_left(start);
        firsts
    }

    fn path(&self) -> PathBuf {
        self.area.join(".ports.json")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worktree(area: &Path, name: &str) -> PortStore {
        std::fs::create_dir_all(area.join(name)).unwrap();
        PortStore::of_worktree(&area.join(name))
    }

    #[test]
    fn a_block_goes_to_another_worktree_only_when_its_own_is_gone_and_no_other_is_left() {
        let area = tempfile::tempdir().unwrap();
        let [ann, bob, cy] = ["t/ann", "u/ann", "u/cy"].map(|name| worktree(area.path(), name));
        let two_blocks = |port| port < 20_020;

        let anns = ann.allot(two_blocks).unwrap();
        std::fs::remove_dir(area.path().join("t/ann")).unwrap();
        assert_ne!(bob.allot(two_blocks).unwrap(), anns);
        assert_eq!(ann.get().unwrap(), Some(anns));

        assert_eq!(cy.allot(two_blocks).unwrap(), anns);
        assert_eq!(ann.get().unwrap(), None);
        assert!(ann.allot(two_blocks).unwrap_err().message.contains("no block of ports is left"));
    }

    #[test]
    fn one_port_in_use_rules_out_its_block() {
        let area = tempfile::tempdir().unwrap();
        let first = worktree(area.path(), "t/ann").allot(|port| port < 20_020 && port != 20_009).unwrap();
        assert_eq!(first, 20_010);
    }
}
