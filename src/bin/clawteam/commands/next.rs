//! `clawteam next`: the one command of a worker's loop.
//!
//! An agent reads the answer, so each one ends with the exact command to run afterwards.

use std::time::Duration;

use clap::Args;
use clawteam::next::{DEFAULT_TIMEOUT, Job};
use clawteam::task::Task;
use clawteam::time::parse_duration;
use clawteam::{Identity, Name, Result, Watch, text};

use crate::app::App;
use crate::render::hints::FrontEnd;
use crate::render::mail::{self, MailView};
use crate::render::{errors, tasks};

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam next api --agent ann --timeout 60")]
pub struct NextArgs {
    /// The team
    team: Name,
    /// Who is asking [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<Name>,
    /// Seconds to wait [default: 100]
    #[arg(short, long, value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn run(app: &App, args: NextArgs) -> Result<()> {
    let is_named_by_flag = args.agent.is_some();
    let team = app.team_as(&args.team, args.agent)?;
    let view = MailView::of(&team)?;
    let mut watch = Watch::new(Some(args.timeout.unwrap_or(DEFAULT_TIMEOUT)));

    let next = team.next(&mut watch)?;

    if let Some(warning) = mail::quarantine_warning(team.name(), &next.delivery) {
        app.out.note(&warning);
    }
    let is_of_pool = team.clawteam().identity().agent_type == Identity::POOL_TYPE;
    let roster = team.roster()?;
    let leader = roster.leader().ok().map(|leader| &leader.name).filter(|leader| **leader != next.agent);
    let worker = Worker { team: team.name(), agent: &next.agent, leader, is_named_by_flag, is_of_pool };
    app.out.show(&next.job, |job| worker.instructions(job, &view))?;

    // Mail leaves the inbox only once it has been printed.
    next.delivery.ack()
}

/// Who has asked.
struct Worker<'a> {
    team: &'a Name,
    agent: &'a Name,
    /// Whom it reports to. `None` for the leader itself.
    leader: Option<&'a Name>,
    /// If so, its environment may not name it, and the commands that it is given must.
    is_named_by_flag: bool,
    /// If so, it has been started for one task.
    is_of_pool: bool,
}

impl Worker<'_> {
    fn instructions(&self, job: &Job, view: &MailView) -> String {
        let Self { team, agent, .. } = self;
        let again = self.next_command();
        match job {
            Job::Shutdown { request_id, from, message, .. } => format!(
                "From {from}: {}\nCommit your work, then run this and exit (or use reject-shutdown to go on):\n\
                 clawteam lifecycle approve-shutdown {team} {} {agent}",
                message.text(),
                text::shell_word(request_id),
            ),
            Job::Mail { messages } => {
                format!("{}When you have dealt with this, run:\n{again}", view.all(messages))
            }
            Job::Task { task } => {
                let text = tasks::handed_over(task);
                let complete = self.complete_command(task);
                if self.is_of_pool {
                    return format!(
                        "{text}When it is done and committed, run this, and end your turn:\n{complete}"
                    );
                }
                match self.report_command() {
                    Some(report) => format!(
                        "{text}When it is done and committed, run this, with what you did as the SUMMARY:\n\
                         {complete} && {report} && {again}"
                    ),
                    None => format!("{text}When it is done and committed, run:\n{complete} && {again}"),
                }
            }
            Job::Timeout { withheld: Some(error), .. } => {
                let why = errors::with_hint(error, FrontEnd::CommandLine);
                format!("Nothing to do yet: {why}\nMend that if it is yours to mend. Run again:\n{again}")
            }
            Job::Timeout { board_unavailable: None, .. } => format!("Nothing to do yet. Run again:\n{again}"),
            Job::Timeout { board_unavailable: Some(why), .. } => {
                format!("No mail, and no word from the board: {why}. Run again:\n{again}")
            }
        }
    }

    fn next_command(&self) -> String {
        let command = format!("clawteam next {}", self.team);
        if self.is_named_by_flag { format!("{command} --agent {}", self.agent) } else { command }
    }

    /// The report that a worker's prompt asks for after each piece of work.
    fn report_command(&self) -> Option<String> {
        let command = format!("clawteam inbox send {} {} \"SUMMARY\"", self.team, self.leader?);
        Some(if self.is_named_by_flag { format!("{command} --from {}", self.agent) } else { command })
    }

    fn complete_command(&self, task: &Task) -> String {
        let command = format!("clawteam task update {} {} --status completed", self.team, task.id);
        // There, `--agent` would set the task's owner.
        if self.is_named_by_flag { format!("CLAWTEAM_AGENT_NAME={} {command}", self.agent) } else { command }
    }
}
