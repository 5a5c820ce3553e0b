//! Times as analysts and consoles write them, in Unix milliseconds.

use chrono::{DateTime, SecondsFormat};

/// As milliseconds this is in 1973; as seconds, in the year 5138.
const SMALLEST_LIKELY_MILLISECONDS: i64 = 100_000_000_000;
/// In 2001.
const SMALLEST_LIKELY_SECONDS: i64 = 1_000_000_000;
pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;
pub const FORMS: &str = "Unix milliseconds, RFC 3339 with its offset (2026-12-25T08:00:00Z), or an age such as -24h or -7d";

pub fn is_in_seconds(number: i64) -> bool {
    (SMALLEST_LIKELY_SECONDS..SMALLEST_LIKELY_MILLISECONDS).contains(&number)
}

/// A console's own number, which some versions give in seconds.
pub fn of_number(number: i64) -> i64 {
    if number < SMALLEST_LIKELY_MILLISECONDS {
        number.saturating_mul(1000)
    } else {
        number
    }
}

pub fn of_rfc3339(text: &str) -> Option<i64> {
    Some(DateTime::parse_from_rfc3339(text).ok()?.timestamp_millis())
}

/// Such as `now`, `-24h` or `now-7d`.
pub fn of_age(text: &str, now: i64) -> Option<i64> {
    let text = text.to_ascii_lowercase().replace(' ', "");
    if text == "now" {
        return Some(now);
    }
    let age = text.trim_start_matches("now").strip_prefix('-')?;
    let (count, unit) = age.split_at(age.find(|letter: char| !letter.is_ascii_digit())?);
    let unit = match unit {
        "s" => 1000,
        "m" | "min" => 60_000,
        "h" => HOUR,
        "d" => DAY,
        "w" => 7 * DAY,
        _ => return None,
    };
    Some(
        now.checked_sub(count.parse::<i64>().ok()?.checked_mul(unit)?)?
            .max(1),
    )
}

pub fn text(milliseconds: i64) -> String {
    let time = DateTime::from_timestamp_millis(milliseconds);
    time.map_or_else(
        || milliseconds.to_string(),
        |time| time.to_rfc3339_opts(SecondsFormat::Secs, true),
    )
}
