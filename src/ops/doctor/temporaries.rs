//! Temporary files that a killed writer left behind. They belong to no store, and no store reads them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable;

use super::report::Report;
use crate::base::{Result, text};
use crate::store::{Area, TeamPaths};

/// Worktrees and saved work are left out, since the files there are the user's.
const AREAS: [Area; 6] =
    [Area::Tasks, Area::Costs, Area::Plans, Area::Sessions, Area::Snapshots, Area::Teams];
/// `durable::sweep` spares younger ones, whose writer may still be at work.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

struct Abandoned {
    dir: PathBuf,
    name: String,
}

pub fn check(report: &mut Report, paths: &TeamPaths) {
    let abandoned = report.unless_failed("files", find_all(paths)).unwrap_or_default();
    if abandoned.is_empty() {
        return;
    }
    let fault =
        format!("{} left by writers that were killed", text::count(abandoned.len(), "temporary file"));
    report.repairable("leftovers", fault, || {
        for Abandoned { dir, name } in abandoned {
            durable::sweep(&dir, &[name])?;
        }
        Ok(())
    });
}

fn find_all(paths: &TeamPaths) -> Result<Vec<Abandoned>> {
    let mut abandoned = Vec::new();
    for area in AREAS {
        find_under(&paths.area(area), &mut abandoned)?;
    }
    Ok(abandoned)
}

/// Follows no link.
fn find_under(dir: &Path, abandoned: &mut Vec<Abandoned>) -> Result<()> {
    for name in durable::list(dir)? {
        // A history may be very long, and the name alone shows that this is neither of the two below.
        if name.starts_with("evt-") && name.ends_with(".json") {
            continue;
        }
        let path = dir.join(&name);
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            find_under(&path, abandoned)?;
        } else if name.starts_with(".tmp-") && durable::age(&path)?.is_some_and(|age| age > ABANDONED_AFTER) {
            abandoned.push(Abandoned { dir: dir.to_owned(), name });
        }
    }
    Ok(())
}
