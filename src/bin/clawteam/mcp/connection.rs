//! Standard input and output as rmcp's transport, watched for what opens, settles and abandons a call.
//!
//! Mail is acked only once its answer has been written. A client ignores the answer to a call that
//! it has cancelled, and the two can cross, so the ack also waits for the client's next request or
//! for a short grace.

use std::io;
use std::time::Duration;

use clawteam::transport::MAX_LETTER_BYTES;
use rmcp::RoleServer;
use rmcp::model::{ClientNotification, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};

use super::open_calls::OpenCalls;

const GRACE: Duration = Duration::from_millis(500);

pub struct Connection {
    lines: AsyncRwTransport<RoleServer, StdioReader, StdioWriter>,
    open_calls: OpenCalls,
}

impl Connection {
    pub fn stdio(open_calls: OpenCalls) -> Self {
        let (input, output) = stdio_pipes();
        let lines = AsyncRwTransport::new(input, output).with_max_line_length(MAX_LETTER_BYTES);
        Self { lines, open_calls }
    }
}

impl Transport<RoleServer> for Connection {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let is_result = matches!(message, JsonRpcMessage::Response(_));
        let answered_call = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let open_calls = self.open_calls.clone();
        let writing = self.lines.send(message);

        async move {
            let written = writing.await;
            if let Some(id) = answered_call {
                if is_result && written.is_ok() {
                    settle(open_calls, id);
                } else {
                    open_calls.abandon(&id);
                }
            }
            written
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.lines.receive().await;
        match &message {
            Some(JsonRpcMessage::Request(request)) => {
                // A cancellation of an answered call would have come before this request.
                self.open_calls.ack_all_answered();
                self.open_calls.open(request.id.clone());
            }
            Some(JsonRpcMessage::Notification(message)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.open_calls.abandon(id);
                }
            }
            Some(_) => {}
            None => self.open_calls.end_waits(),
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}

/// Settles a call whose answer has been written: at once, or after the grace if it holds mail.
fn settle(open_calls: OpenCalls, id: RequestId) {
    open_calls.note_answered(&id);
    if !open_calls.has_mail(&id) {
        open_calls.ack_if_answered(&id);
        return;
    }

    // The runtime owns this task. If the server ends first, `serve` does the ack.
    tokio::spawn(async move {
        tokio::time::sleep(GRACE).await;
        open_calls.ack_if_answered(&id);
    });
}
