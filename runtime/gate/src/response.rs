//! What a tool gets back from the gate. Nothing here holds a secret from the appliance.

use sallyport_policy::{Change, Refusal, is_too_dense};
use serde_json::Value;

use crate::preview::StepPreview;

/// Any HTTP answer, 4xx and 5xx included.
#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub payload: Payload,
    /// The names of the fields that were masked.
    pub masked: Vec<String>,
    /// `Location`, as segments below the API's root. None if it leaves the appliance.
    pub location: Option<Vec<String>>,
    pub retry_after: Option<String>,
    pub date: Option<String>,
    /// For an edit. If there are none, nothing was sent and the payload is the entity.
    pub changes: Option<Vec<Change>>,
}

#[derive(Default)]
pub enum Payload {
    #[default]
    Empty,
    Json(String),
    Text(String),
    Withheld(String),
    Unexpected(String),
    /// The handle of a credential that the gate holds until the call ends.
    Secret(u32),
    /// Nothing was fetched: the person gets the credential at this address.
    Link(String),
}

impl Response {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Null for any other payload, and for one whose tree would be too large.
    pub fn json(&self) -> Value {
        match &self.payload {
            Payload::Json(text) if !is_too_dense(text.as_bytes()) => {
                serde_json::from_str(text).unwrap_or_default()
            }
            _ => Value::Null,
        }
    }
}

/// Why there is no response. Each text gives the cause and the next step.
pub enum Stop {
    /// A rule or the person said no. Nothing was sent.
    Refused(Refusal),
    /// No sign-in is held, and this request does not start one.
    SignedOut,
    /// Sign-in, the connection or the reply failed, and nothing changed on the appliance.
    Unavailable(String),
    /// The write was not sent, because reading what it would change got this answer.
    Unreadable(Box<Response>),
    /// A write left but no answer arrived, so it may have been applied. It is never sent again.
    OutcomeUnknown(String),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// What the gate would do with a request.
pub enum Judgement {
    Allowed,
    NeedsConfirmation,
    Refused(Refusal),
}

/// A write as it would go, had it not been a dry run.
pub struct DryRun {
    pub judgement: Judgement,
    /// With its secrets masked. For an edit, the whole entity.
    pub body: Option<Value>,
    /// The entity at the request's path, if it was read.
    pub current: Option<Value>,
    pub preview: StepPreview,
}
