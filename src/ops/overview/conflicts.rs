//! Files that several agents have changed. Each host compares the work that it has, and home collects
//! what they find.

use std::collections::HashSet;

use clawteam_transport::p2p::HostId;
use serde::{Deserialize, Serialize};

use super::gather::ask_every_host;
use crate::base::{Error, Result, text};
use crate::ops::network::{self, Operation, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::ops::workspace::{self, Conflict, Findings, Severity};
use crate::store::roster::Fabric;

/// Files that several agents have changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Conflicts {
    /// Real conflicts come first.
    pub overlaps: Vec<Conflict>,
    pub total_overlaps: usize,
    pub high_severity: usize,
    pub medium_severity: usize,
    /// Each names work in which a conflict would not have been found.
    pub unseen: Vec<String>,
}

impl Conflicts {
    /// Puts together what the hosts have found. Their failures are added to `damaged`.
    pub(super) fn of(by_host: ConflictsByHost, fabric: Option<&Fabric>, damaged: &mut Vec<Error>) -> Self {
        // A live overview is first shown before any host has been asked.
        if by_host.is_empty() {
            return Self::default();
        }
        let mut answers = Vec::new();
        for answer in by_host {
            match answer {
                Ok(answer) => answers.push(answer),
                Err(error) => damaged.push(error),
            }
        }

        let mut unseen = fabric.map(|fabric| unseen_on_hosts(fabric, &answers)).unwrap_or_default();
        let mut overlaps = Vec::new();
        for HostFindings { findings, .. } in answers {
            overlaps.extend(findings.conflicts);
            unseen.extend(findings.unseen);
        }
        let overlaps = worst_first_without_repeats(overlaps);

        let total_overlaps = overlaps.len();
        let high_severity = overlaps.iter().filter(|overlap| overlap.severity == Severity::High).count();
        let medium_severity = total_overlaps - high_severity;
        Self { overlaps, total_overlaps, high_severity, medium_severity, unseen }
    }
}

/// Home finds in two results what their host finds in the two worktrees.
fn worst_first_without_repeats(mut overlaps: Vec<Conflict>) -> Vec<Conflict> {
    overlaps.sort_by(|one, other| (one.severity, &one.file).cmp(&(other.severity, &other.file)));

    let mut listed = HashSet::new();
    overlaps.retain(|overlap| {
        let mut agents = overlap.agents.clone();
        agents.sort();
        listed.insert((overlap.file.clone(), agents))
    });
    overlaps
}

fn unseen_on_hosts(fabric: &Fabric, answers: &[HostFindings]) -> Vec<String> {
    let mut unseen = Vec::new();
    for host in &fabric.hosts.all {
        let name = &host.name;
        let is_home = host.key == fabric.hosts.home;
        match answers.iter().find(|answer| answer.host == Some(host.key.id())) {
            None if is_home => {
                unseen.push(format!("results and other hosts' work (home, {name}, gave no answer)"))
            }
            None => unseen.push(format!("unfinished work on {name} (it gave no answer)")),
            // Home's own worktrees have met all but the unfinished work that is named here.
            Some(HostFindings { findings, .. }) if !is_home && !findings.unfinished.is_empty() => {
                let agents = text::brief_list(&findings.unfinished, ", ");
                unseen.push(format!("unfinished work on {name} ({agents}) against other hosts' work"));
            }
            Some(_) => {}
        }
    }
    unseen
}

/// What a host has found, and which host that is.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostFindings {
    /// `None` in a team that has never invited a host.
    host: Option<HostId>,
    findings: Findings,
}

/// Each host's conflicts, or why it could not find them.
pub type ConflictsByHost = Vec<Result<HostFindings>>;

/// The conflicts on every host that is online; none while home is away.
pub fn read(team: &TeamScope) -> ConflictsByHost {
    match network::run_within(team, TeamConflicts, SHORT_PATIENCE) {
        Ok(by_host) => by_host,
        Err(error) if error.is_unavailable() => Vec::new(),
        Err(error) => vec![Err(error)],
    }
}

/// The team's conflicts, which with home away are only this host's. It fails if this host cannot find its own.
pub fn conflicts(team: &TeamScope) -> Result<Conflicts> {
    let fabric = team.fabric()?;
    let this_host = fabric.as_ref().map(|fabric| fabric.this_host.id());

    let mut by_host = read(team);
    if !by_host.iter().flatten().any(|answer| answer.host == this_host) {
        by_host.push(Ok(HostConflicts.apply(team)?));
    }

    let mut failures = Vec::new();
    let mut conflicts = Conflicts::of(by_host, fabric.as_ref(), &mut failures);
    for failure in failures {
        conflicts.unseen.push(format!("what another host could not read ({})", failure.message));
    }
    Ok(conflicts)
}

/// Has home ask each host that is online for its conflicts.
#[derive(Serialize, Deserialize)]
pub struct TeamConflicts;

impl Operation for TeamConflicts {
    const NAME: &'static str = "board.conflicts";
    type Output = ConflictsByHost;

    fn apply(self, team: &TeamScope) -> Result<ConflictsByHost> {
        ask_every_host(team, HostConflicts)
    }
}

/// The conflicts in the work that the host which is asked has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct HostConflicts;

impl Operation for HostConflicts {
    const NAME: &'static str = "board.conflicts.here";
    type Output = HostFindings;

    fn apply(self, team: &TeamScope) -> Result<HostFindings> {
        let host = team.fabric()?.map(|fabric| fabric.this_host.id());
        Ok(HostFindings { host, findings: workspace::find_conflicts(team)? })
    }
}
