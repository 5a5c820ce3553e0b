//! Work that needs much memory or time takes turns: one call for each caller, and two in all.

use std::{collections::BTreeMap, sync::LazyLock, time::Duration};

use parking_lot::Mutex;
use sallyport_turns::{Turn, Turns};

/// What a jq program may use, and a tool may hold when it asks for more, without a turn.
pub(crate) const LIGHT_BYTES: usize = 8 << 20;
pub(crate) const LIGHT_TIME: Duration = Duration::from_millis(100);
/// What one caller's waiting calls may hold. The rest of the shared memory is enough for two reports of the largest size.
const MAX_WAITING_BYTES: usize = 160 << 20;

/// Callers with no account count as one.
type Account = Option<String>;

static HEAVY: LazyLock<Turns<Account>> = LazyLock::new(|| Turns::new(2, 1));
static WAITING_BYTES: Mutex<BTreeMap<Account, usize>> = Mutex::new(BTreeMap::new());

#[derive(Debug, thiserror::Error)]
#[error(
    "too many of your large calls are already waiting for their turn. Repeat this one when they have ended"
)]
pub(crate) struct Crowded;

/// One call's turn, kept until the call ends.
#[derive(Default)]
pub(crate) struct Heavy(Option<Turn>);

impl Heavy {
    pub(crate) fn has_turn(&self) -> bool {
        self.0.is_some()
    }

    /// `bytes` is what the call holds while it waits.
    pub(crate) async fn take_turn(
        &mut self,
        account: Account,
        bytes: usize,
    ) -> Result<(), Crowded> {
        if self.0.is_none() {
            let _waiting = Waiting::charge(account.clone(), bytes)?;
            self.0 = Some(HEAVY.take(account).await);
        }
        Ok(())
    }
}

/// One call's part of what its caller holds while waiting.
struct Waiting {
    account: Account,
    bytes: usize,
}

impl Waiting {
    /// A caller's first waiting call is never refused.
    fn charge(account: Account, bytes: usize) -> Result<Self, Crowded> {
        let mut waiting = WAITING_BYTES.lock();
        let held = waiting.entry(account.clone()).or_default();
        if *held > 0 && *held + bytes > MAX_WAITING_BYTES {
            return Err(Crowded);
        }
        *held += bytes;
        Ok(Self { account, bytes })
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let mut waiting = WAITING_BYTES.lock();
        let held = waiting.remove(&self.account).unwrap_or_default();
        if held > self.bytes {
            waiting.insert(self.account.take(), held - self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_caller_has_its_own_room_and_gets_it_back() {
        let charge = |name: &str, bytes| Waiting::charge(Some(name.into()), bytes);
        let first = charge("busy", MAX_WAITING_BYTES - 1).unwrap();
        let second = charge("busy", 1).unwrap();
        assert!(charge("busy", 1).is_err());
        assert!(charge("other", MAX_WAITING_BYTES + 1).is_ok());
        drop(first);
        assert!(charge("busy", MAX_WAITING_BYTES).is_err());
        assert!(charge("busy", MAX_WAITING_BYTES - 1).is_ok());
        drop(second);
        assert!(WAITING_BYTES.lock().is_empty());
    }
}
