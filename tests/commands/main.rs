//! The command line, as a person at a terminal or a script uses it.
#![cfg(test)]

mod app_settings;
mod call;
mod demo;
mod doctor;
mod help;
mod keygen;
mod legacy_names;
mod login;
mod mistyped;
mod setup;

use sallyport_test_support::{Fault, FaultKind, Finished};

trait Outcome {
    /// Asserts exit code 0, and returns stdout.
    fn ok(&self) -> &str;
    /// Asserts the exit code, and that stderr holds `words`.
    fn fails(&self, code: i32, words: &str) -> &Self;
    /// Asserts the exit code, and that stdout holds `words`.
    fn prints(&self, code: i32, words: &str) -> &Self;
}

impl Outcome for Finished {
    #[track_caller]
    fn ok(&self) -> &str {
        &self.prints(0, "").stdout
    }

    #[track_caller]
    fn fails(&self, code: i32, words: &str) -> &Self {
        assert!(
            self.stderr.contains(words),
            "expected `{words}` on stderr, got: {}",
            self.stderr
        );
        self.prints(code, "")
    }

    #[track_caller]
    fn prints(&self, code: i32, words: &str) -> &Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        assert!(
            self.stdout.contains(words),
            "expected `{words}` on stdout, got: {}",
            self.stdout
        );
        self
    }
}

/// This answer to every request whose path holds `path`.
fn answer(path: &str, status: u16, body: &str) -> Fault {
    Fault::on(
        path,
        usize::MAX,
        FaultKind::Reply {
            status,
            headers: Vec::new(),
            body: body.into(),
        },
    )
}

/// As Windows PowerShell's `>` saves text.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}
