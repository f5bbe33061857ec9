//! Reading a letter takes two steps, so that a reader that dies between them loses nothing: it
//! claims the letter, which hides it from other readers, and acks it once it has acted on it.

use crate::Result;

/// Claims on an inbox's letters, oldest first.
pub type Claims<'a> = Box<dyn Iterator<Item = Result<Claim>> + 'a>;

/// A letter that one reader has to itself. Dropping the claim leaves the letter for the next reader.
pub struct Claim {
    body: Vec<u8>,
    guard: Box<dyn ClaimGuard>,
}

/// A transport's side of a [`Claim`]. It keeps other readers from the letter until it is dropped.
pub trait ClaimGuard: Send {
    /// Takes the letter out of its inbox.
    fn remove(&mut self) -> Result<()>;

    /// Makes all removals from this letter's inbox durable.
    fn sync(&mut self) -> Result<()>;

    /// Moves the letter to where a person can look at it.
    fn quarantine(&mut self, reason: &str) -> Result<()>;
}

impl Claim {
    /// For implementers of [`Transport`](crate::Transport).
    pub fn new(body: Vec<u8>, guard: impl ClaimGuard + 'static) -> Self {
        Self { body, guard: Box::new(guard) }
    }

    /// The letter's bytes.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Removes the letter for good. Call this after acting on it.
    pub fn ack(self) -> Result<()> {
        Self::ack_all(vec![self])
    }

    /// Acks claims on one inbox, with one sync for all of them.
    pub fn ack_all(mut claims: Vec<Self>) -> Result<()> {
        for claim in &mut claims {
            claim.guard.remove()?;
        }
        match claims.last_mut() {
            Some(last) => last.guard.sync(),
            None => Ok(()),
        }
    }

    /// Sets aside a letter that cannot be understood.
    pub fn quarantine(mut self, reason: &str) -> Result<()> {
        self.guard.quarantine(reason)
    }
}
