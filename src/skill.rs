//! The skill that teaches agents this tool, and the skills that a spawn can add to a prompt.

use std::fs;
use std::path::PathBuf;

use clawteam_transport::durable;

use crate::{Environment, Error, Result, text};

const NAME: &str = "clawteam";
/// Under the home folder: Claude Code reads the first; Codex, Gemini and OpenCode the second.
const FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];
const MAX_SKILL_BYTES: u64 = 1 << 20;

/// Each file of the skill, by its path in the skill's folder.
pub const FILES: [(&str, &str); 5] = [
    ("SKILL.md", include_str!("../skills/clawteam/SKILL.md")),
    ("references/lead.md", include_str!("../skills/clawteam/references/lead.md")),
    ("references/work.md", include_str!("../skills/clawteam/references/work.md")),
    ("references/hosts.md", include_str!("../skills/clawteam/references/hosts.md")),
    ("references/recovery.md", include_str!("../skills/clawteam/references/recovery.md")),
];

/// Puts the skill where the CLIs look, or in the folder of skills `only`, and gives its folders.
/// A file that it replaces is kept beside the new one, as `<name>.old`.
pub fn install(environment: &Environment, only: Option<PathBuf>) -> Result<Vec<PathBuf>> {
    let folders = match only {
        Some(folder) => vec![environment.path(folder)?.join(NAME)],
        None => environment.home().map(|home| FOLDERS.map(|folder| home.join(folder).join(NAME)))?.into(),
    };
    for (path, content) in
        folders.iter().flat_map(|folder| FILES.map(|(file, content)| (folder.join(file), content)))
    {
        if let Some(old) = durable::read(&path)?.filter(|old| old != content.as_bytes()) {
            durable::replace(&path.with_added_extension("old"), &old)?;
        }
        durable::replace(&path, content.as_bytes())?;
    }
    Ok(folders)
}

/// The text of the skill with this name or path, with the folder that its links start from.
pub(crate) fn find(environment: &Environment, typed: &str) -> Result<String> {
    let typed = typed.trim();
    let bases = [environment.cwd.clone()].into_iter().chain(environment.home().ok());
    let folders: Vec<_> = bases.flat_map(|base| FOLDERS.map(|folder| base.join(folder))).collect();
    let places = folders.iter().map(|folder| folder.join(typed)).chain(environment.path(typed).ok());
    let mut files =
        places.flat_map(|place| [place.join("SKILL.md"), place.with_added_extension("md"), place]);
    let is_text = |file: &PathBuf| file.is_file() && (typed.contains('/') || file.extension().is_some());
    let Some(file) = files.find(is_text) else {
        if typed == NAME {
            return Ok(FILES.map(|(_, content)| content).join("\n"));
        }
        let known: Vec<_> =
            folders.iter().flat_map(|folder| durable::list(folder).unwrap_or_default()).collect();
        return Err(Error::not_found(format!("there is no skill '{}'", text::one_line(typed, 70)))
            .hint("give its path, or put it in ~/.claude/skills or ~/.agents/skills")
            .suggest(typed, known.iter().map(String::as_str)));
    };
    if fs::metadata(&file).is_ok_and(|file| file.len() > MAX_SKILL_BYTES) {
        return Err(Error::invalid(format!("{} is too large for a prompt", file.display())));
    }
    let bytes = durable::read(&file)?.unwrap_or_default();
    let content = text::decode(&bytes, &file.display().to_string())?.replace("\r\n", "\n");
    Ok(format!("From {}:\n{content}", file.display()))
}
