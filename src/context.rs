use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clawteam_transport::durable;
use clawteam_transport::p2p::NodeHandle;
use serde::Serialize;

use crate::settings::{Bind, Settings, Source, TransportKind};
use crate::{Environment, Error, Identity, Name, Result};

const NODE_DIR: &str = "node";
pub(crate) use crate::base::settings::HOW_TO_SELECT_P2P;

/// One caller's view of one data dir. Cheap to clone, and safe to share between threads.
#[derive(Clone)]
pub struct Clawteam {
    settings: Arc<Settings>,
    data_dir: PathBuf,
    transport: TransportKind,
    identity: Identity,
    node: NodeHandle,
}

/// Whether the data dir can be used.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Health {
    pub data_dir: PathBuf,
    pub data_dir_source: Source,
    pub exists: bool,
    pub writable: bool,
    /// The time of one synced write.
    pub latency_ms: Option<f64>,
    pub is_mount: bool,
    pub teams_count: usize,
    pub user: String,
    pub user_source: Source,
}

impl Clawteam {
    /// Reads the settings and the caller's identity. Creates nothing.
    pub fn open(environment: Environment) -> Result<Self> {
        let settings = Arc::new(Settings::load(environment)?);
        let environment = settings.environment();
        let data_dir = match settings.read("data_dir", |typed| environment.path(typed))? {
            Some(dir) => dir,
            None => environment.path("~/.clawteam")?,
        };
        let transport = settings.parsed("transport")?.unwrap_or(TransportKind::File);
        let mut node = NodeHandle::new(data_dir.join(NODE_DIR));
        if transport == TransportKind::P2p {
            settings.parsed::<Bind>("p2p_bind")?;
            let (settings, data_dir) = (settings.clone(), data_dir.clone());
            node = node.launched_by(move || {
                let mut command = settings.environment().command(&settings.environment().program);
                command
                    .args(["node", "run", "--on-demand"])
                    .current_dir("/")
                    .env("CLAWTEAM_DATA_DIR", &data_dir);
                command
            });
        }
        Ok(Self { data_dir, transport, identity: Identity::read(environment, &settings)?, node, settings })
    }

    /// The same, with `agent` as the caller.
    #[must_use]
    pub fn acting_as(&self, agent: Name) -> Self {
        self.with_identity(Identity { name: Some(agent), ..self.identity.clone() })
    }

    pub(crate) fn with_identity(&self, identity: Identity) -> Self {
        Self { identity, ..self.clone() }
    }

    /// The caller.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The environment that this was opened in.
    pub fn environment(&self) -> &Environment {
        self.settings.environment()
    }

    /// Where all state is kept.
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// The selected transport.
    pub fn transport(&self) -> TransportKind {
        self.transport
    }

    /// The folder of this host's key and node.
    pub fn node_dir(&self) -> PathBuf {
        self.data_dir.join(NODE_DIR)
    }

    /// This host's node. The handle starts one on demand only if p2p is selected.
    pub fn node(&self) -> &NodeHandle {
        &self.node
    }

    /// Fails, saying how to select it, unless p2p is selected.
    pub fn require_p2p(&self) -> Result<()> {
        if self.transport != TransportKind::P2p {
            return Err(
                Error::refused("this needs the p2p transport, which is not selected").hint(HOW_TO_SELECT_P2P)
            );
        }
        Ok(())
    }

    /// Creates the data dir, and closes `~/.clawteam` to other users if another tool made it. A
    /// folder that the user chose keeps its mode; all that we put in it is private anyway.
    pub(crate) fn prepare_data_dir(&self) -> Result<()> {
        durable::create_dir(&self.data_dir)?;
        if self.environment().path("~/.clawteam").is_ok_and(|default| default == self.data_dir) {
            fs::set_permissions(&self.data_dir, Permissions::from_mode(0o700))
                .map_err(|cause| Error::io(format!("protect {}", self.data_dir.display()), cause))?;
        }
        Ok(())
    }

    /// Looks at the data dir, and times one write there if it exists.
    pub fn health(&self) -> Result<Health> {
        let device = |dir: &Path| dir.metadata().ok().filter(|dir| dir.is_dir()).map(|dir| dir.dev());
        let (own, above) = (device(&self.data_dir), device(&self.data_dir.join("..")));
        let (probe, start) = (self.data_dir.join(format!(".health-{}", std::process::id())), Instant::now());
        let latency = (own.is_some() && durable::replace(&probe, b"probe").is_ok()).then(|| start.elapsed());
        latency.map(|_| durable::unlink(&probe)).transpose()?;
        let [data_dir, user] =
            ["data_dir", "user"].map(|key| Settings::find(key).map(|key| self.settings.resolve(key)));
        let user = user?;
        Ok(Health {
            data_dir: self.data_dir.clone(),
            data_dir_source: data_dir?.source,
            exists: own.is_some(),
            writable: latency.is_some(),
            latency_ms: latency.map(|time| time.as_micros() as f64 / 1000.0),
            is_mount: own != above,
            teams_count: self.team_names()?.len(),
            user: user.value,
            user_source: user.source,
        })
    }
}
