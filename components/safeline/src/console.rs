//! Sends a GET to the SafeLine console and judges the envelope that comes back.
//!
//! Only `err` and the status decide. `msg` is prose that may name an address, so it goes to the log alone.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use sallyport_guest::{
    Method, Service,
    http::{Body, Failure, Request, Response},
};

pub type Transport<'a> = &'a dyn Fn(&Request) -> Result<Response, Failure>;

const TOKEN_REJECTED: &str =
    "the API token was rejected; put a current one in this instance's token_file";

/// Why a query has no result.
#[derive(Clone)]
pub struct Fault {
    pub cause: String,
    pub quotes_appliance: bool,
    /// No other route of this console would answer either.
    pub is_general: bool,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self {
            cause,
            quotes_appliance: false,
            is_general: false,
        }
    }
}

/// The instances that the host bound to this call.
pub struct Console<'a> {
    send: Transport<'a>,
    /// In Unix milliseconds, at the start of the call.
    pub now: i64,
    /// Which one the next request is for, if the call names several.
    pub instance: Option<String>,
    /// The gate masked something in a reply.
    pub saw_mask: bool,
    /// The console's own words about a failure, for the log.
    pub complaint: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    data: Option<Box<RawValue>>,
    err: Value,
    msg: Value,
}

impl<'a> Console<'a> {
    pub fn new(send: Transport<'a>, now_ms: u64) -> Self {
        Self {
            send,
            now: now_ms.cast_signed(),
            instance: None,
            saw_mask: false,
            complaint: None,
        }
    }

    /// The envelope's `data`, which is null if there is none.
    pub fn get(&mut self, path: &[&str], query: Vec<(String, String)>) -> Result<Value, Fault> {
        let data = self.get_text(path, query, 0)?;
        Ok(serde_json::from_str(data.get()).unwrap_or_default())
    }

    /// The same as JSON text, asked for after a pause.
    pub fn get_text(
        &mut self,
        path: &[&str],
        query: Vec<(String, String)>,
        delay_ms: u32,
    ) -> Result<Box<RawValue>, Fault> {
        let path = path.iter().map(|segment| (*segment).to_owned()).collect();
        let request = Request {
            instance: self.instance.clone(),
            query,
            delay_ms,
            ..Request::new(Service::Safeline, Method::Get, path)
        };
        let response = (self.send)(&request).map_err(|failure| {
            let cause = match failure {
                Failure::Refused(refusal) => refusal.text,
                Failure::Unavailable(cause) | Failure::OutcomeUnknown(cause) => cause,
                Failure::Unreadable(response) => format!("HTTP {}", response.status),
                Failure::SignedOut => {
                    "the server holds no token for this instance; check its token_file".into()
                }
            };
            Fault {
                is_general: true,
                ..cause.into()
            }
        })?;
        self.saw_mask |= !response.masked.is_empty();
        self.open(&response)
    }

    fn open(&mut self, response: &Response) -> Result<Box<RawValue>, Fault> {
        let envelope = match &response.body {
            Body::Json(text) if text.starts_with('{') => {
                serde_json::from_str::<Envelope>(text).ok()
            }
            _ => None,
        };
        let is_envelope = envelope.is_some();
        let Envelope { data, err, msg } = envelope.unwrap_or_default();
        let error = Some(&err).filter(|err| !err.is_null() && !err.as_str().is_some_and(is_blank));
        if error.is_some() || !response.succeeded() {
            self.complaint = Some(format!("HTTP {}, err {err}, msg {msg}", response.status));
            return Err(rejection(response, error));
        }
        let instead = match &response.body {
            _ if is_envelope => return Ok(data.unwrap_or_default()),
            Body::Empty => "an empty body",
            Body::Withheld(described) | Body::Unexpected(described) => described.as_str(),
            _ => "something else",
        };
        Err(format!(
            "expected SafeLine's JSON but got {instead}; check that base_url points at the console"
        )
        .into())
    }
}

/// The gate has spelt out line breaks and tabs by now.
fn is_blank(text: &str) -> bool {
    ["\\n", "\\r", "\\t"]
        .iter()
        .fold(text.to_owned(), |text, space| text.replace(space, ""))
        .trim()
        .is_empty()
}

fn rejection(response: &Response, err: Option<&Value>) -> Fault {
    let is_code = |code: &String| {
        code.len() <= 80
            && code
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_- ".contains(&byte))
    };
    let code = err
        .map(|err| err.as_str().map_or_else(|| err.to_string(), str::to_owned))
        .filter(is_code);
    let reason = match (response.status, code.as_deref()) {
        (401, _) | (_, Some("login-required")) => TOKEN_REJECTED,
        (_, Some("data-not-exist")) => "SafeLine has no such item; check the id",
        (403, _) => "access is forbidden; check that the token is an administrator's",
        (404, _) => {
            "the route was not found; check base_url, which must not end in /api, and that this SafeLine version has it"
        }
        (429, _) => "too many requests; wait, then call again",
        (300..=399 | 467, _) => {
            "the console answered with a redirect or a sign-in gate, which is never followed; \
             point base_url at the console itself"
        }
        _ => "SafeLine reported an error; its message is in this server's log",
    };
    let err_note = match (&code, err) {
        (Some(code), _) => format!(", err \"{code}\""),
        (None, Some(_)) => ", with an err that is not a plain code".into(),
        (None, None) => String::new(),
    };
    let is_wait = |wait: &&str| {
        wait.len() <= 40
            && wait
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b" ,:".contains(&b))
    };
    let wait = response.retry_after.as_deref().filter(is_wait);
    let wait_note = wait
        .map(|wait| format!(", Retry-After: {wait}"))
        .unwrap_or_default();
    Fault {
        cause: format!("{reason} (HTTP {}{err_note}{wait_note})", response.status),
        quotes_appliance: code.is_some() || wait.is_some(),
        is_general: reason == TOKEN_REJECTED,
    }
}
