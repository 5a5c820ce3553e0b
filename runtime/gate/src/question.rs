//! Questions to the person behind the client, as MCP elicitation puts them.
//!
//! Up to protocol 2025-11-25 a client is asked in the middle of the call. Since 2026-07-28 it gets
//! the question as the call's result and repeats the call: that is a [`RoundTrip`].

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{caller::Caller, random::random_text, seal::Seal};

/// How long a person has to answer.
pub const ANSWER_SECONDS: u64 = 120;
const PURPOSE: &str = "question";
/// The name of the one input request.
const KEY: &str = "answer";

pub struct Question {
    message: String,
    kind: Kind,
}

enum Kind {
    Form { field: &'static str, schema: Value },
    Url(String),
}

#[derive(Clone)]
pub enum Answer {
    /// With the form's content.
    Accepted(Value),
    Declined,
    CannotAsk,
    /// The question becomes this call's result.
    Deferred,
}

/// The kinds of question that a client can show.
#[derive(Clone, Copy, Default)]
pub struct Offers {
    pub form: bool,
    pub url: bool,
}

impl Question {
    /// A form with one field.
    pub fn form(message: String, field: &'static str, schema: Value) -> Self {
        Self {
            message,
            kind: Kind::Form { field, schema },
        }
    }

    pub fn open(message: String, url: &str) -> Self {
        Self {
            message,
            kind: Kind::Url(url.to_owned()),
        }
    }

    /// The parameters of `elicitation/create`.
    pub fn parameters(&self) -> Value {
        match &self.kind {
            Kind::Url(url) => {
                json!({"mode": "url", "message": self.message, "url": url, "elicitationId": random_text(12)})
            }
            Kind::Form { field, schema } => {
                let required = if schema["default"] == true {
                    vec![]
                } else {
                    vec![field]
                };
                let form =
                    json!({"type": "object", "properties": {*field: schema}, "required": required});
                json!({"mode": "form", "message": self.message, "requestedSchema": form})
            }
        }
    }
}

impl Answer {
    /// From the result of `elicitation/create`.
    pub fn from_result(result: &Value) -> Self {
        if result["action"] == "accept" {
            Self::Accepted(result["content"].clone())
        } else {
            Self::Declined
        }
    }

    pub fn is_yes(&self, field: &str) -> bool {
        matches!(self, Self::Accepted(content) if content[field] == true)
    }
}

impl Offers {
    /// From the client's `elicitation` capability. An empty one means forms.
    pub fn of(elicitation: &Value) -> Self {
        let url = elicitation["url"].is_object();
        Self {
            form: elicitation.is_object() && (elicitation["form"].is_object() || !url),
            url,
        }
    }

    pub fn include(self, question: &Question) -> bool {
        match question.kind {
            Kind::Form { .. } => self.form,
            Kind::Url(_) => self.url,
        }
    }
}

/// One call of a 2026-07-28 client. An answer counts only beside sealed state for that very question.
pub struct RoundTrip<'a> {
    pub seal: &'a Seal,
    pub caller: &'a Caller,
    pub tool: &'a str,
    /// In Unix seconds.
    pub now: u64,
}

/// A question as a call's result.
pub struct Deferred {
    pub input_requests: Value,
    pub request_state: String,
}

#[derive(Serialize, Deserialize)]
struct State {
    digest: String,
    expires: u64,
    nonce: String,
}

impl RoundTrip<'_> {
    pub fn defer(&self, subject: &str, question: &Question) -> Deferred {
        let state = State {
            digest: self.digest(subject),
            expires: self.now + ANSWER_SECONDS,
            nonce: random_text(16),
        };
        Deferred {
            input_requests: json!({KEY: {"method": "elicitation/create", "params": question.parameters()}}),
            request_state: self.seal.seal(PURPOSE, &state),
        }
    }

    /// The answer that came with a repeated call.
    ///
    /// `is_first_use` gets the question's nonce and the time at which it expires.
    pub fn answer(
        &self,
        subject: &str,
        request_state: &str,
        input_responses: &Value,
        is_first_use: impl FnOnce(&str, u64) -> bool,
    ) -> Option<Answer> {
        let result = input_responses
            .get(KEY)
            .filter(|result| result.is_object())?;
        let state: State = self.seal.open(PURPOSE, request_state)?;
        let is_live = state.digest == self.digest(subject) && state.expires >= self.now;
        (is_live && is_first_use(&state.nonce, state.expires)).then(|| Answer::from_result(result))
    }

    fn digest(&self, subject: &str) -> String {
        hex::encode(Sha256::digest(
            json!([self.caller.digest(), self.tool, subject]).to_string(),
        ))
    }
}
