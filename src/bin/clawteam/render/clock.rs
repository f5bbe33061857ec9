//! Times are stored in UTC, and shown in the zone that the settings name.

use clawteam::{Clawteam, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub struct Clock {
    zone: TimeZone,
}

impl Clock {
    pub fn of(clawteam: &Clawteam) -> Result<Self> {
        Ok(Self { zone: clawteam.settings().time_zone()? })
    }

    /// The date, time and zone. What is not a time is shown as it is stored.
    pub fn full(&self, stored: &str) -> String {
        let Ok(moment) = stored.parse::<Timestamp>() else { return stored.to_owned() };
        moment.to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }

    /// The hour and minute, with the day unless that is today. What is not a time is left out.
    pub fn brief(&self, stored: &str) -> String {
        let Ok(moment) = stored.parse::<Timestamp>() else { return String::new() };
        let then = moment.to_zoned_datetime(self.zone.clone());
        let now = Timestamp::now().to_zoned_datetime(self.zone.clone());

        let format = if then.date() == now.date() { "%H:%M" } else { "%b %-d %H:%M" };
        then.strftime(format).to_string()
    }
}
