//! A request and a reply as plain data, so that the appliances' logic needs no I/O.

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::Full;
use serde::Serialize;
use serde_json::Value;

pub struct Call {
    pub method: String,
    pub path: String,
    pub query: String,
    pub params: Params,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Call {
    pub fn new(head: http::request::Parts, body: Bytes) -> Self {
        let query = head.uri.query().unwrap_or_default().to_owned();
        Self {
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            params: Params::parse(query.as_bytes()),
            query,
            headers: head.headers,
            body,
        }
    }

    /// Empty if absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }

    /// The origin by which the client knows this appliance.
    pub fn origin(&self) -> String {
        format!("https://{}", self.header("host"))
    }

    /// `Null` if the body is empty or not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The fields of a body that is a JSON object or a form, then those of the query.
    pub fn fields(&self) -> Params {
        let mut fields = match self.json() {
            Value::Object(object) => Params(
                object
                    .iter()
                    .map(|(name, value)| (name.clone(), text(value)))
                    .collect(),
            ),
            _ => Params::parse(&self.body),
        };
        fields.0.extend(self.params.0.iter().cloned());
        fields
    }
}

/// Decoded name and value pairs.
pub struct Params(pub Vec<(String, String)>);

impl Params {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// Names ignore case, and an empty value counts as absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        let pair = self
            .0
            .iter()
            .find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_empty());
        pair.map(|(_, value)| value.as_str())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Bytes::new(),
        }
    }

    pub fn bytes(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
        .header("content-type", content_type)
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self::bytes(status, "text/plain; charset=utf-8", body.to_owned())
    }

    pub fn json(status: u16, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) => Self::bytes(status, "application/json; charset=utf-8", body),
            Err(error) => Self::text(500, &error.to_string()),
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn into_response(self) -> http::Response<Full<Bytes>> {
        let mut response = http::Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Full::new(self.body)).unwrap_or_else(|error| {
            Self::text(
                500,
                &format!("The simulator cannot send this reply: {error}"),
            )
            .into_response()
        })
    }
}

/// A scalar as it would stand in a URL.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(string) => string.clone(),
        other => other.to_string(),
    }
}
