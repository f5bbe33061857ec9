//! Reading what a CLI has spent from its own records.

pub trait Meter: Sync {}
