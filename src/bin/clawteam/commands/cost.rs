//! `clawteam cost`: what agents say they have spent, against the team's budget.

use clap::{Args, Subcommand};
use clawteam::cost::{Costs, ReportCost, SetBudget, ShowCosts, dollars};
use clawteam::{Error, Name, Result};
use serde_json::json;

use crate::app::App;
use crate::render::clock::Clock;
use crate::render::plain::{comma_list, fields, table};

const REPORTS_SHOWN: usize = 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record what you have spent since your last report
    #[command(
        after_help = "Example:\n  clawteam cost report api --input-tokens 12000 --output-tokens 800 --cost-cents 4.8"
    )]
    Report(ReportArgs),
    /// Sum up the reports from every host
    #[command(after_help = "Example:\n  clawteam cost show api")]
    Show {
        /// The team
        team: Name,
        /// List only this agent's reports
        #[arg(short, long)]
        agent: Option<String>,
    },
    /// Set a budget; the leader is told once when it is passed
    #[command(after_help = "Example:\n  clawteam cost budget api 25")]
    Budget {
        /// The team
        team: Name,
        /// In dollars; 0 for none
        #[arg(value_parser = parse_dollars)]
        dollars: f64,
    },
}

#[derive(Args)]
pub struct ReportArgs {
    /// The team
    team: Name,
    /// Tokens read
    #[arg(long, default_value_t = 0)]
    input_tokens: i64,
    /// Tokens written
    #[arg(long, default_value_t = 0)]
    output_tokens: i64,
    /// What they cost, in cents
    #[arg(long, default_value_t = 0.0)]
    cost_cents: f64,
    /// Who charged it
    #[arg(long)]
    provider: Option<String>,
    /// The model
    #[arg(long)]
    model: Option<String>,
    /// Who spent it [default: you]
    #[arg(short, long)]
    agent: Option<Name>,
}

fn parse_dollars(typed: &str) -> Result<f64> {
    let number = typed.trim().trim_start_matches('$');
    number.parse::<f64>().map_err(|cause| Error::invalid("write dollars like 25 or 1200.50").caused_by(cause))
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Report(args) => report(app, args),
        Command::Show { team, agent } => show(app, &team, agent),
        Command::Budget { team, dollars } => set_budget(app, &team, dollars),
    }
}

fn report(app: &App, args: ReportArgs) -> Result<()> {
    let team = app.team_as(&args.team, args.agent)?;
    let report = team.run(ReportCost {
        provider: args.provider.unwrap_or_default(),
        model: args.model.unwrap_or_default(),
        input_tokens: args.input_tokens,
        output_tokens: args.output_tokens,
        cost_cents: args.cost_cents,
    })?;

    app.out.show(&report, |_| format!("Recorded {} for {}.", dollars(report.cost_cents), report.agent_name))
}

fn show(app: &App, team: &Name, agent: Option<String>) -> Result<()> {
    let team = app.team(team)?;
    let costs = team.run(ShowCosts { agent, summary_only: false })?;
    let clock = Clock::of(team.clawteam())?;

    // With a report missing, the sum is too low.
    if !costs.damaged.is_empty() {
        app.out.warn(&costs.damaged);
        app.out.mark_failed();
    }
    app.out.show(&costs, |costs| format!("{}\n{}", totals(costs), latest_reports(costs, &clock)))
}

fn totals(costs: &Costs) -> String {
    let summary = &costs.summary;
    let by_agent = summary.by_agent.iter().map(|(agent, cents)| format!("{agent} {}", dollars(*cents)));
    fields([
        ("Spent", dollars(summary.total_cost_cents)),
        ("Budget", if costs.budget_cents > 0.0 { dollars(costs.budget_cents) } else { String::new() }),
        ("Tokens", format!("{} in, {} out", summary.total_input_tokens, summary.total_output_tokens)),
        ("By agent", comma_list(by_agent)),
    ])
}

fn latest_reports(costs: &Costs, clock: &Clock) -> String {
    let earlier = costs.events.len().saturating_sub(REPORTS_SHOWN);
    let rows = costs.events[earlier..].iter().map(|report| {
        [
            clock.full(&report.reported_at),
            report.agent_name.to_string(),
            report.model.clone(),
            report.input_tokens.to_string(),
            report.output_tokens.to_string(),
            dollars(report.cost_cents),
        ]
    });

    let mut text = table(["TIME", "AGENT", "MODEL", "IN", "OUT", "COST"], rows, "No reports.");
    if earlier > 0 {
        text += &format!("\n{earlier} earlier; --json lists all.");
    }
    text
}

fn set_budget(app: &App, team: &Name, budget_dollars: f64) -> Result<()> {
    // Rounded to a millionth of a cent, since 0.07 * 100 is not 7.
    let cents = (budget_dollars * 1e8).round() / 1e6;
    app.team(team)?.run(SetBudget { cents })?;

    let json = json!({ "status": "set", "team": team, "budgetDollars": budget_dollars });
    app.out.show(&json, |_| {
        if cents > 0.0 {
            format!("The budget of {team} is {}.", dollars(cents))
        } else {
            format!("{team} has no budget.")
        }
    })
}
