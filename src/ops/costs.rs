//! What a team spends, and its budget.
//!
//! Agents report their own costs, from any host, and home keeps the reports. Passing the budget
//! stops nobody: the leader is told, once.

use std::collections::BTreeMap;

use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use crate::base::json::Extra;
use crate::base::{Error, Name, Result, text, time};
use crate::ops::mail;
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::store::costs::{CostEvent, CostStore};
use crate::store::mail::Draft;

/// Far above any real bill, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e13;
const MAX_LABEL_BYTES: usize = 256;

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

impl CostSummary {
    fn of(team: &Name, events: &[CostEvent]) -> Self {
        let mut summary = Self { team_name: team.to_string(), event_count: events.len(), ..Self::default() };
        for event in events {
            summary.total_cost_cents += event.cost_cents;
            summary.total_input_tokens = summary.total_input_tokens.saturating_add(event.input_tokens);
            summary.total_output_tokens = summary.total_output_tokens.saturating_add(event.output_tokens);
            *summary.by_agent.entry(event.agent_name.clone()).or_default() += event.cost_cents;
        }
        summary
    }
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

    fn apply(self, team: &TeamScope) -> Result<Costs> {
        let roster = team.roster()?;
        let reports = CostStore::new(team.paths()).read()?;
        let summary = CostSummary::of(team.name(), &reports.events);

        let mut events = reports.events;
        if let Some(agent) = &self.agent {
            events.retain(|event| text::same_word(&event.agent_name, agent));
            // A former member's reports are still shown, but a name with none may be a slip.
            if events.is_empty() {
                team.find_member(&roster, agent)?;
            }
        }
        if self.summary_only {
            events.clear();
        }
        Ok(Costs { summary, budget_cents: roster.config.budget_cents, events, damaged: reports.damaged })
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

impl ReportCost {
    fn check(&self) -> Result<()> {
        check_amount(self.input_tokens as f64)?;
        check_amount(self.output_tokens as f64)?;
        check_amount(self.cost_cents)?;
        if self.provider.len() > MAX_LABEL_BYTES || self.model.len() > MAX_LABEL_BYTES {
            return Err(Error::invalid(format!("a provider or a model has at most {MAX_LABEL_BYTES} bytes")));
        }
        Ok(())
    }
}

impl Operation for ReportCost {
    const NAME: &'static str = "cost.report";
    type Output = CostEvent;

    fn apply(self, team: &TeamScope) -> Result<CostEvent> {
        self.check()?;
        let roster = team.roster()?;

        let store = CostStore::new(team.paths());
        let in_use = team.keep_from_removal()?;
        let locked = store.lock()?;
        team.require_in_time()?;
        // The time is taken under the lock, so that this report's name sorts after all the others.
        let event = CostEvent {
            id: random_hex::<4>(),
            agent_name: team.calling_actor(&roster).to_string(),
            provider: self.provider,
            model: self.model,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cost_cents: self.cost_cents,
            reported_at: time::now(),
            extra: Extra::new(),
        };
        locked.add(&event)?;
        drop(locked);
        drop(in_use);

        after_change(team, roster.config.budget_cents);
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

    fn apply(self, team: &TeamScope) -> Result<()> {
        check_amount(self.cents)?;
        team.edit_roster(|roster| {
            roster.config.budget_cents = self.cents;
            Ok(())
        })?;
        after_change(team, self.cents);
        Ok(())
    }
}

/// `$1.50`, with more digits where a fraction of a cent needs them.
pub fn dollars(cents: f64) -> String {
    let four_decimals = format!("{:.4}", cents / 100.0);
    let shortest = four_decimals.strip_suffix("00").or(four_decimals.strip_suffix('0'));
    format!("${}", shortest.unwrap_or(&four_decimals))
}

fn check_amount(amount: f64) -> Result<()> {
    if !(0.0..=MAX_AMOUNT).contains(&amount) {
        return Err(Error::invalid(format!("{amount} is not an amount from 0 to {MAX_AMOUNT}")));
    }
    Ok(())
}

/// The change is stored by now, so this cannot fail: the caller would report the same cost again.
fn after_change(team: &TeamScope, budget_cents: f64) {
    network::announce(team);

    let has_budget = budget_cents > 0.0;
    if has_budget && let Err(error) = check_budget(team, budget_cents) {
        tracing::warn!("the budget could not be checked: {error}");
    }
}

fn check_budget(team: &TeamScope, budget_cents: f64) -> Result<()> {
    let store = CostStore::new(team.paths());
    let in_use = team.keep_from_removal()?;
    let newly_over = store.newly_over_budget(budget_cents)?;
    drop(in_use);
    let Some(spent_cents) = newly_over else {
        return Ok(());
    };

    let told = tell_leader(team, spent_cents, budget_cents);
    if told.is_err() {
        // The next report tries again.
        let _ = store.forget_over_budget();
    }
    told
}

fn tell_leader(team: &TeamScope, spent_cents: f64, budget_cents: f64) -> Result<()> {
    let spent = dollars(spent_cents);
    let budget = dollars(budget_cents);
    let notice = format!("Team {} has spent {spent}, past its budget of {budget}.", team.name());
    let draft =
        Draft { from: Some(Name::literal("clawteam")), key: Some("budget".into()), ..Draft::text(notice) };

    mail::tell_leader(team, draft)?;
    Ok(())
}
