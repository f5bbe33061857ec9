use std::time::Duration;

use clap::Args;
use clawteam::task::{WaitEvent, WaitOutcome};
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Watch, text};

use crate::cli::mail_view::MailView;
use crate::cli::{App, task_view};

#[derive(Args)]
#[command(
    after_help = "Exits with 1 unless every task is completed.\n\nExample:\n  clawteam task wait api --timeout 600"
)]
pub struct Wait {
    /// The team
    team: Name,
    /// Whose mail to receive meanwhile [default: yours, or the leader's]
    #[arg(short, long)]
    agent: Option<String>,
    /// Seconds between looks for dead agents, and on a file system that sends no notifications
    #[arg(short, long, default_value = "5.0", value_parser = parse_duration)]
    poll_interval: Duration,
    /// Seconds to wait [default: no limit]
    #[arg(short, long, value_parser = parse_duration)]
    timeout: Option<Duration>,
}

impl Wait {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let (view, mut watch) =
            (MailView::of(&team)?, Watch::new(self.timeout).looking_every(self.poll_interval));
        let result = team.wait_for_tasks(self.agent.as_deref(), &mut watch, |event| {
            app.out.event(&event, |event| plain(event, &view))
        })?;
        app.out.warn(&result.damaged);
        if result.status != WaitOutcome::Completed {
            app.out.mark_failed();
        }
        Ok(())
    }
}

fn plain(event: &WaitEvent, view: &MailView) -> String {
    match event {
        WaitEvent::Progress(counts) => task_view::counts(counts),
        WaitEvent::Message(message) => view.one(message),
        WaitEvent::AgentDead(dead) => {
            let ids: Vec<_> = dead.abandoned_tasks.iter().map(|task| &task.id).collect();
            format!("{} has died; back on the board: {}", dead.agent, text::brief_list(&ids, ", "))
        }
        WaitEvent::Result(result) => match result.status {
            WaitOutcome::Completed => {
                format!("Completed {} in {:.1} s.", text::count(result.counts.total, "task"), result.elapsed)
            }
            WaitOutcome::Timeout => format!("Timed out with {}.", task_view::counts(&result.counts)),
            WaitOutcome::Damaged => {
                format!("Not done: {} cannot be read.", text::count(result.damaged.len(), "task"))
            }
        },
    }
}
