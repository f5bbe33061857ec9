//! Counts of a model's tokens, by the kinds that are priced differently.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// No token is of two kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tokens {
    /// Read by the model, with no cache involved.
    pub input: u64,
    /// Read from the provider's cache.
    pub cache_read: u64,
    /// Read by the model, and put into that cache.
    pub cache_write: u64,
    /// Written by the model, with its reasoning.
    pub output: u64,
}

impl Tokens {
    /// All that the model read, cached or not.
    pub fn all_input(self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// All four kinds.
    pub fn total(self) -> u64 {
        self.all_input().saturating_add(self.output)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.output = self.output.saturating_add(more.output);
    }
}
