use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Subcommand;
use clawteam::profile::{Profile, ProfileChange};
use clawteam::{Result, text};
use serde_json::json;

use super::{NotProvided, not_provided};
use crate::commands::App;
use crate::commands::output::{fields, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the profiles
    #[command(after_help = "Example:\n  clawteam profile list")]
    List,
    /// Show a profile, without its secrets
    #[command(after_help = "Example:\n  clawteam profile show fast")]
    Show {
        /// The profile
        name: String,
    },
    /// Create a profile, or change some of it
    #[command(
        after_help = "Example:\n  clawteam profile set fast --agent claude --model haiku --api-key-env MY_KEY"
    )]
    Set(Box<Set>),
    /// Delete a profile
    #[command(after_help = "Example:\n  clawteam profile remove fast")]
    Remove {
        /// The profile
        name: String,
    },
    /// Run a profile's agent once, to see that it answers
    #[command(after_help = "Example:\n  clawteam profile test fast")]
    Test {
        /// The profile
        name: String,
        /// What to ask
        #[arg(long, default_value = "Answer with the one word CLAWTEAM_PROFILE_OK")]
        prompt: String,
        /// Where to run it [default: here]
        #[arg(long, value_name = "PATH")]
        cwd: Option<PathBuf>,
    },
    #[command(hide = true)]
    Wizard(NotProvided),
    #[command(hide = true)]
    Doctor(NotProvided),
}

#[derive(clap::Args)]
pub struct Set {
    /// The profile
    name: String,
    /// The program, such as claude or codex
    #[arg(long)]
    agent: Option<String>,
    /// What it is for
    #[arg(long)]
    description: Option<String>,
    /// A whole command line, in place of --agent
    #[arg(long)]
    command: Option<String>,
    /// The model
    #[arg(long)]
    model: Option<String>,
    /// The endpoint
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable in which the agent looks for the endpoint
    #[arg(long, value_name = "VARIABLE")]
    base_url_env: Option<String>,
    /// The variable of yours that holds the key
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// The variable in which the agent looks for the key
    #[arg(long, value_name = "VARIABLE")]
    api_key_target_env: Option<String>,
    /// A variable to set; may repeat
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A variable to set from one of yours; may repeat
    #[arg(long, value_name = "NAME=SOURCE")]
    env_map: Vec<String>,
    /// An argument to add; may repeat
    #[arg(long, allow_hyphen_values = true)]
    arg: Vec<String>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        let settings = clawteam.settings();
        match self {
            Self::List => {
                let profiles: BTreeMap<_, _> =
                    settings.profiles()?.into_iter().map(|(name, one)| (name, one.masked())).collect();
                app.out.show(&profiles, |profiles| {
                    let rows = profiles.iter().map(|(name, one)| {
                        [name.clone(), command_line(one), one.model.clone(), one.description.clone()]
                    });
                    table(["PROFILE", "COMMAND", "MODEL", "DESCRIPTION"], rows, "No profiles.")
                })
            }
            Self::Show { name } => app.out.show(&settings.profile(&name)?.masked(), described),
            Self::Set(set) => {
                let name = set.name.clone();
                for variable in settings.save_profile(&name, set.into_change())?.stored_secrets() {
                    app.out.note(&format!("note: {variable} is stored in the settings file; --env-map {variable}=YOUR_VARIABLE would keep it out"));
                }
                app.out.show(&json!({ "status": "saved", "profile": name }), |_| {
                    format!("Saved profile {name}.")
                })
            }
            Self::Remove { name } => {
                settings.remove_profile(&name)?;
                app.out.show(&json!({ "status": "removed", "profile": name }), |_| {
                    format!("Removed profile {name}.")
                })
            }
            Self::Test { name, prompt, cwd } => {
                let trial = clawteam.test_profile(&name, &prompt, cwd.as_deref())?;
                if trial.failure.is_some() {
                    app.out.mark_failed();
                }
                app.out.show(&trial, |trial| {
                    let outcome = trial.failure.as_deref().unwrap_or("ok");
                    format!("{}: {outcome}\n{}{}", words(&trial.command), trial.stdout, trial.stderr)
                })
            }
            Self::Wizard(_) => Err(not_provided("profile wizard", "use `clawteam profile set`")),
            Self::Doctor(_) => {
                Err(not_provided("profile doctor", "use `clawteam doctor` and `clawteam profile test`"))
            }
        }
    }
}

impl Set {
    fn into_change(self) -> ProfileChange {
        ProfileChange {
            description: self.description,
            agent: self.agent,
            command: self.command,
            model: self.model,
            base_url: self.base_url,
            base_url_env: self.base_url_env,
            api_key_env: self.api_key_env,
            api_key_target_env: self.api_key_target_env,
            env: self.env,
            env_map: self.env_map,
            args: self.arg,
        }
    }
}

fn words(words: &[String]) -> String {
    words.iter().map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" ")
}

fn command_line(profile: &Profile) -> String {
    if profile.command.is_empty() { profile.agent.clone() } else { words(&profile.command) }
}

fn described(profile: &Profile) -> String {
    let set = profile.env.iter().map(|(name, value)| ("Sets", format!("{name}={value}")));
    let mapped = profile.env_map.iter().map(|(name, source)| ("Sets", format!("{name}=${source}")));
    let about = [
        ("Description", profile.description.clone()),
        ("Command", command_line(profile)),
        ("Arguments", words(&profile.args)),
        ("Model", profile.model.clone()),
        ("Endpoint", profile.base_url.clone()),
        ("Endpoint goes in", profile.base_url_env.clone()),
        ("Key comes from", profile.api_key_env.clone()),
        ("Key goes in", profile.api_key_target_env.clone()),
    ];
    fields(about.into_iter().chain(set).chain(mapped))
}
