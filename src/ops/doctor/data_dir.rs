//! What all of a host's teams depend on: the settings, the data dir's disk, and the host's key.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::report::Report;
use crate::base::settings::Settings;
use crate::base::{Error, Result};
use crate::ops::health::{self, Health};
use crate::ops::scope::LocalHost;
use crate::ops::{hooks, profiles};

const CHECK: &str = "data dir";
const SLOW_WRITE_MS: f64 = 200.0;
const LITTLE_SPACE_BYTES: u64 = 100 << 20;

pub fn check(report: &mut Report, local: &LocalHost) {
    report.unless_failed("settings", read_remaining_settings(local.settings()));
    let Some(health) = report.unless_failed(CHECK, health::check(local)) else {
        return;
    };
    check_disk(report, &health);
    check_key(report, &local.node_dir().join("key"));
}

/// Reads the parts of the settings that only some commands do.
fn read_remaining_settings(settings: &Settings) -> Result<()> {
    hooks::list(settings)?;
    profiles::list(settings)?;
    settings.time_zone()?;
    Ok(())
}

fn check_disk(report: &mut Report, health: &Health) {
    let dir = health.data_dir.display();
    if !health.exists {
        if health.data_dir.exists() {
            report.problem(CHECK, format!("{dir} is not a folder"), "move it away, or set CLAWTEAM_DATA_DIR");
        } else {
            report.ok(CHECK, format!("{dir} will be made with the first team"));
        }
        return;
    }

    // Space comes first, since a full disk is also one that cannot be written.
    if let Some(free) = free_bytes(&health.data_dir)
        && free < LITTLE_SPACE_BYTES
    {
        report.problem(CHECK, format!("{dir} has only {} MiB free", free >> 20), "free some space");
        return;
    }
    match health.latency_ms {
        None => report.problem(CHECK, format!("{dir} cannot be written"), "check its owner and permissions"),
        Some(time) if time > SLOW_WRITE_MS => {
            let slow = format!("a synced write in {dir} took {time:.0} ms, and each message needs one");
            report.warning(CHECK, slow, "if that persists, put the data dir on a local disk");
        }
        Some(time) => report.ok(CHECK, format!("{dir}; a synced write takes {time:.1} ms")),
    }
}

fn free_bytes(dir: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(dir).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn check_key(report: &mut Report, key: &Path) {
    let is_open_to_others = key.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    if is_open_to_others {
        report.repairable("host key", format!("{} is open to other users", key.display()), || {
            fs::set_permissions(key, Permissions::from_mode(0o600))
                .map_err(|cause| Error::io(format!("protect {}", key.display()), cause))
        });
    }
}
