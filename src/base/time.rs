//! Times as they are stored: `2027-01-02T09:42:20.632693+00:00`, which sorts as text.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Error, Result};

/// The present moment.
pub fn now() -> String {
    write(Timestamp::now())
}

/// A moment in the stored form.
pub fn write(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string()
}

/// How long ago a stored time was: zero if it is ahead, `None` if it is not a time.
pub fn since(stored: &str) -> Option<Duration> {
    Some(Timestamp::now().duration_since(stored.parse().ok()?).try_into().unwrap_or_default())
}

/// The hour and minute of a stored time in `zone`, with the day unless that is today. `None` if it is not a time.
pub fn brief(stored: &str, zone: &TimeZone) -> Option<String> {
    let then = stored.parse::<Timestamp>().ok()?.to_zoned_datetime(zone.clone());
    let now = Timestamp::now().to_zoned_datetime(zone.clone());

    let format = if then.date() == now.date() { "%H:%M" } else { "%b %-d %H:%M" };
    Some(then.strftime(format).to_string())
}

/// Reads a length of time: seconds (`90`, `0.5`), or a number with a unit (`15m`, `2h`, `30d`).
pub fn parse_duration(typed: &str) -> Result<Duration> {
    let typed = typed.trim().to_lowercase();
    let duration = match typed.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => with_units(&typed),
    };
    duration.ok_or_else(|| {
        Error::invalid(format!("'{typed}' is not a length of time; write it like 90, 15m, 2h or 30d"))
    })
}

fn with_units(typed: &str) -> Option<Duration> {
    let span: jiff::Span = typed.parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}
