//! How each agent CLI is started.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::permissions::{Permissions, has_any};
use super::prompt::RESTARTED;
use super::screen::{self, Screens};
use crate::session::Session;
use crate::{Environment, Name, Result, Team, text, time};

/// How a CLI is run, with a terminal or without.
#[derive(Clone, Copy)]
struct Mode {
    subcommand: Option<&'static str>,
    /// `{dir}` and `{agent}` are filled in.
    flags: &'static [&'static str],
    /// What comes just before the prompt. With `None`, the prompt is pasted.
    prompt: Option<&'static [&'static str]>,
}

const fn prompt_after(words: &'static [&'static str]) -> Mode {
    Mode { subcommand: None, flags: &[], prompt: Some(words) }
}

/// How the id of an agent's conversation comes to be known.
#[derive(Clone, Copy, PartialEq)]
enum Conversation {
    /// We choose it, with `--session-id`.
    Chosen,
    /// The agent's commands find it in a variable, and `next` keeps it.
    CheckedIn,
    /// The CLI lists it, with its folder.
    Listed,
    Unknown,
}

pub(super) struct Adapter {
    pub names: &'static [&'static str],
    interactive: Mode,
    headless: Mode,
    /// Flags for both.
    always: &'static [&'static str],
    /// With one of these, the user has asked for headless.
    headless_words: &'static [&'static str],
    pub bypass: Option<&'static str>,
    limit: fn(&Permissions, &mut Command) -> Result<()>,
    conversation: Conversation,
    /// What comes before the id of a conversation to continue.
    resume: Option<&'static str>,
    /// Whether its prompt is pasted when it continues, since it drops the argument or acts too early.
    resumes_without_prompt: bool,
    /// Whether it takes a hook that wakes it.
    has_hook: bool,
    pub screens: Option<&'static Screens>,
}

const ANY_OTHER: Adapter = Adapter {
    names: &[""],
    interactive: Mode { subcommand: None, flags: &[], prompt: None },
    headless: prompt_after(&["-p"]),
    always: &[],
    headless_words: &[],
    bypass: None,
    limit: |_, _| Ok(()),
    conversation: Conversation::Unknown,
    resume: None,
    resumes_without_prompt: false,
    has_hook: false,
    screens: None,
};

const fn only_headless(names: &'static [&'static str], mode: Mode, bypass: Option<&'static str>) -> Adapter {
    Adapter { names, interactive: mode, headless: mode, bypass, ..ANY_OTHER }
}

const ADAPTERS: &[Adapter] = &[
    Adapter {
        names: &["claude", "claude-code"],
        interactive: prompt_after(&["--"]),
        headless: Mode { flags: &["-p"], ..prompt_after(&["--"]) },
        headless_words: &["-p", "--print"],
        bypass: Some("--dangerously-skip-permissions"),
        limit: Permissions::tell_claude,
        conversation: Conversation::Chosen,
        resume: Some("--resume"),
        has_hook: true,
        screens: Some(&screen::CLAUDE),
        ..ANY_OTHER
    },
    Adapter {
        names: &["codex", "codex-cli"],
        // Under the shared daemon, every agent would run with the first one's name.
        interactive: Mode { flags: &["--no-daemon"], ..prompt_after(&[]) },
        headless: Mode { subcommand: Some("exec"), flags: &["--skip-git-repo-check"], ..prompt_after(&[]) },
        // A login shell would drop the PATH that finds this program.
        always: &["-c", "allow_login_shell=false"],
        headless_words: &["exec"],
        bypass: Some("--dangerously-bypass-approvals-and-sandbox"),
        limit: Permissions::tell_codex,
        conversation: Conversation::CheckedIn,
        resume: Some("resume"),
        screens: Some(&screen::CODEX),
        ..ANY_OTHER
    },
    Adapter {
        names: &["gemini"],
        // Its trust dialog restarts it, and the prompt would run twice.
        interactive: Mode { flags: &["--skip-trust"], ..prompt_after(&["-i"]) },
        headless: Mode { flags: &["--skip-trust"], ..prompt_after(&["-p"]) },
        headless_words: &["-p", "--prompt"],
        bypass: Some("--yolo"),
        limit: Permissions::tell_gemini,
        conversation: Conversation::Chosen,
        resume: Some("--resume"),
        resumes_without_prompt: true,
        screens: Some(&screen::GEMINI),
        ..ANY_OTHER
    },
    Adapter {
        names: &["opencode"],
        interactive: prompt_after(&["--prompt"]),
        headless: Mode { subcommand: Some("run"), ..prompt_after(&[]) },
        headless_words: &["run"],
        bypass: Some("--auto"),
        limit: Permissions::tell_opencode,
        conversation: Conversation::Listed,
        resume: Some("--session"),
        resumes_without_prompt: true,
        screens: Some(&screen::OPENCODE),
        ..ANY_OTHER
    },
    only_headless(
        &["kimi"],
        Mode { flags: &["-w", "{dir}"], ..prompt_after(&["--print", "-p"]) },
        Some("--yolo"),
    ),
    only_headless(&["qwen", "qwen-code"], prompt_after(&["-p"]), Some("--yolo")),
    only_headless(
        &["nanobot"],
        Mode { subcommand: Some("agent"), flags: &["-w", "{dir}"], prompt: Some(&["-m"]) },
        None,
    ),
    only_headless(
        &["openclaw"],
        Mode {
            subcommand: Some("agent"),
            flags: &["--local", "--session-id", "{agent}"],
            prompt: Some(&["--message"]),
        },
        None,
    ),
    Adapter { names: &["pi"], interactive: prompt_after(&[]), ..ANY_OTHER },
];

impl Adapter {
    pub fn of(command: &[String]) -> &'static Self {
        let name =
            command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default().to_lowercase();
        ADAPTERS.iter().find(|adapter| adapter.names.contains(&&*name)).unwrap_or(&ANY_OTHER)
    }

    pub fn is_known(&self) -> bool {
        self.names != ANY_OTHER.names
    }

    /// The user's arguments and those of `mode`, but for `lead_in`, which goes with the prompt.
    fn arguments<'a>(
        &self,
        mode: Mode,
        command: &'a [String],
        lead_in: &[&str],
        dir: &'a Path,
        agent: &'a str,
    ) -> Vec<&'a OsStr> {
        let given = |word: &str| command.iter().any(|given| given == word);
        let dangles = command[1..].last().is_some_and(|last| lead_in.contains(&&**last));
        let mut arguments: Vec<&OsStr> =
            Vec::from_iter(mode.subcommand.filter(|word| !given(word)).map(OsStr::new));
        arguments.extend(self.always.iter().map(|word| OsStr::new(*word)));
        arguments.extend(command[1..command.len() - usize::from(dangles)].iter().map(OsStr::new));
        if !mode.flags.first().is_some_and(|flag| given(flag)) {
            arguments.extend(mode.flags.iter().map(|flag| match *flag {
                "{dir}" => dir.as_os_str(),
                "{agent}" => agent.as_ref(),
                flag => flag.as_ref(),
            }));
        }
        arguments
    }

    /// The latest conversation of `agent` with this CLI, or the one that it has saved since.
    pub fn conversation(&self, team: &Team, agent: &Name, program: &Path) -> Result<Option<String>> {
        let entry = team
            .entry(agent)?
            .filter(|entry| Self::of(&entry.command).names == self.names)
            .unwrap_or_default();
        let own = match self.conversation {
            Conversation::CheckedIn => durable::read(&team.agent_files(agent).checked_in())?
                .map(|id| String::from_utf8_lossy(&id).into_owned()),
            Conversation::Listed => listed_conversation(team, agent, program),
            Conversation::Chosen | Conversation::Unknown => Some(entry.conversation.clone()),
        };
        let own = own.filter(|id| !id.is_empty());
        let is_newer = |saved: &Session| own.is_none() || time::since(&saved.saved_at) < entry.age();
        let saved = team.session(agent)?.filter(|saved| !saved.session_id.is_empty() && is_newer(saved));
        let id = saved.map(|saved| saved.session_id).or(own);
        Ok(id.filter(|id| self.resume.is_some() && !id.starts_with('-')))
    }
}

/// The programs that have an adapter, the best known first.
pub(crate) fn known_programs() -> Vec<&'static str> {
    ADAPTERS.iter().map(|adapter| adapter.names[0]).collect()
}

/// The arguments that make `command` answer `prompt` in `dir`, with no terminal, and exit.
pub(crate) fn one_answer<'a>(command: &'a [String], dir: &'a Path, prompt: &'a str) -> Vec<&'a OsStr> {
    let adapter = Adapter::of(command);
    let lead_in = adapter.headless.prompt.unwrap_or_default();
    let mut arguments = adapter.arguments(adapter.headless, command, lead_in, dir, "profile-test");
    arguments.extend(lead_in.iter().copied().chain([prompt]).map(OsStr::new));
    arguments
}

/// OpenCode's own `--continue` takes the latest in the repository, which may be a teammate's.
fn listed_conversation(team: &Team, agent: &Name, program: &Path) -> Option<String> {
    let worktree = team.area("workspaces").join(agent).canonicalize().ok()?;
    let mut list = team.clawteam().environment().command(program);
    let listed = list.args(["session", "list", "--format", "json"]).current_dir(&worktree).output().ok()?;
    let sessions: Vec<serde_json::Value> = serde_json::from_slice(&listed.stdout).ok()?;
    let own = sessions.iter().find(|session| session["directory"].as_str() == worktree.to_str())?;
    own["id"].as_str().map(String::from)
}

/// One agent's CLI, and all that it is told.
#[derive(Serialize, Deserialize)]
pub(super) struct Invocation {
    pub agent: Name,
    pub command: Vec<String>,
    pub program: PathBuf,
    pub cwd: PathBuf,
    pub has_terminal: bool,
    pub prompt: Option<String>,
    pub permissions: Permissions,
    /// The conversation to continue.
    pub resumes: Option<String>,
}

/// One start of a CLI.
pub(super) struct Start {
    pub command: Command,
    /// The prompt, if the command does not hold it.
    pub to_paste: Option<String>,
    /// The id of its conversation, if that is known yet.
    pub conversation: String,
}

impl Invocation {
    pub fn adapter(&self) -> &'static Adapter {
        Adapter::of(&self.command)
    }

    pub fn is_interactive(&self) -> bool {
        self.has_terminal && !self.command.iter().any(|word| self.adapter().headless_words.contains(&&**word))
    }

    /// After a crash it gets a new conversation, since the old one may be what it crashed on.
    pub fn start(&self, environment: &Environment, team: &Name, is_restart: bool) -> Result<Start> {
        let adapter = self.adapter();
        let mut mode = if self.is_interactive() { adapter.interactive } else { adapter.headless };
        let mut conversation = self.resumes.clone().filter(|_| !is_restart).unwrap_or_default();
        if adapter.resumes_without_prompt && self.is_interactive() && !conversation.is_empty() {
            mode.prompt = None;
        }
        let mut command = environment.command(&self.program);
        command.current_dir(&self.cwd).env("PWD", &self.cwd);
        let lead_in = mode.prompt.filter(|_| self.prompt.is_some()).unwrap_or_default();
        command.args(adapter.arguments(mode, &self.command, lead_in, &self.cwd, &self.agent));
        if self.permissions.bypass {
            command.args(adapter.bypass.filter(|flag| self.command.iter().all(|given| given != flag)));
        } else {
            (adapter.limit)(&self.permissions, &mut command)?;
        }
        if adapter.has_hook && self.is_interactive() && !has_any(&command, &["--settings"]) {
            command.arg("--settings").arg(waking_hook(environment, team));
        }
        if !conversation.is_empty() {
            command.args(adapter.resume).arg(&conversation);
        } else if adapter.conversation == Conversation::Chosen
            && !has_any(&command, &["--session-id", "--resume", "-r", "--continue", "-c"])
        {
            conversation = uuid::Uuid::new_v4().to_string();
            command.args(["--session-id", &conversation]);
        }
        let prompt = self
            .prompt
            .clone()
            .map(|prompt| if is_restart { format!("{RESTARTED}\n\n{prompt}") } else { prompt });
        if mode.prompt.is_some() {
            command.args(lead_in).args(&prompt);
        }
        Ok(Start { command, to_paste: prompt.filter(|_| mode.prompt.is_none()), conversation })
    }
}

/// Claude Code runs this after each turn, in the background, and starts a turn if it exits with 2.
fn waking_hook(environment: &Environment, team: &Name) -> String {
    let command = format!("{} runtime wait {team}", text::shell_word(&environment.program.to_string_lossy()));
    let hook = json!({ "type": "command", "command": command, "asyncRewake": true, "timeout": 86400 });
    json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } }).to_string()
}
