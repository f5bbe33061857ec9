//! Finding and mending faults in an installation.

mod files;
mod network;
mod programs;
mod worktrees;

use serde::Serialize;

use crate::{Clawteam, Environment, Error, Name, Result, Team};

/// How a check came out.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Verdict {
    Ok,
    /// It was wrong, and has been put right.
    Fixed,
    /// Some use is affected.
    Warning,
    /// Something is broken.
    Problem,
}
crate::base::typed_as_word!(Verdict, "verdict");

/// The outcome of one check.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The team that it concerns, if just one.
    pub team: Option<Name>,
    /// What was checked.
    pub check: String,
    /// How it came out.
    pub verdict: Verdict,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// The findings so far.
struct Report {
    may_fix: bool,
    team: Option<Name>,
    findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, check: &str, verdict: Verdict, detail: impl Into<String>, fix: Option<String>) {
        let (team, check) = (self.team.clone(), check.to_owned());
        self.findings.push(Finding { team, check, verdict, detail: detail.into(), fix });
    }

    fn ok(&mut self, check: &str, detail: impl Into<String>) {
        self.add(check, Verdict::Ok, detail, None);
    }

    fn warning(&mut self, check: &str, detail: impl Into<String>, fix: impl Into<String>) {
        self.add(check, Verdict::Warning, detail, Some(fix.into()));
    }

    fn problem(&mut self, check: &str, detail: impl Into<String>, fix: impl Into<String>) {
        self.add(check, Verdict::Problem, detail, Some(fix.into()));
    }

    /// The value, or else its error as a problem.
    fn unless_failed<T>(&mut self, check: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(check, Verdict::Problem, error.message, error.hint)).ok()
    }

    /// A fault that `repair` mends at no risk to anyone's work.
    fn repairable(&mut self, check: &str, fault: String, repair: impl FnOnce() -> Result<()>) {
        if !self.may_fix {
            self.warning(check, fault, "run `clawteam doctor --fix`");
        } else if self.unless_failed(check, repair()).is_some() {
            self.add(check, Verdict::Fixed, fault, None);
        }
    }
}

/// Checks the programs, the data dir and the node, and then `team` or every team. With `may_fix`,
/// it repairs what is safe to repair. It fails only if there is no such team.
pub fn examine(environment: Environment, team: Option<&Name>, may_fix: bool) -> Result<Vec<Finding>, Error> {
    let mut report = Report { may_fix, team: None, findings: Vec::new() };
    programs::check(&mut report, &environment);
    let Some(clawteam) = report.unless_failed("settings", Clawteam::open(environment)) else {
        return Ok(report.findings);
    };
    let names = match team.map(|name| (name, clawteam.team(name))) {
        Some((_, Ok(team))) => vec![team.name().clone()],
        Some((_, Err(error))) if error.kind == crate::ErrorKind::NotFound => return Err(error),
        Some((name, Err(_))) => vec![name.clone()],
        None => report.unless_failed("data dir", clawteam.team_names()).unwrap_or_default(),
    };
    let teams: Vec<Team> = names.into_iter().map(|name| clawteam.team_at(name)).collect();
    files::check_data_dir(&mut report, &clawteam);
    network::check_node(&mut report, &clawteam, &teams);
    if team.is_none() {
        worktrees::check_orphans(&mut report, &clawteam);
    }
    for team in &teams {
        report.team = Some(team.name().clone());
        let Some(roster) = report.unless_failed("files", team.roster()) else { continue };
        files::check_team(&mut report, team, &roster);
        worktrees::check(&mut report, team, &roster);
        network::check_peers(&mut report, team);
    }
    Ok(report.findings)
}
