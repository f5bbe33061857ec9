//! The data dir, and each team's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable;

use super::{Report, Verdict};
use crate::agent::Liveness;
use crate::cost::ShowCosts;
use crate::task::{ListTasks, ReviewTasks};
use crate::team::Roster;
use crate::{Clawteam, Error, Operation, Result, Team, text};

const SLOW_WRITE_MS: f64 = 200.0;
const LITTLE_SPACE: u64 = 100 << 20;
const DAMAGE_SHOWN: usize = 20;
/// `durable::sweep` spares younger ones, whose writer may still be at work.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

pub(super) fn check_data_dir(report: &mut Report, clawteam: &Clawteam) {
    const CHECK: &str = "data dir";
    let settings = clawteam.settings();
    report.unless_failed("settings", settings.hooks().and(settings.profiles()).and(settings.time_zone()));
    let Some(health) = report.unless_failed(CHECK, clawteam.health()) else { return };
    let (dir, shown) = (&health.data_dir, health.data_dir.display());
    let free = rustix::fs::statvfs(dir).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    match (health.latency_ms, free) {
        _ if !health.exists && dir.exists() => {
            report.problem(
                CHECK,
                format!("{shown} is not a folder"),
                "move it away, or set CLAWTEAM_DATA_DIR",
            );
        }
        _ if !health.exists => report.ok(CHECK, format!("{shown} will be made with the first team")),
        (_, Ok(free)) if free < LITTLE_SPACE => {
            report.problem(CHECK, format!("{shown} has only {} MiB free", free >> 20), "free some space");
        }
        (None, _) => {
            report.problem(CHECK, format!("{shown} cannot be written"), "check its owner and permissions")
        }
        (Some(time), _) if time > SLOW_WRITE_MS => {
            let slow = format!("a synced write in {shown} took {time:.0} ms, and each message needs one");
            report.warning(CHECK, slow, "if that persists, put the data dir on a local disk");
        }
        (Some(time), _) => report.ok(CHECK, format!("{shown}; a synced write takes {time:.1} ms")),
    }
    let key = clawteam.node_dir().join("key");
    if key.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0) {
        report.repairable("host key", format!("{} is open to other users", key.display()), || {
            let closed = fs::set_permissions(&key, Permissions::from_mode(0o600));
            closed.map_err(|cause| Error::io(format!("protect {}", key.display()), cause))
        });
    }
}

pub(super) fn check_team(report: &mut Report, team: &Team, roster: &Roster) {
    let (mut damaged, mut read) = (Vec::new(), Vec::new());
    let mut note = |found: Result<Vec<Error>>| damaged.extend(found.unwrap_or_else(|error| vec![error]));
    note(ListTasks::default().apply(team).and_then(|list| {
        read.push(text::count(list.tasks.len(), "task"));
        check_holders(report, team, list.tasks.iter().map(|task| task.holder_name())).map(|()| list.damaged)
    }));
    note(team.history().map(|history| {
        let (whole, broken): (Vec<_>, Vec<_>) = history.map(|entry| entry.map(drop)).partition(Result::is_ok);
        read.push(text::count(whole.len(), "message"));
        broken.into_iter().filter_map(Result::err).collect()
    }));
    for member in roster.config.members.iter().filter(|member| roster.remote_host(&member.name).is_none()) {
        note(team.inbox(Some(&member.inbox())).and_then(|inbox| Ok(inbox.peek(usize::MAX)?.damaged)));
    }
    note(ShowCosts::default().apply(team).map(|costs| costs.damaged));
    note(team.registry().and(team.sessions()).map(|_| Vec::new()));
    note(team.clawteam().snapshots(team.name()).map(|(_, damaged)| damaged));
    damaged.dedup_by(|one, other| one.message == other.message);
    if damaged.is_empty() {
        report.ok("files", format!("{} can be read", read.join(" and ")));
    }
    let more = damaged.len().saturating_sub(DAMAGE_SHOWN);
    for error in damaged.into_iter().take(DAMAGE_SHOWN) {
        report.add("files", Verdict::Problem, error.message, error.hint);
    }
    if more > 0 {
        report.problem(
            "files",
            format!("{more} more cannot be read"),
            "mend those above, and run this again",
        );
    }
    let letters = report.unless_failed("dead letters", team.dead_letters(None, &[])).unwrap_or_default();
    if !letters.is_empty() {
        let found = format!("{} could not be read or delivered", text::count(letters.len(), "message"));
        report.warning("dead letters", found, format!("see `clawteam inbox dead-letters {}`", team.name()));
    }
    check_temporaries(report, team);
}

fn check_holders<'a>(report: &mut Report, team: &Team, holders: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut dead = Vec::new();
    for holder in holders.filter(|holder| !holder.is_empty()) {
        dead.extend((team.liveness(holder)? == Liveness::Dead).then_some(holder));
    }
    if !dead.is_empty() {
        let fault = format!(
            "{} held by the dead: {}",
            text::count(dead.len(), "task"),
            text::brief_list(&dead, ", ")
        );
        report.repairable("tasks", fault, || ReviewTasks.apply(team).map(drop));
    }
    Ok(())
}

fn check_temporaries(report: &mut Report, team: &Team) {
    let mut abandoned = Vec::new();
    let areas = ["tasks", "costs", "plans", "sessions", "snapshots"].map(|area| team.area(area));
    let walked =
        areas.iter().map(PathBuf::as_path).chain([team.dir()]).try_for_each(|dir| walk(dir, &mut abandoned));
    if report.unless_failed("files", walked).is_some() && !abandoned.is_empty() {
        let fault =
            format!("{} left by writers that were killed", text::count(abandoned.len(), "temporary file"));
        report.repairable("leftovers", fault, || {
            abandoned.into_iter().try_for_each(|(dir, name)| Ok(durable::sweep(&dir, &[name]).map(drop)?))
        });
    }
}

/// Collects each abandoned temporary file under `dir`, as its folder and name. Follows no link.
fn walk(dir: &Path, abandoned: &mut Vec<(PathBuf, String)>) -> Result<()> {
    for name in
        durable::list(dir)?.into_iter().filter(|name| !name.starts_with("evt-") || !name.ends_with(".json"))
    {
        let path = dir.join(&name);
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            walk(&path, abandoned)?;
        } else if name.starts_with(".tmp-") && durable::age(&path)?.is_some_and(|age| age > ABANDONED_AFTER) {
            abandoned.push((dir.to_owned(), name));
        }
    }
    Ok(())
}
