use clap::Subcommand;
use clawteam::Result;
use clawteam::text::brief_list;
use serde_json::json;

use super::{OfAgent, OfTeam, joined};
use crate::commands::App;
use crate::commands::output::{Clock, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sum up an agent's commits
    #[command(after_help = "Example:\n  clawteam context diff api ann")]
    Diff(OfAgent),
    /// List the changed files, each with the agents that changed it
    #[command(after_help = "Example:\n  clawteam context files api")]
    Files(OfTeam),
    /// Find conflicts by trying the merges, uncommitted files included
    #[command(after_help = "Example:\n  clawteam context conflicts api")]
    Conflicts(OfTeam),
    /// List all agents' unmerged commits, newest first
    #[command(after_help = "Example:\n  clawteam context log api -n 10")]
    Log {
        #[command(flatten)]
        of: OfTeam,
        /// At most this many
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
    },
    /// Print what an agent should know of its teammates' changes
    #[command(after_help = "Example:\n  clawteam context inject api ann")]
    Inject(OfAgent),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Diff(OfAgent { of, agent }) => {
                let diff = app.team(&of.team)?.workspace_diff(&agent)?;
                app.out.show(&diff, |diff| format!("{}\n{}", diff.summary, diff.diff_stat))
            }
            Self::Files(of) => app.out.show(&app.team(&of.team)?.file_owners()?, |owners| {
                let rows = owners.iter().map(|(file, agents)| [file.clone(), joined(agents)]);
                table(["FILE", "CHANGED BY"], rows, "No agent has changed a file.")
            }),
            Self::Conflicts(of) => app.out.show(&app.team(&of.team)?.conflicts()?, |conflicts| {
                let rows = conflicts
                    .iter()
                    .map(|found| [found.file.clone(), found.severity.to_string(), found.description.clone()]);
                table(["FILE", "SEVERITY", "WHY"], rows, "No conflicts among this host's worktrees.")
            }),
            Self::Log { of, limit } => {
                let team = app.team(&of.team)?;
                let clock = Clock::of(team.clawteam())?;
                app.out.show(&team.workspace_log(limit)?, |commits| {
                    let rows = commits.iter().map(|commit| {
                        let (time, files) = (clock.show(&commit.timestamp), brief_list(&commit.files, ", "));
                        [
                            commit.hash.chars().take(10).collect(),
                            commit.agent.to_string(),
                            time,
                            commit.message.clone(),
                            files,
                        ]
                    });
                    table(["COMMIT", "AGENT", "TIME", "SUBJECT", "FILES"], rows, "No unmerged commits.")
                })
            }
            Self::Inject(OfAgent { of, agent }) => {
                let team = app.team(&of.team)?;
                team.roster()?.find(&agent, team.clawteam().identity().user.as_ref())?;
                let context = Some(team.context_for(&agent)?).filter(|context| !context.is_empty());
                let context = context.unwrap_or_else(|| "No teammate has unmerged changes.".into());
                app.out.show(&json!({ "context": context }), |_| context.clone())
            }
        }
    }
}
