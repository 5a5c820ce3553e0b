//! Anyone can cause events, so those of unknown callers get only a few lines, and the rest are counted.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

const LINES_PER_PERIOD: usize = 20;
pub(crate) const PERIOD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Strangers {
    since: Option<Instant>,
    lines: usize,
    left_out: u64,
}

impl Strangers {
    /// Whether one more event gets its own line.
    pub(crate) fn admit(&mut self) -> bool {
        if self.since.is_none_or(|since| since.elapsed() >= PERIOD) {
            (self.since, self.lines) = (Some(Instant::now()), 0);
        }
        let has_room = self.lines < LINES_PER_PERIOD;
        if has_room {
            self.lines += 1;
        } else {
            self.left_out += 1;
        }
        has_room
    }

    /// The line for the events that were left out since the last such line.
    pub(crate) fn take_sum(&mut self) -> Option<Value> {
        let count = std::mem::take(&mut self.left_out);
        (count > 0).then(|| json!({"caller": "unverified", "tool": "host", "instance": null, "method": "", "route": "", "decision": "summed", "status": null, "count": count}))
    }
}
