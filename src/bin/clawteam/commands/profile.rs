//! `clawteam profile`: named ways to start an agent. What is printed has its secrets masked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use clawteam::profile::{Profile, ProfileChange};
use clawteam::{Clawteam, Result, text};
use serde_json::json;

use crate::app::App;
use crate::not_provided::{NotProvided, not_provided};
use crate::render::plain::{fields, table};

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
    Set(Box<SetArgs>),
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

#[derive(Args)]
pub struct SetArgs {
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

pub fn run(app: &App, command: Command) -> Result<()> {
    let clawteam = app.open()?;
    match command {
        Command::List => list(app, &clawteam),
        Command::Show { name } => show(app, &clawteam, &name),
        Command::Set(args) => set(app, &clawteam, *args),
        Command::Remove { name } => remove(app, &clawteam, &name),
        Command::Test { name, prompt, cwd } => test(app, &clawteam, &name, &prompt, cwd.as_deref()),
        Command::Wizard(_) => Err(not_provided("profile wizard", "use `clawteam profile set`")),
        Command::Doctor(_) => {
            Err(not_provided("profile doctor", "use `clawteam doctor` and `clawteam profile test`"))
        }
    }
}

fn list(app: &App, clawteam: &Clawteam) -> Result<()> {
    let mut profiles = BTreeMap::new();
    for (name, profile) in clawteam.profiles()? {
        profiles.insert(name, profile.masked());
    }

    let rows = profiles.iter().map(|(name, profile)| {
        [name.clone(), command_line(profile), profile.model.clone(), profile.description.clone()]
    });
    app.out.show(&profiles, |_| table(["PROFILE", "COMMAND", "MODEL", "DESCRIPTION"], rows, "No profiles."))
}

fn show(app: &App, clawteam: &Clawteam, name: &str) -> Result<()> {
    let profile = clawteam.profile(name)?.masked();
    app.out.show(&profile, describe)
}

fn set(app: &App, clawteam: &Clawteam, args: SetArgs) -> Result<()> {
    let name = args.name;
    let change = ProfileChange {
        description: args.description,
        agent: args.agent,
        command: args.command,
        model: args.model,
        base_url: args.base_url,
        base_url_env: args.base_url_env,
        api_key_env: args.api_key_env,
        api_key_target_env: args.api_key_target_env,
        env: args.env,
        env_map: args.env_map,
        args: args.arg,
    };

    let saved = clawteam.save_profile(&name, change)?;

    for variable in saved.stored_secrets() {
        app.out.note(&format!(
            "note: {variable} is stored in the settings file; \
             --env-map {variable}=YOUR_VARIABLE would keep it out"
        ));
    }
    app.out.show(&json!({ "status": "saved", "profile": name }), |_| format!("Saved profile {name}."))
}

fn remove(app: &App, clawteam: &Clawteam, name: &str) -> Result<()> {
    clawteam.remove_profile(name)?;
    app.out.show(&json!({ "status": "removed", "profile": name }), |_| format!("Removed profile {name}."))
}

fn test(app: &App, clawteam: &Clawteam, name: &str, prompt: &str, cwd: Option<&Path>) -> Result<()> {
    let trial = clawteam.test_profile(name, prompt, cwd)?;
    if trial.failure.is_some() {
        app.out.mark_failed();
    }

    app.out.show(&trial, |trial| {
        let outcome = trial.failure.as_deref().unwrap_or("ok");
        format!("{}: {outcome}\n{}{}", shell_line(&trial.command), trial.stdout, trial.stderr)
    })
}

fn describe(profile: &Profile) -> String {
    let mut facts = vec![
        ("Description", profile.description.clone()),
        ("Command", command_line(profile)),
        ("Arguments", shell_line(&profile.args)),
        ("Model", profile.model.clone()),
        ("Endpoint", profile.base_url.clone()),
        ("Endpoint goes in", profile.base_url_env.clone()),
        ("Key comes from", profile.api_key_env.clone()),
        ("Key goes in", profile.api_key_target_env.clone()),
    ];
    for (variable, value) in &profile.env {
        facts.push(("Sets", format!("{variable}={value}")));
    }
    for (variable, source) in &profile.env_map {
        facts.push(("Sets", format!("{variable}=${source}")));
    }
    fields(facts)
}

fn command_line(profile: &Profile) -> String {
    if profile.command.is_empty() { profile.agent.clone() } else { shell_line(&profile.command) }
}

fn shell_line(words: &[String]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| text::shell_word(word)).collect();
    quoted.join(" ")
}
