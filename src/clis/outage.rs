//! Telling that a CLI is at a usage limit, or that its provider is failing.

pub trait OutageSigns: Sync {}
