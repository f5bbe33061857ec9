//! Dependencies point one way: `p2p` is built on the rest of the crate.
#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::fs;
use std::path::{Path, PathBuf};

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

#[test]
fn only_the_crate_root_knows_of_p2p() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let may_know = ["lib.rs", "p2p.rs", "p2p"].map(|name| src.join(name));
    let mut lower_files = files_under(&src);
    lower_files.retain(|file| !may_know.iter().any(|path| file.starts_with(path)));
    assert!(lower_files.contains(&src.join("file/history.rs")));

    for file in lower_files {
        // In any case, so that the root's `P2pTransport` counts too.
        let text = fs::read_to_string(&file).unwrap().to_lowercase();
        assert!(!text.contains("p2p"), "{} mentions p2p, which is built on it", file.display());
    }
}
