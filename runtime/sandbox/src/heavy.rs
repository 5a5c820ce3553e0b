//! Work that needs much memory or time takes turns: one call for each caller, and two in all.

use std::{sync::LazyLock, time::Duration};

use sallyport_turns::{Turn, Turns};

/// What a jq program may use, and a tool may hold when it asks for more, without a turn.
pub(crate) const LIGHT_BYTES: usize = 8 << 20;
pub(crate) const LIGHT_TIME: Duration = Duration::from_millis(100);

static HEAVY: LazyLock<Turns<Option<String>>> = LazyLock::new(|| Turns::new(2, 1));

/// One call's turn, kept until the call ends.
#[derive(Default)]
pub(crate) struct Heavy(Option<Turn>);

impl Heavy {
    pub(crate) fn has_turn(&self) -> bool {
        self.0.is_some()
    }

    /// Callers with no account count as one.
    pub(crate) async fn take_turn(&mut self, account: Option<String>) {
        if self.0.is_none() {
            self.0 = Some(HEAVY.take(account).await);
        }
    }
}
