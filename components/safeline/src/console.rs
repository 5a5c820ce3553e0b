//! Sends a GET to the SafeLine console and judges the envelope that comes back.
//!
//! Only `err` and the status decide. `msg` is prose that may name an address, so it goes to the log alone.

use serde_json::Value;

use sallyport_guest::{
    Method, Service,
    http::{Body, Failure, Request, Response},
};

pub type Transport<'a> = &'a dyn Fn(&Request) -> Result<Response, Failure>;

const TOKEN_REJECTED: &str =
    "the API token was rejected; put a current one in this instance's token_file and restart";

/// Why a query has no result.
pub struct Fault {
    pub cause: String,
    pub quotes_appliance: bool,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self {
            cause,
            quotes_appliance: false,
        }
    }
}

/// The instance that the host bound to this call.
pub struct Console<'a> {
    send: Transport<'a>,
    pub now_ms: u64,
    /// The gate masked something in a reply.
    pub saw_mask: bool,
    /// The console's own words about a failure, for the log.
    pub complaint: Option<String>,
}

impl<'a> Console<'a> {
    pub fn new(send: Transport<'a>, now_ms: u64) -> Self {
        Self {
            send,
            now_ms,
            saw_mask: false,
            complaint: None,
        }
    }

    /// The envelope's `data`, which is null if there is none.
    pub fn get(&mut self, path: &[&str], query: Vec<(String, String)>) -> Result<Value, Fault> {
        let path = path.iter().map(|segment| (*segment).to_owned()).collect();
        let request = Request {
            query,
            ..Request::new(Service::Safeline, Method::Get, path)
        };
        let response = (self.send)(&request).map_err(|failure| match failure {
            Failure::Refused(refusal) => refusal.text,
            Failure::Unavailable(cause) | Failure::OutcomeUnknown(cause) => cause,
            Failure::Unreadable(response) => format!("HTTP {}", response.status),
            Failure::SignedOut => {
                "the server holds no token for this instance; check its token_file".into()
            }
        })?;
        self.saw_mask |= !response.masked.is_empty();
        self.open(&response)
    }

    fn open(&mut self, response: &Response) -> Result<Value, Fault> {
        let mut envelope = match &response.body {
            Body::Json(text) => serde_json::from_str(text).unwrap_or_default(),
            _ => Value::Null,
        };
        let status = response.status;
        let err = Some(&envelope["err"])
            .filter(|err| !err.is_null() && !err.as_str().is_some_and(is_blank));
        if err.is_some() || !(200..300).contains(&status) {
            self.complaint = Some(format!(
                "HTTP {status}, err {}, msg {}",
                envelope["err"], envelope["msg"]
            ));
            return Err(rejection(response, err));
        }
        let instead = match (&mut envelope, &response.body) {
            (Value::Object(fields), _) => return Ok(fields.remove("data").unwrap_or_default()),
            (_, Body::Empty) => "an empty body",
            (_, Body::Withheld(described) | Body::Unexpected(described)) => described.as_str(),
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
            "the route was not found; check base_url, and that this SafeLine version has it"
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
    }
}
