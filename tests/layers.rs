//! The library's dependencies point one way. This reads every path in its source, and holds it to that.
#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// Each uses only those after it.
const LAYERS: [&str; 8] = ["facade", "hosts", "ops", "clis", "store", "git", "process", "base"];

/// What a layer must not use, though it is below.
const KEPT_APART: [(&str, &str); 1] = [("clis", "store")];

/// A module or an item, as the names that lead to it from the crate's root.
type ItemPath = Vec<String>;

#[derive(Debug)]
struct Reference {
    from: ItemPath,
    to: ItemPath,
}

/// Collects the paths in one file that start with `crate` or `super`.
struct Collector<'a> {
    module: ItemPath,
    references: &'a mut Vec<Reference>,
}

impl Collector<'_> {
    fn add(&mut self, written: &[String]) {
        let supers = written.iter().take_while(|name| *name == "super").count();
        let to = match written.split_first() {
            Some((first, rest)) if first == "crate" => rest.to_vec(),
            _ if supers > 0 => [&self.module[..self.module.len() - supers], &written[supers..]].concat(),
            _ => return,
        };
        self.references.push(Reference { from: self.module.clone(), to });
    }

    fn add_use(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_use(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.add(&with(&name.ident)),
            syn::UseTree::Rename(rename) => self.add(&with(&rename.ident)),
            syn::UseTree::Glob(_) => self.add(prefix),
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.add_use(prefix, item)),
        }
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.add(&written);
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    /// The `crate` of `pub(crate)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn collect(dir: &Path, parent: &[String], references: &mut Vec<Reference>) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let module = [parent, &[path.file_stem().unwrap().to_string_lossy().into_owned()]].concat();
        // The compiler holds the binary to the public names, and `lib.rs` only lists those.
        if module == ["bin"] || module == ["lib"] {
            continue;
        }
        if path.is_dir() {
            collect(&path, &module, references);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
            Collector { module, references }.visit_file(&file);
        }
    }
}

fn references() -> Vec<Reference> {
    let mut references = Vec::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut references);
    assert!(references.len() > 1000, "the source was not found");
    references
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let depth =
        |path: &ItemPath| LAYERS.iter().position(|layer| Some(*layer) == path.first().map(String::as_str));
    let is_allowed = |reference: &Reference| match (depth(&reference.from), depth(&reference.to)) {
        (Some(from), Some(to)) => from <= to && !KEPT_APART.contains(&(LAYERS[from], LAYERS[to])),
        // A name taken from the crate's root could be of any layer.
        _ => false,
    };

    let wrong = references().into_iter().filter(|reference| !is_allowed(reference));
    let wrong: BTreeSet<_> =
        wrong.map(|wrong| format!("{} uses {}", wrong.from.join("::"), wrong.to.join("::"))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_modules_of_a_folder_form_no_cycle() {
    // A reference counts between the two siblings at which its ends part.
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for Reference { from, to } in references() {
        let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
        if shared > 0 && shared < from.len().min(to.len()) {
            uses.entry(from[..=shared].join("::")).or_default().insert(to[..=shared].join("::"));
        }
    }

    // Whatever uses nothing that is left, or is used by nothing that is left, is in no cycle.
    loop {
        let users: BTreeSet<_> = uses.keys().cloned().collect();
        let used: BTreeSet<_> = uses.values().flatten().cloned().collect();
        uses.values_mut().for_each(|used| used.retain(|module| users.contains(module)));
        uses.retain(|module, its_uses| used.contains(module) && !its_uses.is_empty());
        if uses.len() == users.len() {
            break;
        }
    }
    assert!(uses.is_empty(), "these use each other: {uses:#?}");
}
