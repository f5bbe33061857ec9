use std::time::Duration;

use clap::Subcommand;
use clawteam::snapshot::Restored;
use clawteam::text::count;
use clawteam::{Name, Result, time};
use serde_json::json;

use crate::commands::output::{Clock, table};
use crate::commands::{App, input};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Save a team's members, tasks, mail, sessions and costs in one file
    #[command(after_help = "Example:\n  clawteam team snapshot api -t planned")]
    Snapshot {
        /// The team
        team: Name,
        /// A label, which becomes part of the id
        #[arg(short, long)]
        tag: Option<String>,
    },
    /// List a team's snapshots, newest first
    #[command(after_help = "Example:\n  clawteam team snapshots api")]
    Snapshots {
        /// The team
        team: Name,
    },
    /// Go back to a snapshot, after taking one of the present
    #[command(after_help = "Example:\n  clawteam team restore api 20270102T095405-planned")]
    Restore {
        #[command(flatten)]
        which: Which,
        /// Only say what it holds
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(short, long)]
        force: bool,
    },
    /// Delete a snapshot
    #[command(after_help = "Example:\n  clawteam team snapshot-delete api 20270102T095405-planned")]
    SnapshotDelete(Which),
    /// Delete old history on this host; unread mail stays
    #[command(after_help = "Example:\n  clawteam team prune api --older-than 30d")]
    Prune {
        /// The team
        team: Name,
        /// Such as 12h or 30d
        #[arg(long, value_name = "AGE", value_parser = time::parse_duration)]
        older_than: Duration,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The team
    team: Name,
    /// The snapshot
    snapshot_id: String,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Snapshot { team, tag } => {
                let snapshot = app.team(&team)?.snapshot(&tag.unwrap_or_default())?;
                app.out.show(&snapshot, |snapshot| format!("Saved snapshot {}.", snapshot.id))
            }
            Self::Snapshots { team } => {
                let clawteam = app.open()?;
                let ((snapshots, damaged), clock) = (clawteam.snapshots(&team)?, Clock::of(&clawteam)?);
                app.out.warn(&damaged);
                app.out.show(&snapshots, |snapshots| {
                    let rows = snapshots.iter().map(|one| {
                        let [members, tasks, messages] = [one.member_count, one.task_count, one.event_count]
                            .map(|number| number.to_string());
                        [one.id.clone(), clock.show(&one.created_at), members, tasks, messages]
                    });
                    table(["ID", "TAKEN", "MEMBERS", "TASKS", "MESSAGES"], rows, "No snapshots.")
                })
            }
            Self::Restore { which: Which { team, snapshot_id }, dry_run, force } => {
                input::confirm(
                    app,
                    force || dry_run,
                    &format!("Put team {team} back as it was at {snapshot_id}?"),
                )?;
                app.out.show(&app.open()?.restore(&team, &snapshot_id, dry_run)?, restored)
            }
            Self::SnapshotDelete(Which { team, snapshot_id }) => {
                app.open()?.delete_snapshot(&team, &snapshot_id)?;
                app.out.show(&json!({ "status": "deleted", "id": snapshot_id }), |_| {
                    format!("Deleted snapshot {snapshot_id}.")
                })
            }
            Self::Prune { team, older_than } => {
                let removed = app.team(&team)?.prune(older_than)?;
                app.out.show(&json!({ "status": "pruned", "team": team, "removed": removed }), |_| {
                    format!("Deleted {} from the history.", count(removed, "message"))
                })
            }
        }
    }
}

fn restored(
    Restored { snapshot_id, dry_run, tasks, sessions, costs, inboxes, backup_id, .. }: &Restored,
) -> String {
    let parts = [(tasks, "task"), (inboxes, "unread message"), (sessions, "session"), (costs, "cost report")];
    let parts = parts.map(|(number, noun)| count(*number, noun)).join(", ");
    let backup =
        backup_id.as_ref().map(|id| format!("\nThe state before is snapshot {id}.")).unwrap_or_default();
    format!("{} {snapshot_id}: {parts}.{backup}", if *dry_run { "Would restore" } else { "Restored" })
}
