//! A review that is open in a browser: the person's token and what they were shown.
//!
//! The form holds it sealed, and a cookie holds the key. So no replica stores it, and neither
//! whoever reads the page nor another port that gets the cookie can use the token.

use cookie::Cookie;
use sallyport_gate::{Seal, random_text};
use serde::{Deserialize, Serialize};

use crate::page::browser::Browser;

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

    /// With its id, and the cookie that removes its key.
    pub fn resume<'a>(
        browser: &Browser<'_>,
        field: &'a str,
    ) -> Option<(Self, &'a str, Cookie<'static>)> {
        let (id, sealed) = field.split_once('.')?;
        let (key, removal) = browser.resume::<String>(&slot(id))?;
        Some((Seal::parse(&key).ok()?.open(PURPOSE, sealed)?, id, removal))
    }
}

fn slot(id: &str) -> String {
    format!("review-{id}")
}
