//! Reading a template's file. Each table is read by itself, so that an error can name it.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::template::Template;
use crate::base::{Error, Result, document, text};

const HEADER_KEYS: &[&str] = &["name", "description", "command", "backend", "workspace", "allow"];
const ROLE_KEYS: &[&str] = &["name", "type", "task", "command", "profile"];
const TASK_KEYS: &[&str] = &[
    "name",
    "id",
    "subject",
    "title",
    "description",
    "owner",
    "priority",
    "blocked_by",
    "blockedby",
    "depends_on",
    "dependson",
    "blocks",
];

impl Template {
    /// Reads a template. A key that means nothing here is logged and left out, since other tools
    /// share these files.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut table = template_table(path, bytes)?;
        let leaders = take_list(&mut table, ["leader", "leaders"]);
        let agents = take_list(&mut table, ["agents", "agent"]);
        let tasks = take_list(&mut table, ["tasks", "task"]);
        let Ok([leader]) = <[Value; 1]>::try_from(leaders) else {
            return Err(invalid(path, "[template.leader]", "there must be exactly one"));
        };

        let mut template = Self {
            about: read_table(path, "[template]", table.into(), HEADER_KEYS)?,
            leader: read_table(path, "the leader", leader, ROLE_KEYS)?,
            agents: read_list(path, "agent", agents, ROLE_KEYS)?,
            tasks: read_list(path, "task", tasks, TASK_KEYS)?,
        };
        require_distinct_names(path, &template)?;
        if template.about.name.trim().is_empty() {
            template.about.name = name_of_file(path);
        }
        Ok(template)
    }
}

/// The name that a template has from its file.
pub fn name_of_file(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The file's `[template]` table, which holds everything else.
fn template_table(path: &Path, bytes: &[u8]) -> Result<Map<String, Value>> {
    let mut file = document::parse(path, bytes)?;
    let Some(Value::Object(table)) = file.get_mut("template").map(Value::take) else {
        return Err(invalid(path, "[template]", "there is no such table"));
    };
    for misplaced in ["leader", "agents", "tasks"] {
        if file.get(misplaced).is_some() {
            return Err(invalid(path, misplaced, format!("write it as template.{misplaced}")));
        }
    }
    Ok(table)
}

/// Takes out a list that may be under either of `spellings`, and may be written as its one item.
fn take_list(table: &mut Map<String, Value>, spellings: [&str; 2]) -> Vec<Value> {
    let mut list = Vec::new();
    for key in spellings {
        match table.remove(key) {
            Some(Value::Array(items)) => list.extend(items),
            Some(item) => list.push(item),
            None => {}
        }
    }
    list
}

fn read_list<T: DeserializeOwned>(
    path: &Path,
    noun: &str,
    tables: Vec<Value>,
    known_keys: &[&str],
) -> Result<Vec<T>> {
    let mut list = Vec::new();
    for (index, table) in tables.into_iter().enumerate() {
        let place = format!("{noun} {}", index + 1);
        list.push(read_table(path, &place, table, known_keys)?);
    }
    Ok(list)
}

fn read_table<T: DeserializeOwned>(
    path: &Path,
    place: &str,
    mut table: Value,
    known_keys: &[&str],
) -> Result<T> {
    if let Some(entries) = table.as_object_mut() {
        for key in entries.keys().filter(|key| !known_keys.contains(&key.as_str())) {
            let suggestion = match text::nearest(key, known_keys) {
                Some(near) => format!("; did you mean '{near}'?"),
                None => String::new(),
            };
            tracing::warn!("{}: {place}: the key '{key}' has no effect{suggestion}", path.display());
        }
        entries.retain(|key, _| known_keys.contains(&key.as_str()));
    }
    T::deserialize(table).map_err(|cause| invalid(path, place, &cause).caused_by(cause))
}

fn require_distinct_names(path: &Path, template: &Template) -> Result<()> {
    let mut seen = HashSet::new();
    for role in template.roles() {
        if !seen.insert(text::folded(&role.name)) {
            return Err(invalid(path, &format!("agent '{}'", role.name), "two agents have that name"));
        }
    }
    Ok(())
}

fn invalid(path: &Path, place: &str, fault: impl Display) -> Error {
    Error::invalid(format!("{}: {place}: {fault}", path.display()))
}
