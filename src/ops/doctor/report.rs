//! The findings of the checks, and the ways in which a check adds one.

use serde::Serialize;

use crate::base::{Error, Name, Result};

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Nothing is wrong.
    Ok,
    /// It was wrong, and has been put right.
    Fixed,
    /// Some use is affected.
    Warning,
    /// Something is broken.
    Problem,
}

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
pub struct Report {
    may_fix: bool,
    team: Option<Name>,
    findings: Vec<Finding>,
}

impl Report {
    pub fn new(may_fix: bool) -> Self {
        Self { may_fix, team: None, findings: Vec::new() }
    }

    /// The findings from here on concern `team`.
    pub fn begin_team(&mut self, team: &Name) {
        self.team = Some(team.clone());
    }

    pub fn finding_count(&self) -> usize {
        self.findings.len()
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    pub fn ok(&mut self, check: &str, detail: impl Into<String>) {
        self.add(check, Verdict::Ok, detail.into(), None);
    }

    pub fn warning(&mut self, check: &str, detail: impl Into<String>, fix: impl Into<String>) {
        self.add(check, Verdict::Warning, detail.into(), Some(fix.into()));
    }

    pub fn problem(&mut self, check: &str, detail: impl Into<String>, fix: impl Into<String>) {
        self.add(check, Verdict::Problem, detail.into(), Some(fix.into()));
    }

    /// An error is a problem, and its hint is the fix.
    pub fn error(&mut self, check: &str, error: Error) {
        self.add(check, Verdict::Problem, error.message, error.hint);
    }

    /// The value, or else `None`, with the error reported.
    pub fn unless_failed<T>(&mut self, check: &str, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.error(check, error);
                None
            }
        }
    }

    /// A fault that `repair` mends at no risk to anyone's work.
    pub fn repairable(&mut self, check: &str, fault: String, repair: impl FnOnce() -> Result<()>) {
        if !self.may_fix {
            self.warning(check, fault, "run `clawteam doctor --fix`");
            return;
        }
        match repair() {
            Ok(()) => self.add(check, Verdict::Fixed, fault, None),
            Err(error) => self.error(check, error),
        }
    }

    fn add(&mut self, check: &str, verdict: Verdict, detail: String, fix: Option<String>) {
        self.findings.push(Finding {
            team: self.team.clone(),
            check: check.to_owned(),
            verdict,
            detail,
            fix,
        });
    }
}
