//! What an agent may do without being asked, and how each CLI is told so.

use std::path::{Path, PathBuf};
use std::process::Command;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Spawn;
use super::adapter::Adapter;
use crate::{Clawteam, Environment, Error, Name, Result, Team, text};

/// The starts of the commands that every agent may run. None of them takes a command to run.
const ALLOWED: &[&str] = &[
    "git add",
    "git commit",
    "git status",
    "git mv",
    "git rm",
    "clawteam next",
    "clawteam task",
    "clawteam inbox send",
    "clawteam inbox broadcast",
    "clawteam inbox ask",
    "clawteam inbox receive",
    "clawteam inbox peek",
    "clawteam inbox log",
    "clawteam plan",
    "clawteam lifecycle idle",
    "clawteam lifecycle request-shutdown",
    "clawteam lifecycle approve-shutdown",
    "clawteam lifecycle reject-shutdown",
    "clawteam team status",
    "clawteam agent list",
    "clawteam board show",
    "clawteam context",
    "clawteam workspace status",
    "clawteam workspace checkpoint",
    "clawteam workspace sync",
    "clawteam cost report",
    "clawteam session save",
];

/// Allowed too, unless with `--output`, which writes to any file. Claude Code sees to that itself.
const READING: [&str; 3] = ["git diff", "git log", "git show"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Permissions {
    /// Whether the user chose the CLI's full bypass.
    pub bypass: bool,
    commands: Vec<String>,
    /// What a sandbox must let it write to, besides its working directory.
    folders: Vec<PathBuf>,
    /// Where a CLI that wants these in a file gets them: not in the worktree.
    file: PathBuf,
}

impl Permissions {
    pub fn choose(
        clawteam: &Clawteam,
        request: &Spawn,
        command: &[String],
        environment: &Environment,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (settings, adapter) = (clawteam.settings(), Adapter::of(command));
        let bypass = command.iter().any(|word| Some(word.as_str()) == adapter.bypass)
            || request.skip_permissions.map_or_else(|| settings.is_on("skip_permissions"), Ok)?;
        if !bypass
            && request.skip_permissions.is_none()
            && adapter.bypass.is_some()
            && settings.has_unchosen_bypass()
        {
            notes.push(
                "\"skip_permissions\": true in config.json is ignored, since the Python ClawTeam writes it unasked. \
                 Settle it with `clawteam config set skip_permissions true` (or false)."
                    .into(),
            );
        }
        let is_root =
            rustix::process::getuid().is_root() && environment.get("IS_SANDBOX").as_deref() != Some("1");
        if bypass && is_root && adapter.names[0] == "claude" {
            return Err(Error::refused("Claude Code refuses to skip permissions as root").hint(
                "run as another user, or pass --no-skip-permissions and name what it needs with --allow",
            ));
        }
        let configured = settings.read("allow", |list| {
            list.split(',').filter(|one| !one.trim().is_empty()).map(command_start).collect()
        })?;
        let mut commands: Vec<String> = configured.unwrap_or_default();
        for typed in &request.allow {
            commands.push(command_start(typed)?);
        }
        commands.splice(..0, ALLOWED.iter().map(ToString::to_string));
        Ok(Self { bypass, commands, ..Self::default() })
    }

    /// The same, for `agent` at work in `cwd`.
    pub fn in_place(mut self, team: &Team, agent: &Name, cwd: &Path) -> Self {
        // Not the whole data dir, nor the whole git folder: each holds hooks, which run unconfined.
        self.folders = ["teams", "tasks", "plans", "costs", "sessions"].map(|area| team.area(area)).into();
        self.folders.extend(team.clawteam().require_p2p().ok().map(|()| team.clawteam().node_dir()));
        self.folders.extend(git_folders(cwd));
        self.file = team.agent_files(agent).dir.join("policy.toml");
        self
    }

    fn with_reading(&self) -> Vec<&str> {
        self.commands.iter().map(String::as_str).chain(READING).collect()
    }

    pub fn tell_claude(&self, command: &mut Command) -> Result<()> {
        if !has_any(command, &["--permission-mode"]) {
            command.args(["--permission-mode", "acceptEdits"]);
        }
        command.arg("--allowedTools").args(self.commands.iter().map(|start| format!("Bash({start} *)")));
        Ok(())
    }

    /// Codex confines commands instead of listing them.
    pub fn tell_codex(&self, command: &mut Command) -> Result<()> {
        if !has_any(command, &["-s", "--sandbox", "--approve-for-me"]) {
            command.args(["--sandbox", "workspace-write"]);
        }
        for folder in &self.folders {
            durable::create_dir(folder)?;
            command.arg("--add-dir").arg(folder);
        }
        Ok(())
    }

    pub fn tell_gemini(&self, command: &mut Command) -> Result<()> {
        let tool = "run_shell_command";
        let rules = json!({ "rule": [
            { "toolName": tool, "commandPrefix": self.with_reading(), "decision": "allow", "priority": 100 },
            { "toolName": tool, "commandRegex": "git .*--output", "decision": "ask_user", "priority": 101 },
        ] });
        let policy = toml::to_string(&rules).map_err(|cause| Error::invalid(cause.to_string()))?;
        durable::replace(&self.file, policy.as_bytes())?;
        if !has_any(command, &["--approval-mode", "-y"]) {
            command.args(["--approval-mode", "auto_edit"]);
        }
        command.arg("--policy").arg(&self.file);
        Ok(())
    }

    /// OpenCode allows everything unless told otherwise. Its last rule that matches wins.
    pub fn tell_opencode(&self, command: &mut Command) -> Result<()> {
        let allowed = self.with_reading().into_iter().map(|start| (format!("{start} *"), json!("allow")));
        let [first, last] = ["*", "git *--output*"].map(|pattern| [(pattern.to_owned(), json!("ask"))]);
        let shell: serde_json::Map<_, _> = first.into_iter().chain(allowed).chain(last).collect();
        command.env("OPENCODE_PERMISSION", json!({ "edit": "allow", "bash": shell }).to_string());
        Ok(())
    }
}

/// Whether the user gave one of `flags`, and so has decided what it decides.
pub(super) fn has_any(command: &Command, flags: &[&str]) -> bool {
    let flag_of = |argument: &str| argument.split('=').next().is_some_and(|flag| flags.contains(&flag));
    command.get_args().any(|argument| flag_of(&argument.to_string_lossy()))
}

/// Refuses what a CLI would read as a pattern, or as a second rule.
fn command_start(typed: &str) -> Result<String> {
    let start = typed.trim().trim_end_matches(['*', ':']).split_whitespace().collect::<Vec<_>>().join(" ");
    if start.is_empty() || start.contains(['*', '?', '(', ')', ',']) {
        return Err(Error::invalid(format!("'{}' is not the start of a command", text::one_line(typed, 70)))
            .hint("write it like 'cargo test', with none of * ? ( ) ,"));
    }
    Ok(start)
}

/// What a commit in the linked worktree `cwd` writes to.
fn git_folders(cwd: &Path) -> Vec<PathBuf> {
    let Ok(link) = std::fs::read_to_string(cwd.join(".git")) else { return Vec::new() };
    let own = cwd.join(link.trim_start_matches("gitdir: ").trim_end_matches('\n'));
    let shared = own
        .ancestors()
        .nth(2)
        .into_iter()
        .flat_map(|common| ["objects", "refs", "logs", "reftable"].map(|part| common.join(part)));
    shared.chain([own.clone()]).filter(|folder| folder.is_dir()).collect()
}
