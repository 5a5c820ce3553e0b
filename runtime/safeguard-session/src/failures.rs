//! Sign-ins that failed for a passing reason. Calls share one attempt, and repeated failures space attempts out.

use std::time::{Duration, Instant};

use crate::rsts::SignInError;

const LONGEST_PAUSE_SECONDS: u64 = 30;

#[derive(Default)]
pub(crate) struct Failures {
    latest: Option<(Instant, SignInError)>,
    in_a_row: u32,
}

impl Failures {
    pub(crate) fn note(&mut self, error: Option<&SignInError>) {
        // A certificate is for the person to decide on, and the next attempt follows at once.
        let error = error.filter(|error| {
            !matches!(
                error,
                SignInError::Wire(sallyport_upstream::WireError::Distrusted(_))
            )
        });
        self.latest = error.map(|error| (Instant::now(), error.clone()));
        self.in_a_row = if error.is_some() {
            self.in_a_row.saturating_add(1)
        } else {
            0
        };
    }

    /// The failure that also answers a call that asked at this time.
    pub(crate) fn standing_for(&self, asked: Instant) -> Option<SignInError> {
        let (ended, error) = self.latest.as_ref()?;
        let seconds = match self.in_a_row {
            ..=1 => 0,
            count => 2_u64.saturating_pow(count - 2).min(LONGEST_PAUSE_SECONDS),
        };
        (asked < *ended + Duration::from_secs(seconds)).then(|| error.clone())
    }
}
