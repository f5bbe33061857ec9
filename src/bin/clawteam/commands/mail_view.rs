//! Mail as plain text.

use clawteam::mailbox::{Delivery, Sent};
use clawteam::message::{Kind, Message};
use clawteam::{Name, Result, Team, text};

use super::App;
use super::output::Clock;

/// The details that the heading, or the hint under a request, already gives.
const UNSAID: [&str; 2] = ["expectsReply", "agentId"];

pub struct MailView<'a> {
    team: &'a Name,
    clock: Clock,
}

impl<'a> MailView<'a> {
    pub fn of(team: &'a Team) -> Result<Self> {
        Ok(Self { team: team.name(), clock: Clock::of(team.clawteam())? })
    }

    pub fn all(&self, messages: &[Message]) -> String {
        if messages.is_empty() {
            "No messages.\n".into()
        } else {
            messages.iter().map(|message| self.one(message)).collect()
        }
    }

    /// A heading, the text exactly, and for a request how to answer it.
    pub fn one(&self, message: &Message) -> String {
        let mut heading = vec![format!("{} -> {}", message.from, message.to.as_deref().unwrap_or("?"))];
        heading.extend((message.kind != Kind::Message).then(|| message.kind.to_string()));
        heading.extend(message.key.iter().map(|key| format!("key {key}")));
        heading.extend(message.reply_to.iter().map(|id| format!("reply to {id}")));
        heading.extend([format!("id {}", message.id), self.clock.show(&message.timestamp)]);
        let mut lines = vec![format!("--- {}", text::one_line(&heading.join(", "), 2000))];
        lines.extend(message.content.clone());
        for (key, value) in message.details.iter().filter(|(key, _)| !UNSAID.contains(&key.as_str())) {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            lines.extend(
                (key != "reason" || !message.text().contains(&value)).then(|| format!("{key}: {value}")),
            );
        }
        lines.extend(self.how_to_answer(message).map(|command| format!("--- answer: clawteam {command}")));
        lines.join("\n") + "\n"
    }

    fn how_to_answer(&self, message: &Message) -> Option<String> {
        let (team, [from, id]) = (self.team, [&message.from, &message.id].map(|word| text::shell_word(word)));
        let [to, request] = [&message.to, &message.request_id]
            .map(|word| text::shell_word(word.as_deref().unwrap_or_default()));
        match message.kind {
            Kind::JoinRequest => Some(format!("team approve-join {team} {request} (or reject-join)")),
            Kind::PlanApprovalRequest => Some(format!("plan approve {team} {request} {from} (or reject)")),
            Kind::ShutdownRequest => {
                Some(format!("lifecycle approve-shutdown {team} {request} {to} (or reject-shutdown)"))
            }
            _ => message
                .detail("expectsReply")
                .map(|_| format!("inbox send {team} {from} --reply-to {id} TEXT")),
        }
    }

    pub fn note_quarantined(&self, app: &App, delivery: &Delivery) {
        if delivery.quarantined > 0 {
            let letters = text::count(delivery.quarantined, "damaged letter");
            app.out.note(&format!(
                "warning: set aside {letters}\nhint: see `clawteam inbox dead-letters {}`",
                self.team
            ));
        }
    }
}

/// Says where a message is now. `what` is the message, or the count of them.
pub fn receipt(what: &str, sent: &Sent) -> String {
    let to = sent.message.to.as_deref().unwrap_or_default();
    match &sent.host {
        None => format!("Sent {what} to {to}."),
        Some(host) => format!("Accepted {what} for {to}; it is queued until host {host} has it."),
    }
}
