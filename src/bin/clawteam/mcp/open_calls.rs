//! Ties the mail in an answer to the fate of that answer.
//!
//! A call is open from the reading of its request until it is settled or abandoned. Settling it acks its
//! mail. Abandoning it ends its wait and drops its mail, which then is unread again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clawteam::mailbox::Delivery;
use clawteam::transport::Waker;
use rmcp::model::RequestId;

#[derive(Clone, Default)]
pub struct OpenCalls(Arc<Mutex<HashMap<RequestId, OpenCall>>>);

#[derive(Default)]
struct OpenCall {
    /// Ends its wait, if it has begun one.
    waker: Option<Waker>,
    /// The client has gone, so a wait would be in vain.
    must_not_wait: bool,
    mail: Option<Delivery>,
    is_answered: bool,
}

impl OpenCalls {
    pub fn open(&self, id: RequestId) {
        self.lock().insert(id, OpenCall::default());
    }

    /// Has a wait end when its call is abandoned, or at once if it already is.
    pub fn note_waiting(&self, id: &RequestId, waker: Waker) {
        match self.lock().get_mut(id) {
            Some(call) if !call.must_not_wait => call.waker = Some(waker),
            _ => waker.cancel(),
        }
    }

    /// Keeps mail claimed until its call is settled. An abandoned call's mail is released at once.
    pub fn hold_mail(&self, id: &RequestId, mail: Delivery) {
        if let Some(call) = self.lock().get_mut(id) {
            call.mail = Some(mail);
        }
    }

    pub fn has_mail(&self, id: &RequestId) -> bool {
        self.lock().get(id).is_some_and(|call| call.mail.is_some())
    }

    /// Notes that the call's answer has been written in full.
    pub fn note_answered(&self, id: &RequestId) {
        if let Some(call) = self.lock().get_mut(id) {
            call.is_answered = true;
        }
    }

    /// Settles the call, if it is still open and its answer has been written.
    pub fn ack_if_answered(&self, id: &RequestId) {
        self.ack_answered(|answered| answered == id);
    }

    /// Settles every call whose answer has been written.
    pub fn ack_all_answered(&self) {
        self.ack_answered(|_| true);
    }

    fn ack_answered(&self, is_chosen: impl Fn(&RequestId) -> bool) {
        // Collected first, so that the lock is not held while files are removed.
        let settled: Vec<_> = self.lock().extract_if(|id, call| call.is_answered && is_chosen(id)).collect();
        for mail in settled.into_iter().filter_map(|(_, call)| call.mail) {
            if let Err(error) = mail.ack() {
                tracing::warn!("{error}; that mail will be read again");
            }
        }
    }

    pub fn abandon(&self, id: &RequestId) {
        let call = self.lock().remove(id);
        if let Some(waker) = call.and_then(|call| call.waker) {
            waker.cancel();
        }
    }

    /// Ends every wait, and those yet to begin. The calls stay open, and are answered with what they have.
    pub fn end_waits(&self) {
        for call in self.lock().values_mut() {
            call.must_not_wait = true;
            if let Some(waker) = &call.waker {
                waker.cancel();
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, OpenCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
