//! The skill that teaches agents this tool, and the skills that a spawn can add to a prompt.

use std::fs;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use crate::base::{Environment, Error, Result, text};

const NAME: &str = "clawteam";
/// Under the home folder: Claude Code reads the first; Codex, Gemini and OpenCode the second.
const FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];
const MAX_SKILL_BYTES: u64 = 1 << 20;

/// Each file of the skill, by its path in the skill's folder.
pub const FILES: [(&str, &str); 6] = [
    ("SKILL.md", include_str!("../../skills/clawteam/SKILL.md")),
    ("references/plan.md", include_str!("../../skills/clawteam/references/plan.md")),
    ("references/lead.md", include_str!("../../skills/clawteam/references/lead.md")),
    ("references/work.md", include_str!("../../skills/clawteam/references/work.md")),
    ("references/hosts.md", include_str!("../../skills/clawteam/references/hosts.md")),
    ("references/recovery.md", include_str!("../../skills/clawteam/references/recovery.md")),
];

/// Puts the skill where the CLIs look, or in the folder of skills `only`, and gives its folders.
/// A file that it replaces is kept beside the new one, as `<name>.old`.
pub fn install(environment: &Environment, only: Option<PathBuf>) -> Result<Vec<PathBuf>> {
    let skills_folders = match only {
        Some(folder) => vec![environment.path(folder)?],
        None => skills_folders_in(&environment.home()?).into(),
    };
    let folders: Vec<PathBuf> = skills_folders.iter().map(|folder| folder.join(NAME)).collect();

    for folder in &folders {
        for (file, content) in FILES {
            replace_keeping_old(&folder.join(file), content.as_bytes())?;
        }
    }
    Ok(folders)
}

fn replace_keeping_old(path: &Path, content: &[u8]) -> Result<()> {
    if let Some(old) = durable::read(path)?
        && old != content
    {
        durable::replace(&path.with_added_extension("old"), &old)?;
    }
    Ok(durable::replace(path, content)?)
}

/// The text of the skill with this name or path, after a line that says where its links start from.
pub fn find(environment: &Environment, typed: &str) -> Result<String> {
    let typed = typed.trim();
    let mut folders = Vec::from(skills_folders_in(&environment.cwd));
    if let Ok(home) = environment.home() {
        folders.extend(skills_folders_in(&home));
    }

    if let Some(file) = find_file(environment, &folders, typed) {
        return read(&file);
    }
    // Our own needs no installing.
    if typed == NAME {
        return Ok(FILES.map(|(_, content)| content).join("\n"));
    }
    let known: Vec<String> =
        folders.iter().flat_map(|folder| durable::list(folder).unwrap_or_default()).collect();
    Err(Error::not_found(format!("there is no skill '{}'", text::one_line(typed, 70)))
        .hint("give its path, or put it in ~/.claude/skills or ~/.agents/skills")
        .suggest(typed, known.iter().map(String::as_str)))
}

fn skills_folders_in(base: &Path) -> [PathBuf; 2] {
    FOLDERS.map(|folder| base.join(folder))
}

/// Tries `typed` as a name in each of `folders`, and then as a path.
fn find_file(environment: &Environment, folders: &[PathBuf], typed: &str) -> Option<PathBuf> {
    let places = folders.iter().map(|folder| folder.join(typed)).chain(environment.path(typed).ok());
    let mut files =
        places.flat_map(|place| [place.join("SKILL.md"), place.with_added_extension("md"), place]);
    // A bare name must not find a program of that name in the working directory.
    files.find(|file| file.is_file() && (typed.contains('/') || file.extension().is_some()))
}

fn read(file: &Path) -> Result<String> {
    let path = file.display().to_string();
    if fs::metadata(file).is_ok_and(|metadata| metadata.len() > MAX_SKILL_BYTES) {
        return Err(Error::invalid(format!("{path} is too large for a prompt")));
    }
    let bytes = durable::read(file)?.unwrap_or_default();
    let content = text::decode(&bytes, &path)?.replace("\r\n", "\n");
    Ok(format!("From {path}:\n{content}"))
}
