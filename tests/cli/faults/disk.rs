//! A model of the disk, fed with the real program's system calls as `strace` saw them.
//!
//! After each call it gives every state that a stop could leave: all that was written, as after
//! `kill -9`; or, as after a power loss, each file as last synced and each folder at any point
//! since it was last synced, independently of the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub const TRACED: &str = "openat,write,pwrite64,ftruncate,fsync,fdatasync,mkdir,mkdirat,rmdir,\
                          rename,renameat,renameat2,link,linkat,unlink,unlinkat";

type Inode = usize;
type Names = BTreeMap<String, Inode>;

enum Node {
    File {
        synced: Vec<u8>,
        now: Vec<u8>,
    },
    /// The names as last synced, and after each change since.
    Folder(Vec<Names>),
}

/// Each file's bytes, or `None` for a folder.
pub type State = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub struct Disk {
    nodes: Vec<Node>,
    roots: Vec<(PathBuf, Inode)>,
}

/// One line of `strace -f -y -xx -z`.
pub struct SystemCall {
    pub name: String,
    /// The arguments that are strings, or descriptors shown with their paths.
    texts: Vec<Vec<u8>>,
    arguments: String,
}

impl SystemCall {
    pub fn parse(line: &str) -> Option<Self> {
        let (name, rest) = line.split_once(' ')?.1.trim_start().split_once('(')?;
        let arguments =
            rest.rsplit_once(" = ").expect("the call is whole").0.trim_end().trim_end_matches(')');
        let text = |argument: &str| {
            let hex = argument.split(['"', '<', '>']).nth(1)?.replace("\\x", "");
            data_encoding::HEXLOWER.decode(hex.as_bytes()).ok()
        };
        Some(Self {
            name: name.into(),
            texts: arguments.split(", ").filter_map(text).collect(),
            arguments: arguments.into(),
        })
    }

    /// Its first or second path. The calls that end in `at` give each as a folder and a name.
    pub fn path(&self, index: usize) -> PathBuf {
        let parts = if self.name.ends_with("at") || self.name.ends_with("at2") { 2 } else { 1 };
        self.texts
            .iter()
            .skip(index * parts)
            .take(parts)
            .map(|part| String::from_utf8_lossy(part).into_owned())
            .collect()
    }

    fn last_number(&self) -> usize {
        self.arguments.rsplit(' ').next().unwrap().parse().unwrap()
    }
}

/// A data dir's entries, but for the node's own folder, whose pipes and log promise nothing.
fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("data/node"))
}

impl Disk {
    /// Takes what is in these data dirs as synced.
    pub fn read(roots: &[PathBuf]) -> Self {
        let (mut disk, mut seen) = (Self { nodes: Vec::new(), roots: Vec::new() }, HashMap::new());
        disk.roots = roots.iter().map(|root| (root.clone(), disk.load(root, &mut seen))).collect();
        disk
    }

    fn load(&mut self, path: &Path, seen: &mut HashMap<u64, Inode>) -> Inode {
        let node = if path.is_dir() {
            let load = |path: PathBuf| (file_name(&path), self.load(&path, seen));
            Node::Folder(vec![entries(path).map(load).collect()])
        } else {
            Node::File { synced: fs::read(path).unwrap(), now: fs::read(path).unwrap() }
        };
        *seen.entry(path.metadata().unwrap().ino()).or_insert_with(|| self.add(node))
    }

    fn add(&mut self, node: Node) -> Inode {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn find(&self, path: &Path) -> Option<Inode> {
        let (rest, root) =
            self.roots.iter().find_map(|(root, at)| Some((path.strip_prefix(root).ok()?, *at)))?;
        rest.iter().try_fold(root, |folder, name| match &self.nodes[folder] {
            Node::Folder(versions) => versions.last()?.get(name.to_str()?).copied(),
            Node::File { .. } => None,
        })
    }

    /// Gives names to inodes, or takes them away. Changes to one folder are one step.
    fn name(&mut self, changes: &[(&Path, Option<Inode>)]) -> Option<()> {
        let mut changed = BTreeSet::new();
        for (path, inode) in changes.iter().filter(|(path, _)| !path.ends_with("data/node")) {
            let folder = self.find(path.parent()?)?;
            let Node::Folder(versions) = &mut self.nodes[folder] else { return None };
            if changed.insert(folder) {
                versions.push(versions.last()?.clone());
            }
            match inode {
                Some(inode) => versions.last_mut()?.insert(file_name(path), *inode),
                None => versions.last_mut()?.remove(&file_name(path)),
            };
        }
        Some(())
    }

    /// `None` for a call that changes nothing here.
    pub fn apply(&mut self, call: &SystemCall) -> Option<()> {
        let (path, name) = (call.path(0), call.name.as_str());
        let Some(inode) = self.find(&path) else {
            let inode = self.add(match name {
                "mkdir" | "mkdirat" => Node::Folder(vec![Names::new()]),
                "openat" if call.arguments.contains("O_CREAT") => {
                    Node::File { synced: Vec::new(), now: Vec::new() }
                }
                _ => return None,
            });
            return self.name(&[(&path, Some(inode))]);
        };
        match (name, &mut self.nodes[inode]) {
            ("unlink" | "unlinkat" | "rmdir", _) => self.name(&[(&path, None)])?,
            ("link" | "linkat", _) => self.name(&[(&call.path(1), Some(inode))])?,
            ("rename" | "renameat" | "renameat2", _) => {
                self.name(&[(&path, None), (&call.path(1), Some(inode))])?
            }
            ("fsync", Node::Folder(versions)) => *versions = vec![versions.pop()?],
            ("fsync" | "fdatasync", Node::File { synced, now }) => synced.clone_from(now),
            ("openat", Node::File { now, .. }) if call.arguments.contains("O_TRUNC") => now.clear(),
            ("ftruncate", Node::File { now, .. }) => now.resize(call.last_number(), 0),
            ("write", Node::File { now, .. }) => now.extend(&call.texts[1]),
            ("pwrite64", Node::File { now, .. }) => {
                let span = call.last_number()..call.last_number() + call.texts[1].len();
                now.resize(now.len().max(span.end), 0);
                now[span].copy_from_slice(&call.texts[1]);
            }
            _ => return None,
        }
        Some(())
    }

    /// What `kill -9` would leave.
    pub fn as_written(&self) -> State {
        self.state(None)
    }

    pub fn after_power_loss(&self) -> Vec<State> {
        let mut choices = vec![HashMap::new()];
        for (inode, node) in self.nodes.iter().enumerate() {
            let Node::Folder(versions) = node else { continue };
            let mut distinct: Vec<_> = versions.iter().collect();
            distinct.dedup_by_key(|names| names.iter().filter(|(name, _)| matters(name)).collect::<Vec<_>>());
            let with =
                |choice: &HashMap<_, _>, names| choice.clone().into_iter().chain([(inode, names)]).collect();
            choices =
                choices.iter().flat_map(|choice| distinct.iter().map(|names| with(choice, *names))).collect();
        }
        choices.iter().map(|choice| self.state(Some(choice))).collect()
    }

    fn state(&self, survivors: Option<&HashMap<Inode, &Names>>) -> State {
        let (mut state, mut open) = (State::new(), self.roots.clone());
        while let Some((path, inode)) = open.pop() {
            let content = match &self.nodes[inode] {
                Node::File { synced, now } => Some(survivors.map_or(now, |_| synced).clone()),
                Node::Folder(versions) => {
                    let names = survivors.map_or(versions.last().unwrap(), |survivors| survivors[&inode]);
                    open.extend(names.iter().map(|(name, inode)| (path.join(name), *inode)));
                    None
                }
            };
            state.insert(path, content);
        }
        state
    }

    /// Puts `state` on the real disk.
    pub fn restore(&self, state: &State) {
        for path in self.roots.iter().flat_map(|(root, _)| entries(root)) {
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
        }
        for (path, content) in state {
            content
                .as_ref()
                .map_or_else(|| fs::create_dir_all(path), |bytes| fs::write(path, bytes))
                .unwrap();
        }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}

/// States that differ only in other files are tried once.
fn matters(name: &str) -> bool {
    !(name.starts_with(".tmp-")
        || name.starts_with(".intake-")
        || name.ends_with(".lock")
        || name == ".order")
}

pub fn essence(state: &State) -> State {
    state.clone().into_iter().filter(|(path, _)| matters(&file_name(path))).collect()
}
