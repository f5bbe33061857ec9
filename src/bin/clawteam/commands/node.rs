use std::os::unix::process::CommandExt;

use clap::Subcommand;
use clawteam::transport::p2p::{Exit, NodeStatus};
use clawteam::{BoundedLog, Clawteam, Error, Result};
use serde_json::json;

use super::output::fields;
use super::{App, logging};

const LOG_BYTES: u64 = 1 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start the node in the background; it leaves when no team needs it
    #[command(after_help = "Example:\n  clawteam --transport p2p node start")]
    Start,
    /// Run the node in the foreground until it is stopped, as under systemd
    #[command(after_help = "Example:\n  clawteam node run")]
    Run {
        #[arg(long, hide = true)]
        on_demand: bool,
    },
    /// Stop the node; queued mail stays queued
    #[command(after_help = "Example:\n  clawteam node stop")]
    Stop,
    /// Say whether the node runs, and where it listens
    #[command(after_help = "Example:\n  clawteam node status")]
    Status,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        match self {
            Self::Start => {
                clawteam.require_p2p()?;
                show(app, &clawteam, Some(clawteam.node().start()?))
            }
            Self::Status => show(app, &clawteam, clawteam.node().status()?),
            Self::Stop => {
                let stopped = clawteam.node().stop()?;
                let said = if stopped { "The node has stopped." } else { "The node was not running." };
                app.out.show(&json!({ "running": false, "stopped": stopped }), |_| said.into())
            }
            Self::Run { on_demand } => serve(app, &clawteam, on_demand),
        }
    }
}

fn log_path(clawteam: &Clawteam) -> std::path::PathBuf {
    clawteam.node_dir().join("node.log")
}

fn serve(app: &App, clawteam: &Clawteam, on_demand: bool) -> Result<()> {
    logging::to_file_and_stderr(&app.environment, BoundedLog::open(&log_path(clawteam), LOG_BYTES)?);
    match clawteam.run_node(on_demand).inspect_err(|error| tracing::error!("{error}"))? {
        Exit::AlreadyRunning if !on_demand => {
            Err(Error::refused("a node already serves this data dir").hint("`clawteam node stop` ends it"))
        }
        Exit::Superseded => {
            tracing::info!("the program has been replaced; restarting");
            let failure =
                std::process::Command::new(&app.environment.program).args(std::env::args_os().skip(1)).exec();
            Err(Error::io("restart the node", failure))
        }
        Exit::AlreadyRunning | Exit::Stopped | Exit::Idle => {
            app.out.show(&json!({ "running": false }), |_| String::new())
        }
    }
}

fn show(app: &App, clawteam: &Clawteam, status: Option<NodeStatus>) -> Result<()> {
    let Some(node) = status else {
        return app.out.show(&json!({ "running": false, "pid": null, "port": null }), |_| {
            "The node is not running.".into()
        });
    };
    let mut shown = json!(node);
    (shown["running"], shown["log"]) = (true.into(), log_path(clawteam).to_string_lossy().into());
    app.out.show(&shown, |_| {
        let addresses: Vec<_> = node.addresses.iter().map(ToString::to_string).collect();
        let online = node.peers.iter().filter(|peer| peer.online).count();
        fields([
            ("Running", format!("process {}, port {}", node.pid, node.port)),
            ("Host id", node.id.to_string()),
            ("Addresses", addresses.join(", ")),
            ("mDNS", if node.discovery { "on" } else { "off" }.into()),
            ("Links", format!("{online} of {} online", node.peers.len())),
            ("Log", log_path(clawteam).display().to_string()),
        ])
    })
}
