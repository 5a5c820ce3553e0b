//! HTTP requests and responses as plain values, so that the rules about them test natively.

use http::HeaderMap;
use serde_json::Value;

/// A request without its body. It has no `Debug`, since it holds the bearer.
pub struct Head {
    pub is_post: bool,
    pub path: String,
    pub authority: String,
    pub headers: HeaderMap,
}

impl Head {
    /// A repeated header is joined, and so matches no single expected value.
    pub fn header(&self, wanted: &str) -> Option<String> {
        let lines = self.headers.get_all(wanted).iter();
        let values: Vec<_> = lines
            .map(|line| line.to_str().unwrap_or_default().trim())
            .collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    #[cfg(test)]
    pub fn post(authority: &str, headers: &[(&str, &str)]) -> Self {
        let headers = headers
            .iter()
            .map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        Self {
            is_post: true,
            path: "/mcp".into(),
            authority: authority.into(),
            headers,
        }
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, &'static str)>,
    pub body: String,
}

impl Response {
    pub fn text(status: u16, body: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", body.into())
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn accepted() -> Self {
        Self {
            status: 202,
            headers: Vec::new(),
            body: String::new(),
        }
    }

    pub fn with(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    fn new(status: u16, content_type: &'static str, body: String) -> Self {
        let headers = vec![
            ("content-type", content_type),
            ("cache-control", "no-store"),
            ("x-content-type-options", "nosniff"),
        ];
        Self {
            status,
            headers,
            body,
        }
    }
}
