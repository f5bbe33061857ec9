//! Merging all finished work, each agent's after the work that it builds on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::check::Checker;
use super::merge::Source;
use super::{MergeOptions, Merged};
use crate::agent::{Exit, Liveness};
use crate::task::{Graph, ListTasks, Status, Task};
use crate::{Error, Name, Result, Team, text};

/// What became of one agent's work in [`Team::merge_all`].
#[derive(Clone, Debug, Serialize)]
pub struct MergeReport {
    /// Whose work.
    pub agent: Name,
    /// What became of it.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The part of a [`MergeReport`] that varies.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Outcome {
    Merged {
        merge: Merged,
    },
    /// It is not finished, or builds on work that has not been merged.
    Skipped {
        reason: String,
    },
    /// It conflicts, fails the check, or cannot be fetched.
    Failed {
        error: Error,
    },
}

/// The agent that a task's work comes from, in the one spelling.
fn worker(task: &Task) -> String {
    task.worker().map(|worker| text::folded(worker.as_str())).unwrap_or_default()
}

/// For each agent, the others whose tasks its own depend on, directly or not.
pub(super) fn upstream_agents(tasks: &[Task]) -> BTreeMap<String, BTreeSet<String>> {
    let (mut by_task, mut by_agent) =
        (BTreeMap::<&str, BTreeSet<String>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for (task, needs) in Graph::new(tasks).in_order() {
        let mut agents: BTreeSet<_> =
            needs.iter().filter_map(|need| by_task.get(&*need.id)).flatten().cloned().collect();
        agents.extend(needs.iter().filter(|need| need.status == Status::Completed).map(|need| worker(need)));
        let own = worker(task);
        by_agent
            .entry(own.clone())
            .or_default()
            .extend(agents.iter().filter(|agent| **agent != own).cloned());
        by_task.insert(&task.id, agents);
    }
    by_agent
}

impl Team {
    /// Merges the work of each agent that has finished, in the order of their tasks' dependencies.
    /// One failure holds back only the work that builds on it. `progress` hears each result at once.
    pub fn merge_all(
        &self,
        options: &MergeOptions,
        mut progress: impl FnMut(&MergeReport),
    ) -> Result<Vec<MergeReport>> {
        let mut checker = options.check.as_deref().map(|command| Checker::new(self, command)).transpose()?;
        let tasks = self.whole_board()?;
        let (upstream, none) = (upstream_agents(&tasks), BTreeSet::new());
        let needs = |source: &Source| upstream.get(&text::folded(source.agent())).unwrap_or(&none);
        let here = self.workspaces()?.into_iter().map(|here| Source::Here(here.into()));
        let judged = here
            .chain(self.members_away()?)
            .map(|source| Ok((self.why_unfinished(source.agent(), &tasks)?, source)));
        let mut waiting = judged.collect::<Result<Vec<_>>>()?;
        let (mut reports, mut held_back) = (Vec::new(), Vec::<Name>::new());
        loop {
            let names: BTreeSet<_> = waiting.iter().map(|(_, source)| text::folded(source.agent())).collect();
            // Agents can wait for each other in a ring, though tasks cannot: a leader plans, then reviews.
            let rank =
                |at: &usize| (waiting[*at].0.is_none(), needs(&waiting[*at].1).intersection(&names).count());
            let Some(next) = (0..waiting.len()).min_by_key(rank) else { return Ok(reports) };
            let (unfinished, source) = waiting.remove(next);
            let agent = source.agent().clone();
            let unmerged = held_back.iter().find(|other| needs(&source).contains(&text::folded(other)));
            let unmerged =
                unmerged.map(|other| format!("it builds on the work of '{other}', which is not merged"));
            let outcome = match unfinished.or(unmerged) {
                Some(reason) => Outcome::Skipped { reason },
                None => match self.merge_from(&source, options, checker.as_mut()) {
                    Ok(None) => continue,
                    Ok(Some(merge)) => Outcome::Merged { merge },
                    Err(mut error) => {
                        let builds_on_it = |report: &&MergeReport| {
                            matches!(report.outcome, Outcome::Merged { .. })
                                && upstream
                                    .get(&text::folded(&report.agent))
                                    .is_some_and(|needs| needs.contains(&text::folded(&agent)))
                        };
                        for early in reports.iter().filter(builds_on_it) {
                            error.message += &format!(
                                "; '{}' is merged already, and one of its tasks builds on this",
                                early.agent
                            );
                        }
                        Outcome::Failed { error }
                    }
                },
            };
            let has_commits =
                || matches!(source, Source::Away(..)) || !matches!(self.unmerged_commits(&agent), Ok(0));
            if matches!(outcome, Outcome::Failed { .. })
                || (matches!(outcome, Outcome::Skipped { .. }) && has_commits())
            {
                held_back.push(agent.clone());
            }
            let report = MergeReport { agent, outcome };
            progress(&report);
            reports.push(report);
        }
    }

    /// Every task. One that cannot be read might be the one that matters.
    pub(super) fn whole_board(&self) -> Result<Vec<Task>> {
        let list = self.run(ListTasks::default())?;
        list.damaged.into_iter().next().map_or(Ok(list.tasks), Err)
    }

    fn has_uncommitted_files(&self, agent: &Name) -> bool {
        let changes = self.workspace(agent).and_then(|workspace| self.checkout_of(&workspace)?.status(&[]));
        changes.is_ok_and(|changes| !changes.is_empty())
    }

    fn why_unfinished(&self, agent: &Name, tasks: &[Task]) -> Result<Option<String>> {
        let own: Vec<_> = tasks.iter().filter(|task| worker(task) == text::folded(agent)).collect();
        if let Some(open) = own.iter().find(|task| task.status != Status::Completed) {
            return Ok(Some(format!("its task {} is {}", open.id, open.status)));
        }
        // Whatever task it held has gone back to the board, and it may have left half of that.
        let is_returned = |task: &Task| task.status == Status::Pending && !task.started_at.is_empty();
        let is_doubtful = |exit: Exit| match tasks.is_empty() {
            true => exit.is_crash(),
            false => {
                (exit.is_crash() || exit.stopped)
                    && (tasks.iter().any(is_returned) || self.has_uncommitted_files(agent))
            }
        };
        if self.entry(agent)?.and_then(|run| run.exit).is_some_and(is_doubtful) {
            return Ok(Some("it was cut short, so look at its work and merge it by name".into()));
        }
        if !own.is_empty() {
            return Ok(None);
        }
        let has_ended = tasks.is_empty() && self.liveness(agent)? == Liveness::Dead;
        Ok((!has_ended).then(|| "it has completed no task; name it to merge it anyway".into()))
    }
}
