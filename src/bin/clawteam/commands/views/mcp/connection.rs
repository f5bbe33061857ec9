//! Ties the mail in an answer to the fate of that answer.
//!
//! Mail is acked only once its answer has been written. A client ignores the answer to a call that
//! it has cancelled, and the two can cross, so the ack also waits for the client's next request or
//! for a short grace.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clawteam::mailbox::Delivery;
use clawteam::transport::{MAX_LETTER_BYTES, Waker};
use rmcp::RoleServer;
use rmcp::model::{ClientNotification, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};

const GRACE: Duration = Duration::from_millis(500);

/// The requests that have been read, and are neither cancelled nor settled.
#[derive(Clone, Default)]
pub struct OpenCalls(Arc<Mutex<HashMap<RequestId, OpenCall>>>);

#[derive(Default)]
struct OpenCall {
    waker: Option<Waker>,
    /// The client has gone, so a wait would be in vain.
    must_not_wait: bool,
    mail: Option<Delivery>,
    answered: bool,
}

impl OpenCalls {
    fn all(&self) -> MutexGuard<'_, HashMap<RequestId, OpenCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has a wait end when its call is cancelled, or now if it already is.
    pub fn cancel_with(&self, id: &RequestId, waker: Waker) {
        match self.all().get_mut(id).filter(|call| !call.must_not_wait) {
            Some(call) => call.waker = Some(waker),
            None => waker.cancel(),
        }
    }

    /// Keeps mail claimed until its call is settled. A cancelled call's mail is released at once.
    pub fn hold(&self, id: &RequestId, mail: Delivery) {
        if let Some(call) = self.all().get_mut(id) {
            call.mail = Some(mail);
        }
    }

    /// Acks the mail of the `chosen` calls whose answers have been written.
    pub fn ack_answered(&self, chosen: impl Fn(&RequestId) -> bool) {
        let settled: Vec<_> = self.all().extract_if(|id, call| call.answered && chosen(id)).collect();
        for mail in settled.into_iter().filter_map(|(_, call)| call.mail) {
            if let Err(error) = mail.ack() {
                tracing::warn!("{error}; that mail will be read again");
            }
        }
    }

    fn abandon(&self, id: &RequestId) {
        let call = self.all().remove(id);
        call.and_then(|call| call.waker).inspect(|waker| waker.cancel());
    }

    fn note_answered(&self, id: RequestId) {
        let has_mail = self.all().get_mut(&id).is_some_and(|call| {
            call.answered = true;
            call.mail.is_some()
        });
        if !has_mail {
            return self.abandon(&id);
        }
        let calls = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(GRACE).await;
            calls.ack_answered(|answered| *answered == id);
        });
    }

    fn end_waits(&self) {
        for call in self.all().values_mut() {
            call.must_not_wait = true;
            call.waker.iter().for_each(Waker::cancel);
        }
    }
}

pub struct Connection {
    lines: AsyncRwTransport<RoleServer, StdioReader, StdioWriter>,
    calls: OpenCalls,
}

impl Connection {
    pub fn stdio(calls: OpenCalls) -> Self {
        let (input, output) = stdio_pipes();
        Self { lines: AsyncRwTransport::new(input, output).with_max_line_length(MAX_LETTER_BYTES), calls }
    }
}

impl Transport<RoleServer> for Connection {
    type Error = io::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (id, is_result) = match &item {
            JsonRpcMessage::Response(response) => (Some(response.id.clone()), true),
            JsonRpcMessage::Error(error) => (error.id.clone(), false),
            _ => (None, false),
        };
        let (writing, calls) = (self.lines.send(item), self.calls.clone());
        async move {
            let written = writing.await;
            match id {
                Some(id) if is_result && written.is_ok() => calls.note_answered(id),
                Some(id) => calls.abandon(&id),
                None => {}
            }
            written
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.lines.receive().await;
        match &message {
            Some(JsonRpcMessage::Request(request)) => {
                self.calls.ack_answered(|_| true);
                self.calls.all().insert(request.id.clone(), OpenCall::default());
            }
            Some(JsonRpcMessage::Notification(notice)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    cancelled.params.request_id.iter().for_each(|id| self.calls.abandon(id));
                }
            }
            Some(_) => {}
            None => self.calls.end_waits(),
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
