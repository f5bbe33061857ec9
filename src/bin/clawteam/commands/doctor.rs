//! `clawteam doctor`: lists the library's findings by team, each with its fix.

use clap::Args;
use clawteam::doctor::{self, Finding, Verdict};
use clawteam::{Name, Result, text};
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde_json::json;

use crate::app::App;
use crate::render::lines::{Lines, safe};
use crate::terminal::Terminal;

#[derive(Args)]
#[command(after_help = "Exits with 1 if something is broken.\n\nExample:\n  clawteam doctor api --fix")]
pub struct DoctorArgs {
    /// Check only this team [default: all]
    team: Option<Name>,
    /// Repair what is safe to repair
    #[arg(long)]
    fix: bool,
}

pub fn run(app: &App, args: DoctorArgs) -> Result<()> {
    let findings = doctor::examine(app.environment.clone(), args.team.as_ref(), args.fix)?;

    let is_sound = count(&findings, Verdict::Problem) == 0;
    if !is_sound {
        app.out.mark_failed();
    }
    Terminal::of(app).show(&json!({ "ok": is_sound, "findings": findings }), || report(&findings))
}

/// Nothing is cut to the terminal's width: a fix must be there whole, to be copied.
fn report(findings: &[Finding]) -> Lines {
    let check_width = findings.iter().map(|finding| finding.check.len()).max().unwrap_or_default();

    let mut lines = Lines::new();
    for group in findings.chunk_by(|one, other| one.team == other.team) {
        let heading = match &group[0].team {
            Some(team) => format!("Team {team}"),
            None => "This host".into(),
        };
        lines.push(heading.bold().into());
        for finding in group {
            lines.extend(finding_lines(finding, check_width));
        }
        lines.push(Line::default());
    }
    lines.push(summary(findings).into());
    lines
}

fn finding_lines(finding: &Finding, check_width: usize) -> Lines {
    let verdict = format!("  {:8} ", finding.verdict);
    let check = format!("{:check_width$}  ", finding.check);
    // The fix starts where the detail does.
    let indent = " ".repeat(verdict.len() + check.len());

    let verdict = match finding.verdict {
        Verdict::Ok | Verdict::Fixed => verdict.green(),
        Verdict::Warning => verdict.yellow(),
        Verdict::Problem => verdict.red().bold(),
    };
    let mut lines = vec![verdict + format!("{check}{}", safe(&finding.detail)).into()];
    if let Some(fix) = &finding.fix {
        lines.push(format!("{indent}fix: ").cyan() + safe(fix).into());
    }
    lines
}

fn summary(findings: &[Finding]) -> String {
    let problems = count(findings, Verdict::Problem);
    let warnings = count(findings, Verdict::Warning);
    if problems == 0 && warnings == 0 {
        return "All is well.".into();
    }
    format!("{}, {}.", text::count(problems, "problem"), text::count(warnings, "warning"))
}

fn count(findings: &[Finding], verdict: Verdict) -> usize {
    findings.iter().filter(|finding| finding.verdict == verdict).count()
}
