//! Whether the data dir can be used.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clawteam_transport::durable;
use serde::Serialize;

use super::scope::LocalHost;
use super::teams;
use crate::base::Result;
use crate::base::settings::{Settings, Source};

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

/// Looks at the data dir, and times one write there if it exists.
pub fn check(local: &LocalHost) -> Result<Health> {
    let data_dir = local.data_dir();
    let device = device_of(data_dir);
    let latency = if device.is_some() { time_one_write(data_dir)? } else { None };
    let user = local.settings().resolve(Settings::find("user")?);

    Ok(Health {
        data_dir: data_dir.to_owned(),
        data_dir_source: local.settings().resolve(Settings::find("data_dir")?).source,
        exists: device.is_some(),
        writable: latency.is_some(),
        latency_ms: latency.map(|time| time.as_micros() as f64 / 1000.0),
        is_mount: device != device_of(&data_dir.join("..")),
        teams_count: teams::names(local)?.len(),
        user: user.value,
        user_source: user.source,
    })
}

/// `None` unless `dir` is a folder.
fn device_of(dir: &Path) -> Option<u64> {
    dir.metadata().ok().filter(|found| found.is_dir()).map(|found| found.dev())
}

/// `None` if the write fails.
fn time_one_write(dir: &Path) -> Result<Option<Duration>> {
    let probe = dir.join(format!(".health-{}", std::process::id()));
    let start = Instant::now();
    if durable::replace(&probe, b"probe").is_err() {
        return Ok(None);
    }
    let took = start.elapsed();
    durable::unlink(&probe)?;
    Ok(Some(took))
}
