//! What a command printed: collected whole, then masked, and only then tamed and cut.

use std::time::Duration;

use sallyport_gate::Ran;
use sallyport_policy::{LoginSecret, is_invisible};
use serde_json::json;
use zeroize::Zeroizing;

use crate::mask::Mask;

/// Far more than is shown, so that a secret which starts in the shown part is whole here.
const KEPT_BYTES: usize = 128 << 10;
const SHOWN_STDOUT_BYTES: usize = 10_000;
const SHOWN_STDERR_BYTES: usize = 3_000;

#[derive(Default)]
pub(crate) struct Output {
    pub stdout: Stream,
    pub stderr: Stream,
}

#[derive(Default)]
pub(crate) struct Stream {
    kept: Zeroizing<Vec<u8>>,
    total: u64,
}

pub(crate) enum End {
    Exit(u32),
    /// By a signal.
    Killed,
    TimeLimit(Duration),
    /// The connection ended with no exit status.
    Lost,
}

impl Output {
    pub fn finish(self, end: End, secret: &LoginSecret) -> Ran {
        let mask = Mask::of(secret);
        let is_interrupted = !matches!(end, End::Exit(_));
        let exit_status = if let End::Exit(status) = end {
            Some(status)
        } else {
            None
        };
        let mut output = json!({"exitStatus": exit_status});
        match end {
            End::Exit(_) => {}
            End::Killed => output["ended"] = "killed".into(),
            End::Lost => output["ended"] = "connection_lost".into(),
            End::TimeLimit(limit) => {
                (output["ended"], output["seconds"]) = ("time_limit".into(), limit.as_secs().into())
            }
        }
        for (name, stream, room) in [
            ("stdout", self.stdout, SHOWN_STDOUT_BYTES),
            ("stderr", self.stderr, SHOWN_STDERR_BYTES),
        ] {
            let is_partial = stream.total > stream.kept.len() as u64;
            let masked = mask.apply(&stream.kept, is_partial || is_interrupted);
            let (text, is_cut) = tamed(&String::from_utf8_lossy(&masked), room);
            output[name] = text.into();
            if is_cut || is_partial {
                output[format!("{name}Bytes")] = stream.total.into();
            }
        }
        Ran {
            exit_status,
            output,
        }
    }
}

impl Stream {
    pub fn push(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES - self.kept.len();
        self.kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.total += bytes.len() as u64;
    }
}

/// Spells out what a reader would not see, but for line ends and tabs. True if it did not all fit.
fn tamed(text: &str, room: usize) -> (String, bool) {
    let mut shown = String::new();
    for letter in text.replace("\r\n", "\n").chars() {
        if shown.len() >= room {
            return (shown, true);
        }
        match letter {
            '\n' | '\t' => shown.push(letter),
            _ if is_invisible(letter) => shown.extend(letter.escape_unicode()),
            _ => shown.push(letter),
        }
    }
    (shown, false)
}
