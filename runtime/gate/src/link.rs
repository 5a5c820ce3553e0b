//! A credential by link. The link only says what is wanted and for whom. Anyone can forge one, so
//! the policy and the person's own sign-in decide when it is opened.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sallyport_policy::Request;
use serde::{Deserialize, Serialize};

const MAX_LINK_BYTES: usize = 2048;

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub tool: String,
    pub request: Request,
    pub user_id: i64,
}

impl Link {
    pub fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn decode(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD
            .decode(text)
            .ok()
            .filter(|bytes| bytes.len() <= MAX_LINK_BYTES)?;
        serde_json::from_slice(&bytes).ok()
    }
}
