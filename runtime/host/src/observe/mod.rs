//! What an operator can see: logs, the audit chain and metrics. None of them may hold a secret.

mod audit;
mod logging;
pub(crate) mod metrics;
mod scrub;

pub(crate) use audit::Entry;
pub use audit::{Audit, verify_audit};
pub use logging::{Console, LogSettings, start_logging};
pub use metrics::{refusal as count_refusal, render_metrics};
pub(crate) use scrub::Held;
pub use scrub::scrub;
