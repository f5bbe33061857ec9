//! `clawteam team resume`: brings back what went down with the machine.

use clawteam::{Name, Result};

use crate::app::App;
use crate::limits;

pub fn run(app: &App, team: &Name) -> Result<()> {
    limits::require_person(&app.environment, "resume a team")?;
    let resumed = app.open()?.resume(team)?;

    app.out.show(&resumed, |_| {
        if resumed.started.is_empty() {
            return format!("Team {} has nothing to resume on this host.", resumed.team);
        }
        let lines: Vec<_> = resumed.started.iter().map(|process| format!("Started the {process}.")).collect();
        lines.join("\n")
    })
}
