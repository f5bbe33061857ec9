//! What a team spends: one file a report, on the team's home host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clawteam_transport::{durable, random_hex};
use serde::{Deserialize, Serialize};

use crate::json::{self, Extra};
use crate::message::Draft;
use crate::operation::{Handler, handler};
use crate::{Error, Name, Operation, Result, Team, text, time};

pub(crate) const OF_HOME: &[Handler] =
    &[handler::<ReportCost>(), handler::<ShowCosts>(), handler::<SetBudget>()];

/// Far above any real bill, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e13;
const MAX_LABEL_BYTES: usize = 256;

/// One report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct CostEvent {
    pub id: String,
    pub agent_name: String,
    #[serde(default)]
    pub provider: String,
    #[serde(default)]
    pub model: String,
    #[serde(default)]
    pub input_tokens: i64,
    #[serde(default)]
    pub output_tokens: i64,
    #[serde(default)]
    pub cost_cents: f64,
    #[serde(default)]
    pub reported_at: String,
    #[serde(flatten)]
    extra: Extra,
}

impl CostEvent {
    pub(crate) fn file_name(&self) -> String {
        let stem = format!("{}-{}", self.reported_at.replace('+', "p"), self.id);
        format!("cost-{}.json", stem.replace([':', '/'], "-"))
    }
}

/// The sums of all reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct CostSummary {
    pub team_name: String,
    pub total_cost_cents: f64,
    pub total_input_tokens: i64,
    pub total_output_tokens: i64,
    /// In cents.
    pub by_agent: BTreeMap<String, f64>,
    pub event_count: usize,
}

/// What [`ShowCosts`] gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Costs {
    /// The whole team's sums.
    pub summary: CostSummary,
    /// What it may spend; 0 for no limit.
    pub budget_cents: f64,
    /// The reports, oldest first.
    pub events: Vec<CostEvent>,
    /// One error for each report that cannot be read, and so is not counted.
    pub damaged: Vec<Error>,
}

/// Sums the reports of every host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShowCosts {
    /// Lists only this agent's reports.
    pub agent: Option<String>,
    /// Lists none.
    pub summary_only: bool,
}

impl Operation for ShowCosts {
    const NAME: &'static str = "cost.show";
    type Output = Costs;

    fn apply(self, team: &Team) -> Result<Costs> {
        let roster = team.roster()?;
        let mut costs = Costs { budget_cents: roster.config.budget_cents, ..Costs::default() };
        costs.summary.team_name = team.name().to_string();
        for path in team.cost_files()? {
            match json::read::<CostEvent>(&path) {
                Ok(event) => costs.events.extend(event),
                Err(error) => costs.damaged.push(error),
            }
        }
        let summary = &mut costs.summary;
        for event in &costs.events {
            summary.total_cost_cents += event.cost_cents;
            summary.total_input_tokens = summary.total_input_tokens.saturating_add(event.input_tokens);
            summary.total_output_tokens = summary.total_output_tokens.saturating_add(event.output_tokens);
            *summary.by_agent.entry(event.agent_name.clone()).or_default() += event.cost_cents;
            summary.event_count += 1;
        }
        if let Some(agent) = &self.agent {
            costs.events.retain(|event| text::same_word(&event.agent_name, agent));
            if costs.events.is_empty() {
                roster.find(agent, team.clawteam().identity().user.as_ref())?;
            }
        }
        if self.summary_only {
            costs.events.clear();
        }
        Ok(costs)
    }
}

/// Records what the caller has spent since its last report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct ReportCost {
    pub provider: String,
    pub model: String,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cost_cents: f64,
}

impl Operation for ReportCost {
    const NAME: &'static str = "cost.report";
    type Output = CostEvent;

    fn apply(self, team: &Team) -> Result<CostEvent> {
        let Self { provider, model, input_tokens, output_tokens, cost_cents } = self;
        [input_tokens as f64, output_tokens as f64, cost_cents].into_iter().try_for_each(check_amount)?;
        if provider.len().max(model.len()) > MAX_LABEL_BYTES {
            return Err(Error::invalid(format!("a provider or a model has at most {MAX_LABEL_BYTES} bytes")));
        }
        let roster = team.roster()?;
        let lock = team.lock(&team.costs_lock())?;
        let (id, agent_name, reported_at) = (random_hex::<4>(), team.caller(&roster), time::now());
        let event = CostEvent {
            id,
            agent_name,
            provider,
            model,
            input_tokens,
            output_tokens,
            cost_cents,
            reported_at,
            extra: Extra::new(),
        };
        json::write(&team.area("costs").join(event.file_name()), &event)?;
        drop(lock);
        team.after_cost_change(roster.config.budget_cents);
        Ok(event)
    }
}

/// Sets what the team may spend. Passing it stops nobody: the leader is told, once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetBudget {
    /// 0 for no limit.
    pub cents: f64,
}

impl Operation for SetBudget {
    const NAME: &'static str = "cost.budget";
    type Output = ();

    fn apply(self, team: &Team) -> Result<()> {
        check_amount(self.cents)?;
        team.edit_roster(|roster| {
            roster.config.budget_cents = self.cents;
            Ok(())
        })?;
        team.after_cost_change(self.cents);
        Ok(())
    }
}

fn check_amount(amount: f64) -> Result<()> {
    match (0.0..=MAX_AMOUNT).contains(&amount) {
        true => Ok(()),
        false => Err(Error::invalid(format!("{amount} is not an amount from 0 to {MAX_AMOUNT}"))),
    }
}

/// `$1.50`, with more digits where a fraction of a cent needs them.
pub fn dollars(cents: f64) -> String {
    let exact = format!("{:.4}", cents / 100.0);
    format!("${}", exact.strip_suffix("00").or(exact.strip_suffix('0')).unwrap_or(&exact))
}

/// `budget.json`, which spares a report the reading of all those before it.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    /// How many reports have been summed, in the order of their names, and the last of them.
    counted: usize,
    last: PathBuf,
    spent_cents: f64,
    /// The budget whose passing the leader has been told of.
    told_of_cents: f64,
}

impl Team {
    pub(crate) fn costs_lock(&self) -> PathBuf {
        self.area("costs").join("summary.json.lock")
    }

    pub(crate) fn cost_files(&self) -> Result<Vec<PathBuf>> {
        self.records("costs", "cost-")
    }

    /// The change is stored by now. Failing would have the caller report the same cost again.
    fn after_cost_change(&self, budget_cents: f64) {
        self.announce();
        if budget_cents > 0.0
            && let Err(error) = self.watch_budget(budget_cents)
        {
            tracing::warn!("the budget could not be checked: {error}");
        }
    }

    fn watch_budget(&self, budget_cents: f64) -> Result<()> {
        let path = self.area("costs").join("budget.json");
        let passed = json::update(&path, |tally: &mut Tally| {
            let files = self.cost_files()?;
            if tally.counted.checked_sub(1).and_then(|last| files.get(last)) != Some(&tally.last) {
                (tally.counted, tally.spent_cents) = (0, 0.0);
            }
            for file in &files[tally.counted..] {
                match json::read::<CostEvent>(file) {
                    Ok(event) => tally.spent_cents += event.map_or(0.0, |event| event.cost_cents),
                    Err(error) => tracing::warn!("{error}"),
                }
            }
            (tally.counted, tally.last) = (files.len(), files.last().cloned().unwrap_or_default());
            // Sums of fractions of a cent are not exact.
            let told_of = if tally.spent_cents > budget_cents + 1e-6 { budget_cents } else { 0.0 };
            let is_news = std::mem::replace(&mut tally.told_of_cents, told_of) != told_of && told_of > 0.0;
            Ok(is_news.then_some(tally.spent_cents))
        })?;
        let Some(spent) = passed else { return Ok(()) };
        let notice = format!(
            "Team {} has spent {}, past its budget of {}.",
            self.name(),
            dollars(spent),
            dollars(budget_cents)
        );
        let draft = Draft {
            from: Some(Name::literal("clawteam")),
            key: Some("budget".into()),
            ..Draft::text(notice)
        };
        let sent = self.roster().and_then(|roster| self.send(&roster.leader()?.inbox(), draft));
        // Left for the next report to try again.
        sent.map(drop).inspect_err(|_| drop(durable::remove(&path)))
    }
}
