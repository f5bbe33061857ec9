//! Templates: a team and its first tasks, in a TOML file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::settings::{Backend, WorkspaceMode};
use crate::task::PlannedTask;
use crate::{Clawteam, Error, Identity, Name, Result, document, text};

const BUILT_IN: [(&str, &str); 3] = [
    ("code-review", include_str!("../../templates/code-review.toml")),
    ("research-paper", include_str!("../../templates/research-paper.toml")),
    ("software-dev", include_str!("../../templates/software-dev.toml")),
];
const MAX_TEMPLATE_BYTES: u64 = 16 << 20;
const TEMPLATE_KEYS: &[&str] = &["name", "description", "command", "backend", "workspace", "allow"];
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

/// A team to launch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Template {
    /// What holds for the whole team.
    #[serde(flatten)]
    pub about: About,
    /// Its leader.
    pub leader: Role,
    /// Its other members.
    pub agents: Vec<Role>,
    /// Its first tasks.
    pub tasks: Vec<PlannedTask>,
}

/// The `[template]` table itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    /// The template's name; its file's by default.
    #[serde(deserialize_with = "document::text")]
    pub name: String,
    /// What the team is for.
    pub description: String,
    /// What each agent runs, unless it has its own; by default, what `spawn` would.
    #[serde(deserialize_with = "command", serialize_with = "or_claude")]
    pub command: Vec<String>,
    /// Where they run; by default, where `spawn` would run them.
    pub backend: Option<Backend>,
    /// Whether they get worktrees; by default they share the working directory.
    #[serde(deserialize_with = "workspace_mode")]
    pub workspace: Option<WorkspaceMode>,
    /// The starts of more commands that they may run unasked.
    #[serde(deserialize_with = "document::texts")]
    pub allow: Vec<String>,
}

/// One agent of a template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// Its name.
    pub name: Name,
    /// Its role.
    #[serde(rename = "type", default = "general_purpose")]
    pub agent_type: String,
    /// Its instructions.
    #[serde(default)]
    pub task: String,
    /// What it runs, if not the template's command.
    #[serde(default, deserialize_with = "command", serialize_with = "or_null")]
    pub command: Vec<String>,
    /// Its profile, if not the one that the team is launched with.
    #[serde(default)]
    pub profile: Option<String>,
}

/// A template that can be launched by name.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    /// That name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// `builtin` or `user`.
    pub source: &'static str,
}

fn general_purpose() -> String {
    Identity::DEFAULT_TYPE.into()
}

/// A list of words, or one line as a shell would split it.
fn command<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<String>, D::Error> {
    use serde::de::Error;
    match Value::deserialize(reader)? {
        Value::String(line) => {
            shlex::split(&line).ok_or_else(|| D::Error::custom("the command has a quote that is not closed"))
        }
        Value::Array(words) => {
            words.into_iter().map(|word| document::text(word).map_err(D::Error::custom)).collect()
        }
        _ => Err(D::Error::custom("the command is neither a list of words nor a line")),
    }
}

fn workspace_mode<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<WorkspaceMode>, D::Error> {
    match Value::deserialize(reader)? {
        Value::Bool(wanted) => Ok(Some(if wanted { WorkspaceMode::Always } else { WorkspaceMode::Never })),
        word => Deserialize::deserialize(word).map_err(serde::de::Error::custom),
    }
}

fn or_claude<S: Serializer>(command: &[String], writer: S) -> Result<S::Ok, S::Error> {
    if command.is_empty() { ["claude"].serialize(writer) } else { command.serialize(writer) }
}

fn or_null<S: Serializer>(command: &[String], writer: S) -> Result<S::Ok, S::Error> {
    Some(command).filter(|command| !command.is_empty()).serialize(writer)
}

impl Template {
    /// Reads a template. A key that means nothing here is logged and left out, since other tools
    /// share these files.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let invalid = |place: &str, cause: &dyn std::fmt::Display| {
            Error::invalid(format!("{}: {place}: {cause}", path.display()))
        };
        let mut file = document::parse(path, bytes)?;
        let Some(Value::Object(mut table)) = file.as_object_mut().and_then(|file| file.remove("template"))
        else {
            return Err(invalid("[template]", &"there is no such table"));
        };
        if let Some(stray) = ["leader", "agents", "tasks"].into_iter().find(|key| file.get(key).is_some()) {
            return Err(invalid(stray, &format!("write it as template.{stray}")));
        }
        let mut list = |keys: [&str; 2]| {
            let values = keys.into_iter().filter_map(|key| table.remove(key));
            values
                .flat_map(|value| if let Value::Array(items) = value { items } else { vec![value] })
                .collect::<Vec<_>>()
        };
        let (leaders, agents, tasks) =
            (list(["leader", "leaders"]), list(["agents", "agent"]), list(["tasks", "task"]));
        let Ok([leader]) = <[Value; 1]>::try_from(leaders) else {
            return Err(invalid("[template.leader]", &"there must be exactly one"));
        };
        let part = |place: String, value, known| Part { path, place, value, known };
        let mut template = Self {
            about: part("[template]".into(), table.into(), TEMPLATE_KEYS).read()?,
            leader: part("the leader".into(), leader, ROLE_KEYS).read()?,
            agents: (1..)
                .zip(agents)
                .map(|(at, agent)| part(format!("agent {at}"), agent, ROLE_KEYS).read())
                .collect::<Result<_>>()?,
            tasks: (1..)
                .zip(tasks)
                .map(|(at, task)| part(format!("task {at}"), task, TASK_KEYS).read())
                .collect::<Result<_>>()?,
        };
        let mut seen = std::collections::HashSet::new();
        if let Some(twice) = template.roles().find(|role| !seen.insert(text::folded(&role.name))) {
            return Err(invalid(&format!("agent '{}'", twice.name), &"two agents have that name"));
        }
        if template.about.name.trim().is_empty() {
            template.about.name = stem(path);
        }
        Ok(template)
    }

    /// The leader, then the others.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        [&self.leader].into_iter().chain(&self.agents)
    }
}

/// One table of a template.
struct Part<'a> {
    path: &'a Path,
    place: String,
    value: Value,
    known: &'static [&'static str],
}

impl Part<'_> {
    fn read<T: serde::de::DeserializeOwned>(mut self) -> Result<T> {
        let place = format!("{}: {}", self.path.display(), self.place);
        if let Some(table) = self.value.as_object_mut() {
            table.retain(|key, _| {
                let is_known = self.known.contains(&key.as_str());
                if !is_known {
                    let near = text::nearest(key, self.known).map(|near| format!("; did you mean '{near}'?"));
                    tracing::warn!("{place}: the key '{key}' has no effect{}", near.unwrap_or_default());
                }
                is_known
            });
        }
        T::deserialize(self.value).map_err(|cause| Error::invalid(format!("{place}: {cause}")))
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

enum Origin {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl Origin {
    fn load(&self, name: &str) -> Result<Template> {
        let path = match self {
            Self::BuiltIn(source) => {
                return Template::parse(Path::new(&format!("{name}.toml")), source.as_bytes());
            }
            Self::File(path) => path,
        };
        let mut bytes = Vec::new();
        let read = |file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_TEMPLATE_BYTES + 1), &mut bytes)
        };
        std::fs::File::open(path)
            .and_then(read)
            .map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
        if bytes.len() as u64 > MAX_TEMPLATE_BYTES {
            return Err(Error::invalid(format!(
                "{} is over the limit of 16 MiB for a template",
                path.display()
            )));
        }
        Template::parse(path, &bytes)
    }
}

impl Clawteam {
    /// A template by its name, or by its path if that has a `/` or ends in `.toml`.
    pub fn template(&self, typed: &str) -> Result<Template> {
        let (typed, known) = (typed.trim(), self.template_origins()?);
        let mut template = if typed.contains('/') || is_toml(Path::new(typed)) {
            Origin::File(self.environment().path(typed)?).load(typed)?
        } else {
            let alike = known.iter().filter(|(name, _)| text::same_word(name, typed));
            let best =
                alike.min_by_key(|(name, origin)| (matches!(origin, Origin::BuiltIn(_)), *name != typed));
            let missing = || {
                Error::not_found(format!("there is no template '{typed}'"))
                    .suggest(typed, known.keys().map(String::as_str))
            };
            best.ok_or_else(missing).and_then(|(name, origin)| origin.load(name))?
        };
        if template.about.backend.is_none() {
            template.about.backend = self.settings().parsed("default_backend")?;
        }
        Ok(template)
    }

    /// The templates that have a name, and an error for each that cannot be read. The user's, in
    /// `~/.clawteam/templates`, take the place of built-in ones of the same name.
    pub fn templates(&self) -> Result<(Vec<Listed>, Vec<Error>)> {
        let (mut listed, mut broken) = (Vec::new(), Vec::new());
        for (name, origin) in self.template_origins()? {
            let source = if matches!(origin, Origin::BuiltIn(_)) { "builtin" } else { "user" };
            match origin.load(&name) {
                Ok(template) => listed.push(Listed { name, description: template.about.description, source }),
                Err(error) => broken.push(error),
            }
        }
        Ok((listed, broken))
    }

    fn template_origins(&self) -> Result<BTreeMap<String, Origin>> {
        let mut origins =
            BTreeMap::from(BUILT_IN.map(|(name, source)| (name.to_owned(), Origin::BuiltIn(source))));
        if let Ok(dir) = self.environment().path("~/.clawteam/templates") {
            let paths = durable::list(&dir)?
                .into_iter()
                .filter(|name| !name.starts_with('.'))
                .map(|name| dir.join(name));
            origins.extend(paths.filter(|path| is_toml(path)).map(|path| (stem(&path), Origin::File(path))));
        }
        Ok(origins)
    }
}

/// Fills in `{name}` for each of `values`, in one pass: braces in a value, and any others, stay.
pub(super) fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = values
            .iter()
            .find_map(|(name, value)| Some([*value, piece.strip_prefix(name)?.strip_prefix('}')?]));
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}
