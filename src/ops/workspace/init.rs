//! Writing a first `.clawteam.toml`, from the files at the top of a project.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::settings::{RepositorySettings, SETTINGS_FILE, require_own_checkout};
use crate::base::{Error, Result, json};
use crate::ops::scope::LocalHost;

/// A `.clawteam.toml` that is in force.
#[derive(Clone, Debug, Serialize)]
pub struct SettingsFile {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub text: String,
    /// The tools that it was written for, such as `Cargo`.
    pub tools: Vec<&'static str>,
}

/// What the projects of one tool usually need.
struct Recipe {
    tool: &'static str,
    setup: Option<String>,
    check: Option<String>,
    allow: Vec<String>,
}

impl Recipe {
    fn new(tool: &'static str, setup: &str, check: &str, allow: &[&str]) -> Self {
        let allow = allow.iter().map(|start| start.to_string()).collect();
        Self { tool, setup: Some(setup.to_owned()), check: Some(check.to_owned()), allow }
    }
}

/// Writes the file at the top of the checkout that holds `repo`, or the caller. It never overwrites one.
pub fn init(local: &LocalHost, repo: Option<&Path>) -> Result<SettingsFile> {
    let top = require_own_checkout(local, repo)?;
    let recipes = recipes_for(&top)?;
    let text = write_up(&recipes);

    let path = top.join(SETTINGS_FILE);
    match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => {}
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::refused(format!("{} exists already", path.display()))
                .hint("edit it, or delete it and run this again"));
        }
        Err(cause) => return Err(Error::io(format!("write {}", path.display()), cause)),
    }

    RepositorySettings::accept(&top)?;
    Ok(SettingsFile { path, text, tools: recipes.iter().map(|recipe| recipe.tool).collect() })
}

/// Puts the file in force as it is, whoever has changed it.
pub fn accept_settings(local: &LocalHost, repo: Option<&Path>) -> Result<SettingsFile> {
    let top = require_own_checkout(local, repo)?;
    let text = RepositorySettings::accept(&top)?;
    Ok(SettingsFile { path: top.join(SETTINGS_FILE), text, tools: Vec::new() })
}

fn recipes_for(top: &Path) -> Result<Vec<Recipe>> {
    Ok([cargo(top), node(top)?, python(top), go(top)].into_iter().flatten().collect())
}

fn cargo(top: &Path) -> Option<Recipe> {
    if !top.join("Cargo.toml").exists() {
        return None;
    }
    let allow = ["cargo build", "cargo check", "cargo clippy", "cargo fmt", "cargo test"];
    let mut recipe = Recipe::new("Cargo", "cargo fetch", "cargo test --workspace", &allow);
    // It would write a lock file, which would then pass for each agent's work.
    if !top.join("Cargo.lock").exists() {
        recipe.setup = None;
    }
    Some(recipe)
}

fn node(top: &Path) -> Result<Option<Recipe>> {
    let Some(package) = json::read::<Value>(&top.join("package.json"))? else { return Ok(None) };
    let has = |name: &str| top.join(name).exists();

    let (tool, install) = if has("pnpm-lock.yaml") {
        ("pnpm", "install --frozen-lockfile")
    } else if has("yarn.lock") && has(".yarnrc.yml") {
        ("yarn", "install --immutable")
    } else if has("yarn.lock") {
        ("yarn", "install --frozen-lockfile")
    } else if has("package-lock.json") || has("npm-shrinkwrap.json") {
        ("npm", "ci")
    } else {
        ("npm", "install --no-package-lock")
    };

    // `npm init` writes a test script that only fails.
    let has_script = |name: &str| {
        package["scripts"][name].as_str().is_some_and(|line| !line.contains("no test specified"))
    };
    let scripts = ["build", "lint", "typecheck"].into_iter().filter(|name| has_script(name));
    Ok(Some(Recipe {
        tool,
        setup: Some(format!("{tool} {install}")),
        check: has_script("test").then(|| format!("{tool} test")),
        allow: scripts.map(|name| format!("{tool} run {name}")).collect(),
    }))
}

fn python(top: &Path) -> Option<Recipe> {
    let has = |name: &str| top.join(name).exists();
    if has("uv.lock") {
        return Some(Recipe::new("uv", "uv sync --frozen", "uv run pytest", &[]));
    }
    if has("poetry.lock") {
        return Some(Recipe::new("Poetry", "poetry install", "poetry run pytest", &[]));
    }

    let project = if has("requirements.txt") {
        "-r requirements.txt"
    } else if has("pyproject.toml") || has("setup.py") {
        "-e ."
    } else {
        return None;
    };
    let setup = format!("python3 -m venv .venv && .venv/bin/pip install {project} pytest");
    Some(Recipe::new("pip", &setup, ".venv/bin/python -m pytest", &[]))
}

fn go(top: &Path) -> Option<Recipe> {
    let allow = ["go build", "go fmt", "go test", "go vet"];
    top.join("go.mod").exists().then(|| Recipe::new("Go", "go mod download", "go test ./...", &allow))
}

/// A key with nothing to say is left as an example in a comment.
fn write_up(recipes: &[Recipe]) -> String {
    let setups: Vec<&str> = recipes.iter().filter_map(|recipe| recipe.setup.as_deref()).collect();
    let checks: Vec<&str> = recipes.iter().filter_map(|recipe| recipe.check.as_deref()).collect();
    let starts: Vec<String> =
        recipes.iter().flat_map(|recipe| &recipe.allow).map(|start| format!("\"{start}\"")).collect();

    let command_line = |key: &str, commands: &[&str], example: &str| match commands {
        [] => format!("# {key} = \"{example}\""),
        _ => format!("{key} = \"{}\"", commands.join(" && ")),
    };
    let setup = command_line("setup", &setups, "make deps");
    let check = command_line("check", &checks, "make test");
    let allow = match starts[..] {
        [] => "# allow = [\"make lint\"]".to_owned(),
        _ => format!("allow = [{}]", starts.join(", ")),
    };

    format!(
        "# How clawteam's agents work in this repository.\n\n\
         # Runs in each new worktree, whose ten ports start at $CLAWTEAM_PORT.\n{setup}\n\n\
         # Must succeed before work lands. Agents may run it without asking.\n{check}\n\n\
         # The starts of other commands that agents may run without asking.\n{allow}\n\n\
         # Ignored files to copy into each new worktree.\n# copy = [\".env\"]\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGE: &str = r#"{"scripts": {"test": "vitest run", "lint": "eslint ."}}"#;

    /// The settings that are written for a project with these files, each of which holds `content`.
    fn written_for(files: &str, content: &str) -> RepositorySettings {
        let top = tempfile::tempdir().unwrap();
        for file in files.split_whitespace() {
            std::fs::write(top.path().join(file), content).unwrap();
        }
        let text = write_up(&recipes_for(top.path()).unwrap());
        std::fs::write(top.path().join(SETTINGS_FILE), text).unwrap();
        RepositorySettings::of_repository(top.path()).unwrap()
    }

    #[test]
    fn each_kind_of_project_gets_the_commands_of_its_tool() {
        for (files, setup, check) in [
            ("Cargo.toml Cargo.lock", "cargo fetch", "cargo test --workspace"),
            ("package.json package-lock.json", "npm ci", "npm test"),
            ("package.json", "npm install --no-package-lock", "npm test"),
            ("package.json pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
            ("package.json yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
            ("package.json yarn.lock .yarnrc.yml", "yarn install --immutable", "yarn test"),
            ("pyproject.toml uv.lock", "uv sync --frozen", "uv run pytest"),
            ("pyproject.toml poetry.lock", "poetry install", "poetry run pytest"),
            (
                "requirements.txt",
                "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest",
                ".venv/bin/python -m pytest",
            ),
            ("go.mod", "go mod download", "go test ./..."),
            ("go.mod uv.lock", "uv sync --frozen && go mod download", "uv run pytest && go test ./..."),
        ] {
            let settings = written_for(files, PACKAGE);
            assert_eq!(settings.setup.as_deref(), Some(setup), "{files}");
            assert_eq!(settings.check.as_deref(), Some(check), "{files}");
        }
        assert_eq!(written_for("package.json", PACKAGE).allow, ["npm run lint"]);
    }

    #[test]
    fn no_command_is_made_up() {
        let untested = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        assert_eq!(written_for("package.json", untested).check, None);
        assert_eq!(written_for("README", ""), RepositorySettings::default());
    }
}
