use crate::Result;

/// Claims on an inbox's letters, oldest first.
pub type Claims<'a> = Box<dyn Iterator<Item = Result<Claim>> + 'a>;

/// A letter that one reader holds. Dropping the claim leaves the letter for the next reader.
pub struct Claim {
    body: Vec<u8>,
    hold: Box<dyn Hold>,
}

/// A transport's grip on one letter, which it lets go when dropped.
pub trait Hold: Send {
    /// Takes the letter out of its inbox.
    fn remove(&mut self) -> Result<()>;

    /// Makes all removals from this letter's inbox durable.
    fn sync(&mut self) -> Result<()>;

    /// Moves the letter to where a person can look at it.
    fn quarantine(&mut self, reason: &str) -> Result<()>;
}

impl Claim {
    /// For implementers of [`Transport`](crate::Transport).
    pub fn new(body: Vec<u8>, hold: impl Hold + 'static) -> Self {
        Self { body, hold: Box::new(hold) }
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
        claims.iter_mut().try_for_each(|claim| claim.hold.remove())?;
        claims.last_mut().map_or(Ok(()), |claim| claim.hold.sync())
    }

    /// Sets aside a letter that cannot be understood.
    pub fn quarantine(mut self, reason: &str) -> Result<()> {
        self.hold.quarantine(reason)
    }
}
