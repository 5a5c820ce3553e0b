//! A request: first in a component's words, then in the one form that is judged and sent.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::{path::CanonicalPath, upload::Upload};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Not yet judged. It has no `Debug`, since its body may hold a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// Which of the product's APIs it is for.
    pub api: String,
    pub method: Method,
    /// Decoded segments below that API's root.
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    /// JSON text.
    pub body: Option<String>,
    #[serde(skip)]
    pub file: Option<Arc<Upload>>,
}

impl Request {
    pub fn get(api: &str, path: Vec<String>) -> Self {
        Self {
            api: api.to_owned(),
            method: Method::Get,
            path,
            query: Vec::new(),
            body: None,
            file: None,
        }
    }

    #[must_use]
    pub fn with_option(mut self, name: &str, value: impl Into<String>) -> Self {
        self.query.push((name.to_owned(), value.into()));
        self
    }
}

/// Everything of a request but its body.
#[derive(Clone, Debug)]
pub struct Target {
    pub api: String,
    pub method: Method,
    pub path: CanonicalPath,
    pub query: Vec<(String, String)>,
}

impl Target {
    /// The path and query to put on the wire, below the API's `root`.
    pub fn encode(&self, root: &str) -> String {
        let mut encoded = root.to_owned();
        for segment in self.path.segments() {
            encoded.push('/');
            encoded.extend(utf8_percent_encode(segment, RESERVED));
        }
        for (position, (name, value)) in self.query.iter().enumerate() {
            encoded.push(if position == 0 { '?' } else { '&' });
            encoded.extend(utf8_percent_encode(name, RESERVED));
            encoded.push('=');
            encoded.extend(utf8_percent_encode(value, RESERVED));
        }
        encoded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_on_the_wire() {
        let target = Target {
            api: String::new(),
            method: Method::Get,
            path: CanonicalPath::new(vec!["Settings".into(), "Trusted Servers".into()]).unwrap(),
            query: vec![("filter".into(), "Name eq 'R&D+'".into())],
        };
        let expected = "/api/Settings/Trusted%20Servers?filter=Name%20eq%20%27R%26D%2B%27";
        assert_eq!(target.encode("/api"), expected);
    }
}
