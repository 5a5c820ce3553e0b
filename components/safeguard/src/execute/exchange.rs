//! Sends a call's requests, and keeps what the replies said about themselves: masked and withheld parts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::envelope::Reply;
use sallyport_guest::{Notice, http};

use crate::{credential, failure, target};

const MAX_NAMES_BYTES: usize = 300;
const RETRY_PAUSES_MS: [u32; 2] = [250, 1000];
const LONGEST_RETRY_MS: u32 = 5000;
const REDIRECTED: &str = "sensitive_endpoint_redirected";

/// Why a call ends without data.
pub enum Stop {
    /// The route hands out a secret. This is answered with the right tool's call, and is no error.
    SecretRoute,
    /// The appliance answered with this status.
    Rejected(u16, String),
    Refused(http::Refusal),
    Failed(String),
}

impl From<String> for Stop {
    fn from(text: String) -> Self {
        Self::Failed(text)
    }
}

impl Stop {
    pub fn of(request: &http::Request, failure: http::Failure) -> Self {
        match failure {
            http::Failure::Refused(refusal) if refusal.rule == http::Rule::SecretRoute => {
                Self::SecretRoute
            }
            http::Failure::Refused(refusal) => Self::Refused(http::Refusal {
                text: failure::refused(request, refusal.clone()),
                ..refusal
            }),
            http::Failure::Unreadable(response) => {
                Self::Failed(failure::unreadable(request, &response))
            }
            other => Self::Failed(failure::not_sent(other)),
        }
    }

    fn may_pass(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Rejected(408 | 429 | 500.., _))
    }

    pub fn text(self) -> String {
        match self {
            Self::SecretRoute => {
                "This route returns a secret. Use Safeguard_RetrieveCredential.".into()
            }
            Self::Refused(refusal) => refusal.text,
            Self::Rejected(_, text) | Self::Failed(text) => text,
        }
    }
}

/// A 2xx answer.
pub struct Received {
    /// Well-formed JSON: null for no body, a string for plain text.
    pub data: String,
    pub location: Option<Vec<String>>,
    pub accepted_only: bool,
    /// The appliance's clock, in Unix seconds.
    pub time: Option<i64>,
    /// For an edit. If there are none, nothing was sent and `data` is the entity.
    pub changes: Option<Vec<http::Change>>,
}

#[derive(Default)]
pub struct Exchange {
    masked: BTreeSet<String>,
    withheld: Option<String>,
    /// What the last answer asked for.
    retry_after_ms: u32,
}

impl Exchange {
    pub fn send(&mut self, request: &http::Request) -> Result<Received, Stop> {
        let response = http::send(request).map_err(|failure| Stop::of(request, failure))?;
        let retry_after = response
            .retry_after
            .as_ref()
            .and_then(|seconds| seconds.parse::<u32>().ok());
        self.retry_after_ms = retry_after.unwrap_or(0).saturating_mul(1000);
        if !response.succeeded() {
            return Err(Stop::Rejected(
                response.status,
                failure::rejected(request, &response),
            ));
        }
        self.masked.extend(response.masked);
        let data = match response.body {
            http::Body::Json(json) => json,
            http::Body::Empty => "null".into(),
            http::Body::Text(text) => Value::from(text).to_string(),
            http::Body::Unexpected(what) => return Err(failure::not_json(&what).into()),
            http::Body::Withheld(what) => {
                self.withheld = Some(what);
                "null".into()
            }
            http::Body::Secret(_) | http::Body::Link(_) => return Err(Stop::SecretRoute),
        };
        let time = response
            .date
            .and_then(|date| chrono::DateTime::parse_from_rfc2822(&date).ok());
        let (location, accepted_only) = (response.location, response.status == 202);
        Ok(Received {
            data,
            location,
            accepted_only,
            time: time.map(|time| time.timestamp()),
            changes: response.changes,
        })
    }

    /// For one read among many, whose passing failure must not cost the rest.
    pub fn read_with_retries(&mut self, mut request: http::Request) -> Result<Received, Stop> {
        for pause_ms in RETRY_PAUSES_MS {
            match self.send(&request) {
                Err(stop) if stop.may_pass() => {
                    request.delay_ms = pause_ms.max(self.retry_after_ms.min(LONGEST_RETRY_MS))
                }
                outcome => return outcome,
            }
        }
        self.send(&request)
    }

    /// A further page of a list.
    pub fn read_page(&mut self, request: http::Request) -> Result<String, Stop> {
        let page = self.read_with_retries(request)?.data;
        if page.trim_start().starts_with('[') {
            Ok(page)
        } else {
            Err(failure::not_json("something that is no list").into())
        }
    }

    /// For a reply that was shortened.
    pub fn forget_masks_unless_in(&mut self, data: &str) {
        if !data.contains(sallyport_guest::MASK) {
            self.masked.clear();
        }
    }

    pub fn withheld_a_body(&self) -> bool {
        self.withheld.is_some()
    }

    pub fn notices(self) -> impl Iterator<Item = Notice> {
        let masked = (!self.masked.is_empty()).then(|| {
            let names =
                sallyport_guest::clip(&Vec::from_iter(self.masked).join(", "), MAX_NAMES_BYTES);
            Notice::new(
                "secret_fields_masked",
                format!("Secret values were masked in: {names}."),
            )
            .suggest("Never send a mask back. Secrets come only from Safeguard_RetrieveCredential.")
        });
        let withheld = self.withheld.map(|what| {
            Notice::new(
                "body_withheld",
                format!("The request succeeded. Its reply is {what}, and is not shown."),
            )
            .suggest("A person can get it from the appliance's web client.")
        });
        masked.into_iter().chain(withheld)
    }
}

/// The answer to a call of a secret route, if Safeguard_RetrieveCredential has a kind for it.
pub fn redirect(call: &super::call::Call) -> Option<Reply> {
    let message =
        "This route returns a secret, which Safeguard_Execute never fetches. Nothing was sent.";
    let data = json!({
        "error": REDIRECTED,
        "message": message,
        "refusedMethod": target::method_name(call.method),
        "refusedPath": target::path_text(&call.path),
        "next_call": credential::next_call(call.method, &call.path, &call.query)?,
    });
    Some(Reply::new(
        data.to_string(),
        vec![Notice::new(REDIRECTED, message).suggest("Make the call in data.next_call.")],
    ))
}
