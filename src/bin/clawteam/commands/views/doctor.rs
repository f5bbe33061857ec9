use clap::Args;
use clawteam::doctor::{self, Finding, Verdict};
use clawteam::{Name, Result, text};
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde_json::json;

use super::terminal::{Page, safe};
use crate::commands::App;

#[derive(Args)]
#[command(after_help = "Exits with 1 if something is broken.\n\nExample:\n  clawteam doctor api --fix")]
pub struct Doctor {
    /// Check only this team [default: all]
    team: Option<Name>,
    /// Repair what is safe to repair
    #[arg(long)]
    fix: bool,
}

impl Doctor {
    pub fn run(self, app: &App) -> Result<()> {
        let findings = doctor::examine(app.environment.clone(), self.team.as_ref(), self.fix)?;
        let is_sound = findings.iter().all(|finding| finding.verdict != Verdict::Problem);
        if !is_sound {
            app.out.mark_failed();
        }
        Page::of(app).show(&json!({ "ok": is_sound, "findings": findings }), |_| lines(&findings))
    }
}

/// Nothing is cut to the terminal's width: a fix must be there whole, to be copied.
fn lines(findings: &[Finding]) -> Vec<Line<'static>> {
    let width = findings.iter().map(|finding| finding.check.len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for group in findings.chunk_by(|one, other| one.team == other.team) {
        lines.push(
            group[0].team.as_ref().map_or("This host".into(), |team| format!("Team {team}")).bold().into(),
        );
        for Finding { check, verdict, detail, fix, .. } in group {
            let mark = format!("  {verdict:8} ");
            let mark = match verdict {
                Verdict::Ok | Verdict::Fixed => mark.green(),
                Verdict::Warning => mark.yellow(),
                Verdict::Problem => mark.red().bold(),
            };
            lines.push(mark + format!("{check:width$}  {}", safe(detail)).into());
            lines.extend(
                fix.as_ref().map(|fix| format!("{:1$}fix: ", "", width + 13).cyan() + safe(fix).into()),
            );
        }
        lines.push(Line::default());
    }
    let number = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    lines.push(match (number(Verdict::Problem), number(Verdict::Warning)) {
        (0, 0) => "All is well.".into(),
        (problems, warnings) => {
            format!("{}, {}.", text::count(problems, "problem"), text::count(warnings, "warning")).into()
        }
    });
    lines
}
