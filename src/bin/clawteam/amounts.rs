//! Money and tokens, as a person writes them.

use clawteam::{Error, Result};

pub fn parse_dollars(typed: &str) -> Result<f64> {
    let number = typed.trim().trim_start_matches('$');
    number.parse::<f64>().map_err(|cause| Error::invalid("write dollars like 25 or 1200.50").caused_by(cause))
}

pub fn parse_tokens(typed: &str) -> Result<u64> {
    let typed = typed.trim().to_lowercase();
    let (number, unit) = match (typed.strip_suffix('k'), typed.strip_suffix('m')) {
        (Some(thousands), _) => (thousands, 1e3),
        (_, Some(millions)) => (millions, 1e6),
        _ => (typed.as_str(), 1.0),
    };
    match number.parse::<f64>().map(|number| number * unit) {
        Ok(tokens) if tokens == 0.0 || tokens >= 1.0 => Ok(tokens.round() as u64),
        _ => Err(Error::invalid("write tokens like 20000, 800k or 1.5M")),
    }
}

/// Rounded to a millionth of a cent, since 0.07 * 100 is not 7.
pub fn cents_in(dollars: f64) -> f64 {
    (dollars * 1e8).round() / 1e6
}
