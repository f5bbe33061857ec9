use std::time::Duration;

use clap::Args;
use clawteam::task::{Counts, WaitEvent, WaitOutcome};
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Watch, text};

use crate::commands::mail_view::MailView;
use crate::commands::views::terminal::{self, Page};
use crate::commands::{App, task_view};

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
        let mut bar = ProgressBar::of(app);
        let result = team.wait_for_tasks(self.agent.as_deref(), &mut watch, |event| {
            let print = || app.out.event(&event, |event| plain(event, &view));
            match (&mut bar, &event) {
                (None, _) => print(),
                (Some(bar), WaitEvent::Progress(counts)) => bar.show(Some(*counts)),
                (Some(bar), WaitEvent::Result(_)) => bar.show(None).and_then(|()| print()),
                (Some(bar), _) => bar.above(print),
            }
        });
        bar.iter_mut().try_for_each(|bar| bar.show(None))?;
        let result = result?;
        app.out.warn(&result.damaged);
        if result.status != WaitOutcome::Completed {
            app.out.mark_failed();
        }
        Ok(())
    }
}

/// The terminal's last line, written over as the counts change.
struct ProgressBar<'a> {
    app: &'a App,
    counts: Option<Counts>,
}

impl<'a> ProgressBar<'a> {
    fn of(app: &'a App) -> Option<Self> {
        let is_wanted = !app.out.json && Page::of(app).width.is_some() && !terminal::is_dumb(app);
        is_wanted.then_some(Self { app, counts: None })
    }

    /// `None` clears the line.
    fn show(&mut self, counts: Option<Counts>) -> Result<()> {
        self.counts = counts;
        let page = Page::of(self.app);
        // A line that fills the last column would wrap on some terminals.
        let width = page.width.unwrap_or_default().saturating_sub(1);
        let line = counts.map(|counts| {
            let parts = [terminal::bar(&counts, (width / 4).min(30)), task_view::counts(&counts).into()];
            page.paint(&terminal::cut(terminal::joined(parts, 1), width))
        });
        terminal::write(&format!("\r\x1b[2K{}", line.unwrap_or_default()))
    }

    fn above(&mut self, print: impl FnOnce() -> Result<()>) -> Result<()> {
        let counts = self.counts;
        self.show(None).and_then(|()| print()).and_then(|()| self.show(counts))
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
