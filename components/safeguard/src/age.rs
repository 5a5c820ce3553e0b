//! An age such as `-7d` as a time. A model seldom knows today's date, and the appliance has no relative ones.

use chrono::{DateTime, Utc};

const UNIT_SECONDS: [(char, i64); 4] = [('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];

pub fn time_of(age: &str, now_ms: u64) -> Option<DateTime<Utc>> {
    let age = age.strip_prefix('-')?;
    let seconds = |(unit, length): (char, i64)| {
        Some(i64::from(age.strip_suffix(unit)?.parse::<u32>().ok()?) * length)
    };
    DateTime::from_timestamp(
        (now_ms / 1000) as i64 - UNIT_SECONDS.into_iter().find_map(seconds)?,
        0,
    )
}
