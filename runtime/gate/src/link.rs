//! A link to the person's page. It only says what is wanted and for whom. Anyone can forge one, so
//! the policy and the person's own sign-in decide when it is opened.

use std::io::Read;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use flate2::{
    Compression,
    read::{DeflateDecoder, DeflateEncoder},
};
use serde::{Deserialize, Serialize};

use crate::step::Step;

/// A longer link would not fit the cookie in which it waits during the sign-in.
const MAX_ENCODED_BYTES: usize = 2600;
const MAX_DECODED_BYTES: u64 = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub tool: String,
    /// One for a credential, or each step of a plan. None if they are parked.
    pub steps: Vec<Step>,
    /// The id under which the server holds steps that no link could.
    pub parked_as: Option<String>,
    /// The steps are the rows of a plan, and not a lone request.
    pub has_rows: bool,
    /// The id that the agent was given for undoing them.
    pub undo_id: Option<String>,
    pub user: User,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub id: i64,
    /// In a link, it only fills in the appliance's sign-in form.
    pub name: String,
}

impl Link {
    /// None if it is too long.
    pub fn encode(&self) -> Option<String> {
        let json = serde_json::to_vec(self)
            .ok()
            .filter(|json| json.len() as u64 <= MAX_DECODED_BYTES)?;
        let mut packed = Vec::new();
        DeflateEncoder::new(json.as_slice(), Compression::best())
            .read_to_end(&mut packed)
            .ok()?;
        Some(URL_SAFE_NO_PAD.encode(packed)).filter(|text| text.len() <= MAX_ENCODED_BYTES)
    }

    pub fn decode(text: &str) -> Option<Self> {
        // A link that ends a sentence is often copied with its punctuation.
        let text = text.trim_end_matches(|letter: char| {
            !letter.is_ascii_alphanumeric() && !"-_".contains(letter)
        });
        let packed = URL_SAFE_NO_PAD
            .decode(text)
            .ok()
            .filter(|_| text.len() <= MAX_ENCODED_BYTES)?;
        let mut json = Vec::new();
        DeflateDecoder::new(packed.as_slice())
            .take(MAX_DECODED_BYTES)
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }
}
