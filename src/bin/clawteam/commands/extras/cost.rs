use clap::Subcommand;
use clawteam::cost::{Costs, ReportCost, SetBudget, ShowCosts, dollars};
use clawteam::{Error, Name, Result};
use serde_json::json;

use crate::commands::App;
use crate::commands::output::{Clock, fields, table};

const REPORTS_SHOWN: usize = 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record what you have spent since your last report
    #[command(
        after_help = "Example:\n  clawteam cost report api --input-tokens 12000 --output-tokens 800 --cost-cents 4.8"
    )]
    Report {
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
    },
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
        #[arg(value_parser = amount)]
        dollars: f64,
    },
}

fn amount(typed: &str) -> Result<f64> {
    typed
        .trim()
        .trim_start_matches('$')
        .parse()
        .map_err(|_| Error::invalid("write dollars like 25 or 1200.50"))
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Report { team, input_tokens, output_tokens, cost_cents, provider, model, agent } => {
                let (provider, model) = (provider.unwrap_or_default(), model.unwrap_or_default());
                let event = app.team_as(&team, agent)?.run(ReportCost {
                    provider,
                    model,
                    input_tokens,
                    output_tokens,
                    cost_cents,
                })?;
                app.out.show(&event, |event| {
                    format!("Recorded {} for {}.", dollars(event.cost_cents), event.agent_name)
                })
            }
            Self::Show { team, agent } => {
                let team = app.team(&team)?;
                let (costs, clock) =
                    (team.run(ShowCosts { agent, summary_only: false })?, Clock::of(team.clawteam())?);
                app.out.warn(&costs.damaged);
                if !costs.damaged.is_empty() {
                    app.out.mark_failed();
                }
                app.out.show(&costs, |costs| described(costs, &clock))
            }
            Self::Budget { team, dollars: budget } => {
                // Rounded, since 0.07 * 100 is not 7.
                let cents = (budget * 1e8).round() / 1e6;
                app.team(&team)?.run(SetBudget { cents })?;
                app.out.show(&json!({ "status": "set", "team": team, "budgetDollars": budget }), |_| {
                    match cents > 0.0 {
                        true => format!("The budget of {team} is {}.", dollars(cents)),
                        false => format!("{team} has no budget."),
                    }
                })
            }
        }
    }
}

fn described(Costs { summary, budget_cents, events, .. }: &Costs, clock: &Clock) -> String {
    let by_agent: Vec<_> =
        summary.by_agent.iter().map(|(agent, cents)| format!("{agent} {}", dollars(*cents))).collect();
    let about = fields([
        ("Spent", dollars(summary.total_cost_cents)),
        ("Budget", if *budget_cents > 0.0 { dollars(*budget_cents) } else { String::new() }),
        ("Tokens", format!("{} in, {} out", summary.total_input_tokens, summary.total_output_tokens)),
        ("By agent", by_agent.join(", ")),
    ]);
    let earlier = events.len().saturating_sub(REPORTS_SHOWN);
    let rows = events[earlier..].iter().map(|event| {
        let (read, written) = (event.input_tokens.to_string(), event.output_tokens.to_string());
        [
            clock.show(&event.reported_at),
            event.agent_name.clone(),
            event.model.clone(),
            read,
            written,
            dollars(event.cost_cents),
        ]
    });
    let more = if earlier > 0 { format!("\n{earlier} earlier; --json lists all.") } else { String::new() };
    format!("{about}\n{}{more}", table(["TIME", "AGENT", "MODEL", "IN", "OUT", "COST"], rows, "No reports."))
}
