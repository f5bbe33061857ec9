use super::SHUTDOWN;
use crate::mailbox::Sent;
use crate::message::Draft;
use crate::{Error, Name, Result, Team};

fn with_reason(sentence: &str, reason: &str) -> Draft {
    Draft::text(if reason.is_empty() { format!("{sentence}.") } else { format!("{sentence}: {reason}") })
        .with("reason", reason)
}

impl Team {
    /// Asks `to`, in the name of `from`, to finish up and exit.
    pub fn request_shutdown(&self, from: Name, to: &str, reason: &str) -> Result<Sent> {
        self.send(
            to,
            Draft { kind: SHUTDOWN.request, from: Some(from), ..with_reason("Please shut down", reason) },
        )
    }

    /// Tells whoever asked `agent` to shut down whether it will.
    pub fn answer_shutdown(
        &self,
        request_id: &str,
        agent: Name,
        approved: bool,
        reason: &str,
    ) -> Result<Sent> {
        let request = self.exchange(&SHUTDOWN, request_id)?.request;
        if let Some(asked) = request.to.as_ref().filter(|asked| !crate::text::same_word(asked, &agent)) {
            return Err(Error::refused(format!("request {request_id} went to '{asked}', not to '{agent}'")));
        }
        let (kind, sentence) =
            if approved { (SHUTDOWN.yes, "Shutting down") } else { (SHUTDOWN.no, "Not shutting down") };
        self.answer(
            &request,
            &request.from,
            Draft { kind, from: Some(agent), ..with_reason(sentence, reason) },
        )
    }
}
