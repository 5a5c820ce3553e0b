//! An age such as `-7d` as a time. A model seldom knows today's date, and the appliance has no relative ones.

use chrono::{DateTime, Months, TimeDelta, Utc};

pub fn time_of(age: &str, now_ms: u64) -> Option<DateTime<Utc>> {
    let age = age.strip_prefix('-')?;
    let (count, unit) = age.split_at(age.find(|letter: char| !letter.is_ascii_digit())?);
    let count: u32 = count.parse().ok()?;
    let now = DateTime::from_timestamp((now_ms / 1000).cast_signed(), 0)?;
    let seconds = match unit {
        "m" | "min" => 60,
        "h" => 3600,
        "d" => 86_400,
        "w" => 604_800,
        "mo" => return now.checked_sub_months(Months::new(count)),
        "y" => return now.checked_sub_months(Months::new(count.checked_mul(12)?)),
        _ => return None,
    };
    now.checked_sub_signed(TimeDelta::try_seconds(i64::from(count) * seconds)?)
}
