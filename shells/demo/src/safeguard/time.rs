//! Times as the appliance writes and reads them.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeDelta, Utc};
use serde_json::Value;

pub type Time = DateTime<Utc>;

pub fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn now() -> String {
    stamp(Utc::now())
}

/// ISO 8601; a missing offset or time of day means UTC or midnight.
pub fn parse(text: &str) -> Option<Time> {
    DateTime::parse_from_rfc3339(text)
        .map(|time| time.to_utc())
        .or_else(|_| text.parse::<NaiveDateTime>().map(|time| time.and_utc()))
        .or_else(|_| {
            text.parse::<NaiveDate>()
                .map(|day| day.and_time(NaiveTime::MIN).and_utc())
        })
        .ok()
}

pub fn of(value: &Value) -> Option<Time> {
    value.as_str().and_then(parse)
}

/// Reads the data file's `@-12m`, `@-3h` and `@-6d`.
pub fn age(text: &str) -> Option<TimeDelta> {
    let text = text.strip_prefix("@-")?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let count = count.parse().ok()?;
    match unit {
        "m" => TimeDelta::try_minutes(count),
        "h" => TimeDelta::try_hours(count),
        "d" => TimeDelta::try_days(count),
        _ => None,
    }
}
