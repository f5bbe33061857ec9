//! `clawteam config`: shows and changes the settings.

use clap::Subcommand;
use clawteam::Result;
use clawteam::settings::{SETTINGS, Settings, Source};
use serde_json::{Map, json};

use crate::app::App;
use crate::render::plain::{fields, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List every setting, with its value and where that comes from
    #[command(after_help = "Example:\n  clawteam config show")]
    Show,
    /// Print one setting
    #[command(after_help = "Example:\n  clawteam config get transport")]
    Get {
        /// The setting
        key: String,
    },
    /// Save a setting in ~/.clawteam/config.json
    #[command(after_help = "Example:\n  clawteam config set transport p2p")]
    Set {
        /// The setting
        key: String,
        /// Its value; empty for the default
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Check that the data dir can be written, and how fast
    #[command(after_help = "Example:\n  clawteam config health")]
    Health,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    // Not through `app.open()`: a wrong value must not stand in the way of correcting it.
    let settings = Settings::load(app.environment.clone())?;
    match command {
        Command::Show => show(app, &settings),
        Command::Get { key } => get(app, &settings, &key),
        Command::Set { key, value } => set(app, &settings, &key, &value),
        Command::Health => health(app),
    }
}

fn show(app: &App, settings: &Settings) -> Result<()> {
    let mut json = Map::new();
    let mut rows = Vec::new();
    for setting in SETTINGS {
        let resolved = settings.resolve(setting);
        json.insert(setting.key.into(), json!(resolved));
        rows.push([setting.key.into(), resolved.value, resolved.source.to_string()]);
    }
    app.out.show(&json, |_| table(["SETTING", "VALUE", "SOURCE"], rows, ""))
}

fn get(app: &App, settings: &Settings, key: &str) -> Result<()> {
    let setting = Settings::find(key)?;
    let resolved = settings.resolve(setting);

    let json = json!({ "key": setting.key, "value": resolved.value, "source": resolved.source });
    // An empty value is still a line.
    app.out.show(&json, |_| format!("{}\n", resolved.value))
}

fn set(app: &App, settings: &Settings, key: &str, value: &str) -> Result<()> {
    let setting = Settings::find(key)?;
    let saved = settings.save(setting, value)?;

    if settings.resolve(setting).source == Source::Environment {
        app.out.note(&format!("note: {} is set, and overrides this", setting.variable));
    }
    let json = json!({ "status": "saved", "key": setting.key, "value": saved });
    let in_effect = if saved.is_empty() { setting.default } else { &saved };
    app.out.show(&json, |_| format!("{} = {in_effect}", setting.key))
}

fn health(app: &App) -> Result<()> {
    let health = app.open()?.health()?;
    app.out.show(&health, |health| {
        fields([
            ("Data dir", format!("{} ({})", health.data_dir.display(), health.data_dir_source)),
            ("Exists", health.exists.to_string()),
            ("Writable", health.writable.to_string()),
            ("Synced write", health.latency_ms.map(|time| format!("{time} ms")).unwrap_or_default()),
            ("Mount point", health.is_mount.to_string()),
            ("Teams", health.teams_count.to_string()),
            ("User", health.user.clone()),
        ])
    })
}
