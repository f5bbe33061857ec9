//! Finding templates: those that are built in, and the user's in `~/.clawteam/templates`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;
use serde::Serialize;

use super::parse::name_of_file;
use super::template::Template;
use crate::base::{Environment, Error, Result, text};
use crate::ops::scope::LocalHost;

const BUILT_IN: [(&str, &str); 3] = [
    ("code-review", include_str!("../../../templates/code-review.toml")),
    ("research-paper", include_str!("../../../templates/research-paper.toml")),
    ("software-dev", include_str!("../../../templates/software-dev.toml")),
];
const MAX_TEMPLATE_BYTES: u64 = 16 << 20;

/// A template that can be launched by name.
#[derive(Clone, Debug, Serialize)]
pub struct TemplateSummary {
    /// That name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// `builtin` or `user`.
    pub source: &'static str,
}

/// A template by its name, or by its path if that has a `/` or ends in `.toml`.
pub fn template(local: &LocalHost, typed: &str) -> Result<Template> {
    let typed = typed.trim();
    let catalog = catalog(local.environment())?;

    let is_path = typed.contains('/') || is_toml(Path::new(typed));
    let mut template =
        if is_path { load_file(&local.environment().path(typed)?)? } else { load_named(&catalog, typed)? };

    if template.about.backend.is_none() {
        template.about.backend = local.settings().parsed("default_backend")?;
    }
    Ok(template)
}

/// The templates that have a name, and an error for each that cannot be read.
pub fn templates(local: &LocalHost) -> Result<(Vec<TemplateSummary>, Vec<Error>)> {
    let mut summaries = Vec::new();
    let mut broken = Vec::new();
    for (name, origin) in catalog(local.environment())? {
        let source = if origin.is_built_in() { "builtin" } else { "user" };
        match origin.load(&name) {
            Ok(template) => {
                summaries.push(TemplateSummary { name, description: template.about.description, source });
            }
            Err(error) => broken.push(error),
        }
    }
    Ok((summaries, broken))
}

/// Where a template's text is.
enum Origin {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl Origin {
    fn is_built_in(&self) -> bool {
        matches!(self, Self::BuiltIn(_))
    }

    fn load(&self, name: &str) -> Result<Template> {
        match self {
            Self::BuiltIn(text) => Template::parse(Path::new(&format!("{name}.toml")), text.as_bytes()),
            Self::File(path) => load_file(path),
        }
    }
}

/// Every template by name. The user's take the place of built-in ones of the same name.
fn catalog(environment: &Environment) -> Result<BTreeMap<String, Origin>> {
    let mut catalog = BTreeMap::new();
    for (name, text) in BUILT_IN {
        catalog.insert(name.to_owned(), Origin::BuiltIn(text));
    }

    // With no home folder there are only the built-in ones.
    let Ok(dir) = environment.path("~/.clawteam/templates") else {
        return Ok(catalog);
    };
    for file_name in durable::list(&dir)? {
        let path = dir.join(&file_name);
        if !file_name.starts_with('.') && is_toml(&path) {
            catalog.insert(name_of_file(&path), Origin::File(path));
        }
    }
    Ok(catalog)
}

fn load_named(catalog: &BTreeMap<String, Origin>, typed: &str) -> Result<Template> {
    let alike = catalog.iter().filter(|(name, _)| text::same_word(name, typed));
    // The user's come before built-in ones, and then the exact spelling before any other.
    match alike.min_by_key(|(name, origin)| (origin.is_built_in(), *name != typed)) {
        Some((name, origin)) => origin.load(name),
        None => Err(Error::not_found(format!("there is no template '{typed}'"))
            .suggest(typed, catalog.keys().map(String::as_str))),
    }
}

fn load_file(path: &Path) -> Result<Template> {
    let cannot_read = |cause| Error::io(format!("read {}", path.display()), cause);
    let file = File::open(path).map_err(cannot_read)?;

    // The path may be a pipe or a device, whose length is known only by reading it.
    let mut bytes = Vec::new();
    file.take(MAX_TEMPLATE_BYTES + 1).read_to_end(&mut bytes).map_err(cannot_read)?;
    if bytes.len() as u64 > MAX_TEMPLATE_BYTES {
        return Err(Error::invalid(format!("{} is over the limit of 16 MiB for a template", path.display())));
    }
    Template::parse(path, &bytes)
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
