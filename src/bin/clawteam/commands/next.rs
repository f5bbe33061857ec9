use std::time::Duration;

use clap::Args;
use clawteam::next::{DEFAULT_TIMEOUT, Job, Next as Found};
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Watch, text};

use super::mail_view::MailView;
use super::{App, task_view};

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam next api --agent ann --timeout 60")]
pub struct Next {
    /// The team
    team: Name,
    /// Who is asking [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<Name>,
    /// Seconds to wait [default: 100]
    #[arg(short, long, value_parser = parse_duration)]
    timeout: Option<Duration>,
}

impl Next {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team_as(&self.team, self.agent.clone())?;
        let view = MailView::of(&team)?;
        let Found { agent, job, delivery } =
            team.next(&mut Watch::new(Some(self.timeout.unwrap_or(DEFAULT_TIMEOUT))))?;
        view.note_quarantined(app, &delivery);
        let name = team.name();
        let again = format!(
            "clawteam next {name}{}",
            self.agent.as_ref().map(|_| format!(" --agent {agent}")).unwrap_or_default()
        );
        app.out.show(&job, |job| match job {
            Job::Shutdown { request_id, from, message, .. } => format!(
                "From {from}: {}\nCommit your work, then run this and exit (or use reject-shutdown to go on):\n\
                 clawteam lifecycle approve-shutdown {name} {} {agent}",
                message.text(),
                text::shell_word(request_id),
            ),
            Job::Mail { messages } => format!("{}When you have dealt with this, run:\n{again}", view.all(messages)),
            Job::Task { task, sync_first } => {
                let sync = format!("It builds on others' work. First bring that in:\nclawteam workspace sync {name} {agent}\n");
                let brief = task_view::brief(task) + if *sync_first { &sync } else { "" };
                let caller = self.agent.as_ref().map(|_| format!("CLAWTEAM_AGENT_NAME={agent} ")).unwrap_or_default();
                let finish = format!("{caller}clawteam task update {name} {} --status completed", task.id);
                format!("{brief}When it is done and committed, run:\n{finish} && {again}")
            }
            Job::Timeout { board_unavailable: None } => format!("Nothing to do yet. Run again:\n{again}"),
            Job::Timeout { board_unavailable: Some(why) } => format!("No mail, and no word from the board: {why}. Run again:\n{again}"),
        })?;
        delivery.ack()
    }
}
