use clap::Subcommand;
use clawteam::Result;
use clawteam::settings::{SETTINGS, Settings, Source};
use serde_json::json;

use super::App;
use super::output::{fields, table};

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

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        // Not through `app.open()`: a wrong value must not stand in the way of correcting it.
        let settings = Settings::load(app.environment.clone())?;
        match self {
            Self::Show => {
                let resolved = || SETTINGS.iter().map(|setting| (setting.key, settings.resolve(setting)));
                let all: serde_json::Map<_, _> =
                    resolved().map(|(key, found)| (key.into(), json!(found))).collect();
                let rows = resolved().map(|(key, found)| [key.into(), found.value, found.source.to_string()]);
                app.out.show(&all, |_| table(["SETTING", "VALUE", "SOURCE"], rows, ""))
            }
            Self::Get { key } => {
                let setting = Settings::find(&key)?;
                let found = settings.resolve(setting);
                app.out.show(
                    &json!({ "key": setting.key, "value": found.value, "source": found.source }),
                    |_| found.value + "\n",
                )
            }
            Self::Set { key, value } => {
                let setting = Settings::find(&key)?;
                let value = settings.save(setting, &value)?;
                if settings.resolve(setting).source == Source::Environment {
                    app.out.note(&format!("note: {} is set, and overrides this", setting.variable));
                }
                let saved = json!({ "status": "saved", "key": setting.key, "value": value });
                app.out.show(&saved, |_| {
                    format!("{} = {}", setting.key, if value.is_empty() { setting.default } else { &value })
                })
            }
            Self::Health => app.out.show(&app.open()?.health()?, |health| {
                fields([
                    ("Data dir", format!("{} ({})", health.data_dir.display(), health.data_dir_source)),
                    ("Exists", health.exists.to_string()),
                    ("Writable", health.writable.to_string()),
                    ("Synced write", health.latency_ms.map(|time| format!("{time} ms")).unwrap_or_default()),
                    ("Mount point", health.is_mount.to_string()),
                    ("Teams", health.teams_count.to_string()),
                    ("User", health.user.clone()),
                ])
            }),
        }
    }
}
