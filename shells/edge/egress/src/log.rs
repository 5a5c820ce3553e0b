//! Log lines for the platform's stderr: scrubbed, one line each, and bounded in length and number.

use std::sync::atomic::{AtomicU32, Ordering};

use sallyport_gate::Level;
use sallyport_policy::scrub_tokens;
use serde_json::Value;

const MAX_LINES: u32 = 50;
const MAX_LINE_CHARS: usize = 1000;

/// An instance serves one request, so this counts for one call.
static LINES: AtomicU32 = AtomicU32::new(0);

/// The platform adds the time. Unlike other lines, none of these is dropped.
pub fn audit(fields: &Value) {
    let line = format!("sallyport audit: {fields}\n");
    eprint!("{line}");
}

pub fn write(level: Level, message: &str) {
    let level = match level {
        Level::Debug => return,
        Level::Info => "info",
        Level::Warn => "warn",
        Level::Error => "error",
    };
    if LINES.load(Ordering::Relaxed) < MAX_LINES {
        LINES.fetch_add(1, Ordering::Relaxed);
        // In one write, so that lines of concurrent requests do not mix.
        let line = format!("sallyport {level}: {}\n", scrub(message));
        eprint!("{line}");
    }
}

/// Tools never get the call's token, but an argument that they quote may hold one.
fn scrub(message: &str) -> String {
    let start: String = message.chars().take(MAX_LINE_CHARS).collect();
    let words = start.split(|letter: char| letter.is_whitespace() || letter.is_control());
    scrub_tokens(
        words
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" "),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_token_and_no_line_break() {
        for (message, logged) in [
            (
                "sent \"Bearer  abc\" twice",
                "sent \"Bearer [REDACTED]\" twice",
            ),
            ("t=eyJhbGciOi.x.y slmcp_AAEC", "t=[REDACTED-JWT] [REDACTED]"),
            (
                "code=abc&code_verifier=def",
                "code=[REDACTED]&code_verifier=[REDACTED]",
            ),
            ("one\r\ntwo\x1b[0m", "one two [0m"),
        ] {
            assert_eq!(scrub(message), logged);
        }
    }
}
