//! Tokens and money together, and their words. Tokens with no price are never taken to be free.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Tokens};

/// Far above any real bill, and low enough that no sum overflows.
const MAX_NUMBER: f64 = 1e13;

/// Some spending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Amount {
    /// All of its tokens.
    pub tokens: Tokens,
    /// What those with a price cost. `None` if none has one.
    pub cents: Option<f64>,
    /// How many have no price.
    pub unpriced_tokens: u64,
}

impl Amount {
    pub(super) fn new(tokens: Tokens, cents: Option<f64>) -> Self {
        let unpriced_tokens = if cents.is_some() { 0 } else { tokens.total() };
        Self { tokens, cents, unpriced_tokens }
    }

    pub(super) fn add(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(more.unpriced_tokens);
        if let Some(cents) = more.cents {
            *self.cents.get_or_insert(0.0) += cents;
        }
    }

    /// `$1.50`, or `1.2M tokens` if some of them have no price.
    pub(super) fn briefly(&self) -> String {
        match self.cents {
            Some(cents) if self.unpriced_tokens == 0 => dollars(cents),
            _ => tokens_in_words(self.tokens.total()),
        }
    }

    /// `$1.50`, `no price`, or `$1.50 and some with no price`.
    pub fn money(&self) -> String {
        match self.cents {
            None => "no price".into(),
            Some(cents) if self.unpriced_tokens > 0 => format!("{} and some with no price", dollars(cents)),
            Some(cents) => dollars(cents),
        }
    }
}

/// `1.2M tokens, $1.50`, without whichever part it does not have; or `nothing`.
impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.tokens.total() {
            0 if self.cents.is_none() => write!(formatter, "nothing"),
            0 => write!(formatter, "{}", self.money()),
            tokens => write!(formatter, "{}, {}", tokens_in_words(tokens), self.money()),
        }
    }
}

/// `$1.50`, with more digits where a fraction of a cent needs them.
pub fn dollars(cents: f64) -> String {
    if cents > 0.0 && cents < 0.005 {
        return "under $0.0001".into();
    }
    let four_decimals = format!("{:.4}", cents / 100.0);
    let shortest = four_decimals.strip_suffix("00").or(four_decimals.strip_suffix('0'));
    format!("${}", shortest.unwrap_or(&four_decimals))
}

/// `950 tokens`, `12.8k tokens` or `5M tokens`, rounded down.
pub(super) fn tokens_in_words(tokens: u64) -> String {
    let number = match tokens {
        1 => return "1 token".into(),
        0..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{}k", (tokens / 100) as f64 / 10.0),
        _ => format!("{}M", (tokens / 10_000) as f64 / 100.0),
    };
    format!("{number} tokens")
}

/// Refuses what cannot be a number of tokens, cents or dollars.
pub(super) fn check_number(number: f64) -> Result<()> {
    if !(0.0..=MAX_NUMBER).contains(&number) {
        return Err(Error::invalid(
            "an amount must be a number that is neither negative nor beyond any real bill",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Amount;
    use crate::base::Tokens;

    #[test]
    fn only_what_is_known_to_be_free_is_said_to_cost_no_dollars() {
        let of = |input, cents| Amount::new(Tokens { input, ..Tokens::default() }, cents);
        let mut mixed = of(1_000_000, Some(150.0));
        mixed.add(of(239_999, None));

        assert_eq!(of(0, None).to_string(), "nothing");
        assert_eq!(of(12_850, None).to_string(), "12.8k tokens, no price");
        assert_eq!(of(1, Some(0.0003)).to_string(), "1 token, under $0.0001");
        assert_eq!(of(950, Some(0.0)).to_string(), "950 tokens, $0.00");
        assert_eq!(mixed.to_string(), "1.23M tokens, $1.50 and some with no price");
    }
}
