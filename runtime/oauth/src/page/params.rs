//! The named values of a query or a form.

use bytes::Bytes;
use http::{Request, header};

pub(crate) struct Params(Vec<(String, String)>);

impl Params {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        // RFC 6749, section 3.1: a parameter with no value counts as absent.
        Self(
            url::form_urlencoded::parse(encoded)
                .into_owned()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    pub(crate) fn of_query(request: &Request<Bytes>) -> Self {
        Self::parse(request.uri().query().unwrap_or_default().as_bytes())
    }

    pub(crate) fn of_form(request: &Request<Bytes>) -> Option<Self> {
        Self::body_is(request, "application/x-www-form-urlencoded")
            .then(|| Self::parse(request.body()))
    }

    pub(crate) fn body_is(request: &Request<Bytes>, media_type: &str) -> bool {
        let declared = request
            .headers()
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        declared
            .and_then(|value| value.split(';').next())
            .is_some_and(|name| name.trim().eq_ignore_ascii_case(media_type))
    }

    /// The value, if exactly one was given. Of two, a proxy and we might each believe a different one.
    pub(crate) fn one(&self, name: &str) -> Option<&str> {
        let mut values = self.all(name);
        values.next().filter(|_| values.next().is_none())
    }

    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_or_repeated_parameter_has_no_value() {
        for (query, expected) in [
            ("a=x%26y+z", Some("x&y z")),
            ("a=", None),
            ("a=1&a=2", None),
            ("b=1", None),
        ] {
            assert_eq!(
                Params::parse(query.as_bytes()).one("a"),
                expected,
                "{query}"
            );
        }
    }
}
