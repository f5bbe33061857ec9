//! Completed work that has not reached home: a completion that waits here, or a commit that home lacks.

use super::report::Report;
use crate::base::{Result, text};
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::ops::workspace::{self, ReadBoardWork};
use crate::store::assignments::AssignmentStore;

const CHECK: &str = "results";

pub fn check(report: &mut Report, team: &TeamScope) {
    for check_part in [check_queue, check_commits] {
        if let Err(error) = check_part(report, team) {
            report.error(CHECK, error);
        }
    }
}

fn check_queue(report: &mut Report, team: &TeamScope) -> Result<()> {
    let queued = AssignmentStore::new(team.paths()).queue_length()?;
    if queued > 0 {
        let detail = format!("this host has yet to hand in {}", text::count(queued, "completion"));
        report.warning(CHECK, detail, "keep this host's node running until home is online");
    }
    Ok(())
}

fn check_commits(report: &mut Report, team: &TeamScope) -> Result<()> {
    if !network::is_home(team)? {
        return Ok(());
    }
    // If the board cannot be read, the check of the team's files has said so.
    let Ok(board) = ReadBoardWork.apply(team) else { return Ok(()) };

    let name = team.name();
    for task in workspace::find_results(team, &board)?.lost {
        let detail = format!("the result of task {task} is in none of the team's repositories here");
        let fix = format!(
            "put back the repository that had it, or run `clawteam task reopen {name} {task} --reason TEXT`"
        );
        report.problem(CHECK, detail, fix);
    }
    Ok(())
}
