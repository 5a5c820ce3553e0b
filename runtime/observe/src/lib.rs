//! What an operator can see: logs, the audit chain and metrics. None of them may hold a secret.

mod audit;
mod chain;
mod console;
mod logging;
pub mod metrics;
mod scrub;
mod strangers;

pub use audit::Audit;
pub use chain::{Verified, verify_audit};
pub use console::{Console, flush_console};
pub use logging::{LogSettings, start_logging};
pub use scrub::{Held, scrub};

/// Seconds since 1970.
pub fn unix_now() -> u64 {
    chrono::Utc::now().timestamp().unsigned_abs()
}
