//! The `team` commands that save a team's state, bring it back, and delete its old history.
//!
//! Snapshots are listed and restored without opening their team, which may be damaged or gone.

use std::time::Duration;

use clap::{Args, Subcommand};
use clawteam::snapshot::Restored;
use clawteam::text::count;
use clawteam::{Name, Result, time};
use serde_json::json;

use crate::app::App;
use crate::input;
use crate::render::clock::Clock;
use crate::render::plain::table;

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
        snapshot: SnapshotArgs,
        /// Only say what it holds
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(short, long)]
        force: bool,
    },
    /// Delete a snapshot
    #[command(after_help = "Example:\n  clawteam team snapshot-delete api 20270102T095405-planned")]
    SnapshotDelete(SnapshotArgs),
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

#[derive(Args)]
pub struct SnapshotArgs {
    /// The team
    team: Name,
    /// The snapshot
    snapshot_id: String,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Snapshot { team, tag } => take(app, &team, &tag.unwrap_or_default()),
        Command::Snapshots { team } => list(app, &team),
        Command::Restore { snapshot, dry_run, force } => restore(app, snapshot, dry_run, force),
        Command::SnapshotDelete(snapshot) => delete(app, snapshot),
        Command::Prune { team, older_than } => prune(app, &team, older_than),
    }
}

fn take(app: &App, team: &Name, tag: &str) -> Result<()> {
    let snapshot = app.team(team)?.snapshot(tag)?;
    app.out.show(&snapshot, |snapshot| format!("Saved snapshot {}.", snapshot.id))
}

fn list(app: &App, team: &Name) -> Result<()> {
    let clawteam = app.open()?;
    let (snapshots, damaged) = clawteam.snapshots(team)?;
    let clock = Clock::of(&clawteam)?;

    app.out.warn(&damaged);
    let rows = snapshots.iter().map(|snapshot| {
        [
            snapshot.id.clone(),
            clock.full(&snapshot.created_at),
            snapshot.member_count.to_string(),
            snapshot.task_count.to_string(),
            snapshot.event_count.to_string(),
        ]
    });
    app.out
        .show(&snapshots, |_| table(["ID", "TAKEN", "MEMBERS", "TASKS", "MESSAGES"], rows, "No snapshots."))
}

fn restore(app: &App, snapshot: SnapshotArgs, dry_run: bool, force: bool) -> Result<()> {
    let SnapshotArgs { team, snapshot_id } = snapshot;
    if !force && !dry_run {
        input::confirm(app, &format!("Put team {team} back as it was at {snapshot_id}?"))?;
    }

    let restored = app.open()?.restore(&team, &snapshot_id, dry_run)?;
    app.out.show(&restored, describe_restored)
}

fn describe_restored(restored: &Restored) -> String {
    let verb = if restored.dry_run { "Would restore" } else { "Restored" };
    let contents = [
        count(restored.tasks, "task"),
        count(restored.inboxes, "unread message"),
        count(restored.sessions, "session"),
        count(restored.costs, "cost report"),
    ];

    let mut text = format!("{verb} {}: {}.", restored.snapshot_id, contents.join(", "));
    if let Some(backup) = &restored.backup_id {
        text += &format!("\nThe state before is snapshot {backup}.");
    }
    text
}

fn delete(app: &App, snapshot: SnapshotArgs) -> Result<()> {
    let id = &snapshot.snapshot_id;
    app.open()?.delete_snapshot(&snapshot.team, id)?;
    app.out.show(&json!({ "status": "deleted", "id": id }), |_| format!("Deleted snapshot {id}."))
}

fn prune(app: &App, team: &Name, older_than: Duration) -> Result<()> {
    let removed = app.team(team)?.prune(older_than)?;

    let json = json!({ "status": "pruned", "team": team, "removed": removed });
    app.out.show(&json, |_| format!("Deleted {} from the history.", count(removed, "message")))
}
