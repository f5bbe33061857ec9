//! Times are stored in UTC, and shown in the zone that the settings name.

use clawteam::{Clawteam, Result, time};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub struct Clock {
    zone: TimeZone,
}

impl Clock {
    pub fn of(clawteam: &Clawteam) -> Result<Self> {
        Ok(Self { zone: clawteam.settings().time_zone()? })
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The date, time and zone. What is not a time is shown as it is stored.
    pub fn full(&self, stored: &str) -> String {
        let Ok(moment) = stored.parse::<Timestamp>() else { return stored.to_owned() };
        moment.to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }

    /// The hour and minute, with the day unless that is today. What is not a time is left out.
    pub fn brief(&self, stored: &str) -> String {
        time::brief(stored, &self.zone).unwrap_or_default()
    }
}
