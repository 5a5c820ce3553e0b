//! A review that is open in a browser: the person's token and what they were shown.
//!
//! The form holds it sealed, and a cookie holds the key. So no replica stores it, and neither
//! whoever reads the page nor another port that gets the cookie can use the token.

use std::time::Duration;

use cookie::Cookie;
use sallyport_gate::{Seal, random_text};
use serde::{Deserialize, Serialize};

use super::{opened::Opened, problem::Problem};
use crate::page::{
    browser::{Browser, SIGN_IN_SECONDS},
    params::Params,
};

/// After this, the person's sign-in is revoked.
pub(super) const TIME_TO_DECIDE: Duration = Duration::from_secs(SIGN_IN_SECONDS as u64);

const PURPOSE: &str = "review";

#[derive(Serialize, Deserialize)]
pub(super) struct OpenReview {
    pub token: String,
    /// Of the preview that was shown.
    pub digest: String,
    /// The link that it was made for.
    pub link: String,
}

impl OpenReview {
    /// The form's field, and the cookie.
    pub fn park(&self, browser: &Browser<'_>) -> Option<(String, Cookie<'static>)> {
        let (id, key) = (random_text(12), Seal::generate_key());
        let sealed = Seal::parse(&key).ok()?.seal(PURPOSE, self);
        Some((format!("{id}.{sealed}"), browser.park(&slot(&id), &key)?))
    }

    /// The review that a form answers, once. With the cookie that removes its key.
    pub fn take(
        browser: &Browser<'_>,
        opened: &Opened,
        form: &Params,
    ) -> Result<(Self, Cookie<'static>), Problem> {
        let resume = || {
            let (id, sealed) = form.one("review")?.split_once('.')?;
            let (key, removal) = browser.resume::<String>(&slot(id))?;
            let open: Self = Seal::parse(&key).ok()?.open(PURPOSE, sealed)?;
            let is_current = open.link == opened.encoded
                && opened.safeguard.server.is_first_use(id, TIME_TO_DECIDE);
            is_current.then_some((open, removal))
        };
        resume().ok_or(Problem::NotStarted)
    }
}

fn slot(id: &str) -> String {
    format!("review-{id}")
}
