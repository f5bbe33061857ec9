//! An agent's worktree, on any host.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::granted::{self, Deed};
use crate::base::{Error, Name, Result};
use crate::git::patch::Binaries;
use crate::ops::scope::TeamScope;
use crate::ops::workspace::{self, Patch, PatchOutline, WorkspaceStatus};
use crate::store::roster::Host;

/// A patch travels in one answer, behind which mail waits.
const MAX_PATCH_BYTES: usize = 8 << 20;

pub fn status(team: &TeamScope, agent: &Name) -> Result<WorkspaceStatus> {
    granted::on_host_of(team, agent, ReadStatus(agent.clone()))
}

/// Another host's text is fetched when it is read.
pub fn patch(team: &TeamScope, agent: &Name) -> Result<Patch> {
    let Some(host) = granted::host_elsewhere(team, agent)? else {
        return workspace::agent_patch(team, agent);
    };
    let outline = granted::on_host(team, Some(&host), ReadPatchOutline(agent.clone()))?;

    let team = team.clone();
    let agent = agent.clone();
    Ok(outline.with_text(move |binaries| {
        granted::on_host(&team, Some(&host), ReadPatchText { agent: agent.clone(), binaries })
            .map(ByteBuf::into_vec)
    }))
}

#[derive(Serialize, Deserialize)]
pub struct ReadStatus(Name);

impl Deed for ReadStatus {
    const NAME: &'static str = "seat.status";
    type Output = WorkspaceStatus;

    fn in_words(&self) -> String {
        format!("reads the status of the worktree of {}", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<WorkspaceStatus> {
        workspace::status(team, &self.0)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReadPatchOutline(Name);

impl Deed for ReadPatchOutline {
    const NAME: &'static str = "seat.files";
    type Output = PatchOutline;

    fn in_words(&self) -> String {
        format!("reads which files {} has changed", self.0)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<PatchOutline> {
        PatchOutline::of(team, &self.0)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReadPatchText {
    agent: Name,
    binaries: Binaries,
}

impl Deed for ReadPatchText {
    const NAME: &'static str = "seat.diff";
    type Output = ByteBuf;

    fn in_words(&self) -> String {
        format!("reads the diff of {}", self.agent)
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<ByteBuf> {
        let mut text = ByteBuf::new();
        let flow = workspace::agent_patch(team, &self.agent)?.read_lines(self.binaries, |line| {
            text.extend_from_slice(line);
            if text.len() > MAX_PATCH_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if flow.is_break() {
            return Err(Error::invalid(format!(
                "the diff of '{}' is over {} MiB",
                self.agent,
                MAX_PATCH_BYTES >> 20
            ))
            .hint("list its files with --stat, or read it on its own host"));
        }
        Ok(text)
    }
}
