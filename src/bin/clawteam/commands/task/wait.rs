//! `task wait`: prints what happens until the board is done.
//!
//! A script gets each change in the counts as a line. A terminal gets a bar in their place, which
//! stays below the other lines.

use std::time::Duration;

use clap::Args;
use clawteam::task::{Counts, WaitEvent, WaitOutcome};
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Watch, text};

use crate::app::App;
use crate::output::write_raw;
use crate::render::lines::{cut, joined};
use crate::render::mail::MailView;
use crate::render::tasks;
use crate::terminal::Terminal;

const CLEAR_LINE: &str = "\r\x1b[2K";
const WIDEST_BAR: usize = 30;

#[derive(Args)]
#[command(
    after_help = "Exits with 1 unless every task is completed.\n\nExample:\n  clawteam task wait api --timeout 600"
)]
pub struct WaitArgs {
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

pub fn run(app: &App, args: WaitArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let view = MailView::of(&team)?;
    let mut watch = Watch::new(args.timeout).looking_every(args.poll_interval);
    let mut bar = ProgressBar::if_wanted(app);

    let waited = team.wait_for_tasks(args.agent.as_deref(), &mut watch, |event| {
        let print = || app.out.event(&event, |event| describe(event, &view));
        let Some(bar) = &mut bar else { return print() };
        match &event {
            WaitEvent::Progress(counts) => bar.update(*counts),
            WaitEvent::Result(_) => {
                bar.clear()?;
                print()
            }
            WaitEvent::Message(_) | WaitEvent::AgentDead(_) => {
                bar.clear()?;
                print()?;
                bar.draw()
            }
        }
    });

    // An error, too, must start on a clean line.
    if let Some(bar) = &bar {
        bar.clear()?;
    }
    let result = waited?;
    app.out.warn(&result.damaged);
    if result.status != WaitOutcome::Completed {
        app.out.mark_failed();
    }
    Ok(())
}

fn describe(event: &WaitEvent, view: &MailView) -> String {
    match event {
        WaitEvent::Progress(counts) => tasks::counts(counts),
        WaitEvent::Message(message) => view.one(message),
        WaitEvent::AgentDead(dead) => {
            let ids: Vec<_> = dead.abandoned_tasks.iter().map(|task| &task.id).collect();
            format!("{} has died; back on the board: {}", dead.agent, text::brief_list(&ids, ", "))
        }
        WaitEvent::Result(result) => match result.status {
            WaitOutcome::Completed => {
                format!("Completed {} in {:.1} s.", text::count(result.counts.total, "task"), result.elapsed)
            }
            WaitOutcome::Timeout => format!("Timed out with {}.", tasks::counts(&result.counts)),
            WaitOutcome::Damaged => {
                format!("Not done: {} cannot be read.", text::count(result.damaged.len(), "task"))
            }
        },
    }
}

/// The terminal's last line, written over as the counts change.
struct ProgressBar<'a> {
    app: &'a App,
    counts: Option<Counts>,
}

impl<'a> ProgressBar<'a> {
    fn if_wanted(app: &'a App) -> Option<Self> {
        let terminal = Terminal::of(app);
        let is_wanted = !app.out.json && terminal.width.is_some() && !terminal.is_dumb;
        is_wanted.then_some(Self { app, counts: None })
    }

    fn update(&mut self, counts: Counts) -> Result<()> {
        self.counts = Some(counts);
        self.draw()
    }

    fn draw(&self) -> Result<()> {
        let Some(counts) = &self.counts else { return self.clear() };

        // Measured each time, since the window may have been resized.
        let terminal = Terminal::of(self.app);
        // A line that fills the last column would wrap on some terminals.
        let width = terminal.width.unwrap_or_default().saturating_sub(1);

        let bar = tasks::progress_bar(counts, (width / 4).min(WIDEST_BAR));
        let line = cut(joined([bar, tasks::counts(counts).into()], 1), width);
        write_raw(&format!("{CLEAR_LINE}{}", terminal.paint(&line)))
    }

    fn clear(&self) -> Result<()> {
        write_raw(CLEAR_LINE)
    }
}
