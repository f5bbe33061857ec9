//! `clawteam cost`: what a team has spent, its budget, and the prices of models.

mod price;
mod show;

use clap::{Args, Subcommand};
use clawteam::cost::{Budget, ReportCost, SetBudget, ShowCosts, dollars};
use clawteam::{Name, Result};
use serde_json::json;

use crate::amounts::{cents_in, parse_dollars, parse_tokens};
use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record what a program that is not measured has spent since its last report
    #[command(
        after_help = "Example:\n  clawteam cost report api --input-tokens 12000 --output-tokens 800 --cost-cents 4.8"
    )]
    Report(ReportArgs),
    /// Sum up the spending of every host
    #[command(after_help = "Example:\n  clawteam cost show api --by task")]
    Show(show::ShowArgs),
    /// Set a budget; once it is spent, no task is handed out
    #[command(
        after_help = "Examples:\n  clawteam cost budget api 25\n  clawteam cost budget api --tokens 50M"
    )]
    Budget(BudgetArgs),
    /// Set, remove or list the prices of models
    #[command(after_help = "Example:\n  clawteam cost price my-model --input 3 --output 15 --cache-read 0.3")]
    Price(price::PriceArgs),
}

#[derive(Args)]
pub struct BudgetArgs {
    /// The team
    team: Name,
    /// In dollars; 0 for none
    #[arg(value_parser = parse_dollars, required_unless_present = "tokens")]
    dollars: Option<f64>,
    /// In tokens of all kinds, like 800k or 50M; 0 for none
    #[arg(long, value_parser = parse_tokens)]
    tokens: Option<u64>,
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

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Report(args) => report(app, args),
        Command::Show(args) => show::run(app, args),
        Command::Budget(args) => set_budget(app, args),
        Command::Price(args) => price::run(app, args),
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

    app.out.show(&report, |_| {
        let agent = &report.agent_name;
        if report.is_measured {
            format!("Recorded, but not counted: what {agent} spends is measured, so it need not report.")
        } else if report.cost_cents == 0.0 {
            format!("Recorded {} tokens for {agent}.", report.input_tokens + report.output_tokens)
        } else {
            format!("Recorded {} for {agent}.", dollars(report.cost_cents))
        }
    })
}

fn set_budget(app: &App, args: BudgetArgs) -> Result<()> {
    let budget_dollars = args.dollars.unwrap_or_default();
    let budget = Budget { cents: cents_in(budget_dollars), tokens: args.tokens.unwrap_or_default() };
    let team = app.team(&args.team)?;
    team.run(SetBudget(budget))?;

    let name = team.name();
    let json = json!({ "status": "set", "team": name, "budgetDollars": budget_dollars, "budgetTokens": budget.tokens });
    app.out.show(&json, |_| {
        if !budget.is_set() {
            return format!("{name} has no budget.");
        }
        let mut lines = vec![format!("The budget of {name} is {budget}.")];
        // It is set, whether or not home answers once more.
        if let Ok(costs) = team.run(ShowCosts::default()) {
            lines.extend(show::warnings(&costs));
        }
        lines.join("\n")
    })
}
