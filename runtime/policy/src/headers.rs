//! The few reply headers that a component may see.

use crate::location_segments;

const MAX_VALUE_BYTES: usize = 64;

pub struct ReplyHeaders {
    pub location: Option<Vec<String>>,
    pub retry_after: Option<String>,
    pub date: Option<String>,
}

impl ReplyHeaders {
    /// `header` finds a value by its lower-case name. One that repeats `token` is dropped.
    pub fn screen<'a>(header: impl Fn(&str) -> Option<&'a str>, origin: &str, token: &str) -> Self {
        let clean = |name| header(name).filter(|value| is_clean(value, token));
        let short = |name| clean(name).filter(|value| value.len() <= MAX_VALUE_BYTES).map(str::to_owned);
        Self {
            location: clean("location").and_then(|location| location_segments(location, origin)),
            retry_after: short("retry-after"),
            date: short("date"),
        }
    }

    /// The type to give [`crate::Screen::reply`], which may quote it to the component.
    pub fn content_type<'a>(value: Option<&'a str>, token: &str) -> &'a str {
        value.filter(|value| is_clean(value, token)).unwrap_or_default()
    }
}

fn is_clean(value: &str, token: &str) -> bool {
    value.is_ascii() && (token.is_empty() || !value.contains(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_long_or_repeats_the_token_is_dropped() {
        let long = format!("/service/core/v4/Users/{}", "7".repeat(MAX_VALUE_BYTES));
        for (value, token, expected) in [
            ("/service/core/v4/Users/7", "t0ken", [true; 3]),
            ("/service/core/v4/Users/7", "", [true; 3]),
            ("/service/core/v4/Users/t0ken", "t0ken", [false; 3]),
            (long.as_str(), "t0ken", [true, false, false]),
        ] {
            let seen = ReplyHeaders::screen(|_| Some(value), "https://vault.test", token);
            assert_eq!([seen.location.is_some(), seen.retry_after.is_some(), seen.date.is_some()], expected, "{value}");
            assert_eq!(ReplyHeaders::content_type(Some(value), token) == value, expected[0], "{value}");
        }
    }
}
