//! Sends a call's requests, and keeps what the replies said about themselves: masked and withheld parts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::envelope::Reply;
use crate::{credential, failure, glue::http, notice::Notice, target};

const MAX_NAMES_BYTES: usize = 300;
const REDIRECTED: &str = "sensitive_endpoint_redirected";

/// Why a call ends without data.
pub enum Stop {
    /// The route hands out a secret. This is answered with the right tool's call, and is no error.
    SecretRoute,
    /// The appliance answered with this status.
    Rejected(u16, String),
    Failed(String),
}

impl From<String> for Stop {
    fn from(text: String) -> Self {
        Self::Failed(text)
    }
}

impl Stop {
    pub fn text(self) -> String {
        match self {
            Self::SecretRoute => failure::not_sent(http::Failure::SecretRoute),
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
}

#[derive(Default)]
pub struct Exchange {
    masked: BTreeSet<String>,
    withheld: Option<String>,
}

impl Exchange {
    pub fn send(&mut self, request: &http::Request) -> Result<Received, Stop> {
        let response = http::send(request).map_err(|why| match why {
            http::Failure::SecretRoute => Stop::SecretRoute,
            http::Failure::Refused(reason) => Stop::Failed(failure::refused(request, reason)),
            other => Stop::Failed(failure::not_sent(other)),
        })?;
        if !failure::succeeded(&response) {
            return Err(Stop::Rejected(response.status, failure::rejected(request, &response)));
        }
        self.masked.extend(response.masked);
        let data = match response.body {
            http::Body::Json(json) => json,
            http::Body::Empty => "null".into(),
            http::Body::Text(text) => Value::from(text).to_string(),
            http::Body::Withheld(what) if is_a_fault(&what) => return Err(failure::not_json(&what).into()),
            http::Body::Withheld(what) => {
                self.withheld = Some(what);
                "null".into()
            }
            http::Body::Secret(_) | http::Body::Link(_) => return Err(Stop::SecretRoute),
        };
        let time = response.date.and_then(|date| chrono::DateTime::parse_from_rfc2822(&date).ok());
        let (location, accepted_only) = (response.location, response.status == 202);
        Ok(Received { data, location, accepted_only, time: time.map(|time| time.timestamp()) })
    }

    pub fn withheld_a_body(&self) -> bool {
        self.withheld.is_some()
    }

    pub fn notices(self) -> impl Iterator<Item = Notice> {
        let masked = (!self.masked.is_empty()).then(|| {
            let names = failure::clip(&Vec::from_iter(self.masked).join(", "), MAX_NAMES_BYTES);
            Notice::new("secret_fields_masked", format!("Secret values were masked in: {names}."))
                .suggest("Never send a mask back. Secrets come only from Safeguard_RetrieveCredential.")
        });
        let withheld = self.withheld.map(|what| {
            Notice::new("body_withheld", format!("The request succeeded. Its reply is {what}, and is not shown."))
                .suggest("A person can get it from the appliance's web client.")
        });
        masked.into_iter().chain(withheld)
    }
}

/// Files and bare strings are withheld by design. A page, or text that should have been JSON, means trouble.
fn is_a_fault(withheld: &str) -> bool {
    ["HTML", "JSON", " of text/", " of application/xml"].iter().any(|word| withheld.contains(word))
}

/// The answer to a call of a secret route, if Safeguard_RetrieveCredential has a kind for it.
pub fn redirect(call: &super::call::Call) -> Option<Reply> {
    let message = "This route returns a secret, which Safeguard_Execute never fetches. Nothing was sent.";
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
