//! Worktrees that nobody works in. They may hold work, so they are never removed from here.

use std::path::Path;

use clawteam_transport::durable;

use super::Report;
use crate::agent::Liveness;
use crate::team::Roster;
use crate::workspace::Workspace;
use crate::{Clawteam, Result, Team, text};

const CHECK: &str = "worktrees";

pub(super) fn check(report: &mut Report, team: &Team, roster: &Roster) {
    let Some(workspaces) = report.unless_failed(CHECK, team.workspaces()) else { return };
    let before = report.findings.len();
    for workspace in &workspaces {
        let checked = check_one(report, team, roster, workspace);
        report.unless_failed(CHECK, checked);
    }
    let is_known = |dir: &Path| workspaces.iter().any(|workspace| workspace.worktree_path == dir);
    check_strays(report, &team.area("workspaces"), is_known);
    if report.findings.len() == before && !workspaces.is_empty() {
        report.ok(CHECK, format!("{} in use", text::count(workspaces.len(), "worktree")));
    }
}

fn check_one(report: &mut Report, team: &Team, roster: &Roster, workspace: &Workspace) -> Result<()> {
    let (name, agent) = (team.name(), &workspace.agent_name);
    let cleanup =
        format!("`clawteam workspace cleanup {name} --agent {agent}` saves any work and removes it");
    if !workspace.repo_root.is_dir() {
        let gone = format!("the repository of '{agent}', {}, is gone", workspace.repo_root.display());
        report.problem(CHECK, gone, "put it back where it was");
    } else if !workspace.worktree_path.is_dir() {
        report.warning(CHECK, format!("the folder of '{agent}' is gone, but not its entry"), cleanup);
    } else if team.liveness(agent)? == Liveness::Dead || roster.find(agent, None).is_err() {
        let (commits, files) = (team.unmerged_commits(agent)?, team.workspace_diff(agent)?.uncommitted.len());
        let left = format!("'{agent}' has ended, and left its worktree");
        if commits + files == 0 {
            report.warning(CHECK, format!("{left} with nothing to merge"), cleanup);
        } else {
            let work = [text::count(commits, "unmerged commit"), text::count(files, "uncommitted file")];
            let merge =
                format!("merge it with `clawteam workspace merge {name} {agent}`, or spawn '{agent}' again");
            report.warning(CHECK, format!("{left} with {}", work.join(" and ")), merge);
        }
    }
    Ok(())
}

/// Those of teams that no longer exist.
pub(super) fn check_orphans(report: &mut Report, clawteam: &Clawteam) {
    let area = clawteam.data_dir().join("workspaces");
    for name in durable::list(&area).unwrap_or_default() {
        if name.parse().is_ok_and(|team| !clawteam.team_at(team).config_path().exists()) {
            check_strays(report, &area.join(name), |_| false);
        }
    }
}

fn check_strays(report: &mut Report, area: &Path, is_known: impl Fn(&Path) -> bool) {
    let names = report.unless_failed(CHECK, durable::list(area).map_err(Into::into)).unwrap_or_default();
    for dir in
        names.iter().map(|name| area.join(name)).filter(|dir| dir.join(".git").is_file() && !is_known(dir))
    {
        let path = text::shell_word(&dir.to_string_lossy());
        let remove = format!("take what you need from it, then run `git -C {path} worktree remove .`");
        report.warning(CHECK, format!("{} belongs to no agent", dir.display()), remove);
    }
}
