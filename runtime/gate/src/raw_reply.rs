//! A reply as it came off the wire. Only this module opens one, and only through the product.

use std::any::Any;

use percent_encoding::percent_decode_str;
use sallyport_policy::{Body, Product, Reply, Route, Secret, Unmasked};
use zeroize::Zeroizing;

use crate::response::{Payload, Response};

/// A larger reply is screened off the threads that calls share.
const SMALL_BYTES: usize = 512 << 10;
const MAX_HEADER_BYTES: usize = 64;

/// A platform makes one from what it received:
///
/// ```
/// let reply = sallyport_gate::RawReply::new(200, |_| None, b"\"hunter2\"".to_vec(), "token");
/// ```
///
/// From then on only the gate can read it:
///
/// ```compile_fail,E0616
/// let reply = sallyport_gate::RawReply::new(200, |_| None, b"\"hunter2\"".to_vec(), "token");
/// let secret = reply.bytes;
/// ```
pub struct RawReply {
    status: u16,
    content_type: Option<String>,
    file_name: Option<String>,
    location: Option<String>,
    retry_after: Option<String>,
    date: Option<String>,
    bytes: Vec<u8>,
    token: Zeroizing<String>,
    _held: Option<Box<dyn Any + Send + Sync>>,
}

/// What screening needs to know of the request.
pub(crate) struct Asked {
    pub route: Route,
    pub secrets: Zeroizing<Vec<String>>,
    /// The scheme and host that it went to.
    pub origin: String,
    /// An edit must send this entity back.
    pub is_for_edit: bool,
}

pub(crate) struct Opened {
    /// Its payload is empty if there is a secret.
    pub response: Response,
    pub secret: Option<Secret>,
    /// If it was asked for, and the reply is JSON.
    pub unmasked: Option<Unmasked>,
}

impl RawReply {
    /// `header` finds a value by its lower-case name. `token` is the one that was sent, or empty.
    pub fn new<'a>(
        status: u16,
        header: impl Fn(&str) -> Option<&'a str>,
        bytes: Vec<u8>,
        token: &str,
    ) -> Self {
        let is_clean =
            |value: &&str| value.is_ascii() && (token.is_empty() || !value.contains(token));
        let clean = |name| header(name).filter(is_clean).map(str::to_owned);
        let short = |name| clean(name).filter(|value| value.len() <= MAX_HEADER_BYTES);
        Self {
            status,
            content_type: clean("content-type"),
            file_name: clean("content-disposition").as_deref().and_then(file_name),
            location: clean("location"),
            retry_after: short("retry-after"),
            date: short("date"),
            bytes,
            token: Zeroizing::new(token.to_owned()),
            _held: None,
        }
    }

    /// Keeps something, such as a share of memory, until the reply has been screened.
    #[must_use]
    pub fn holding(self, held: impl Any + Send + Sync) -> Self {
        Self {
            _held: Some(Box::new(held)),
            ..self
        }
    }

    pub(crate) fn status(&self) -> u16 {
        self.status
    }

    /// The status as far as it judges the token.
    pub(crate) fn token_status(&self, product: &dyn Product) -> u16 {
        if product.rejects_token(&self.bytes) {
            401
        } else {
            self.status
        }
    }

    pub(crate) fn is_large(&self) -> bool {
        self.bytes.len() > SMALL_BYTES
    }

    pub(crate) fn screen(self, product: &dyn Product, asked: &Asked) -> Opened {
        let mut bytes = self.bytes;
        if !asked
            .route
            .effects
            .contains(sallyport_policy::Effects::REVEALS)
        {
            replace_lone_surrogates(&mut bytes);
        }
        let entities = product
            .entities()
            .filter(|_| asked.is_for_edit && !sallyport_policy::is_too_dense(&bytes));
        let unmasked = entities.and_then(|entities| {
            let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            Some(entities.carry_over(serde_json::from_slice(json).ok()?))
        });
        let reply = Reply {
            status: self.status,
            content_type: self.content_type.as_deref().unwrap_or_default(),
            bytes,
            token: &self.token,
            sent_secrets: &asked.secrets,
        };
        let screened = product.screen(&asked.route, reply);
        let (payload, secret) = match screened.body {
            Body::Empty => (Payload::Empty, None),
            Body::Json(json) => (Payload::Json(json), None),
            Body::Text(text) => (Payload::Text(text), None),
            Body::Withheld(what) => (Payload::Withheld(what), None),
            Body::Unexpected(what) => (Payload::Unexpected(what), None),
            Body::Secret(mut secret) => {
                secret.file_name = self.file_name;
                (Payload::Empty, Some(secret))
            }
        };
        let response = Response {
            status: self.status,
            payload,
            masked: screened.masked,
            location: self
                .location
                .and_then(|location| location_segments(&location, &asked.origin, product.roots())),
            retry_after: self.retry_after,
            date: self.date,
            changes: None,
        };
        Opened {
            response,
            secret,
            unmasked,
        }
    }
}

/// From `Content-Disposition`. The encoded form, which can hold any letter, wins.
fn file_name(disposition: &str) -> Option<String> {
    let parameter = |name| {
        disposition
            .split(';')
            .find_map(|part| part.trim().strip_prefix(name))
    };
    let encoded = parameter("filename*=UTF-8''")
        .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
    encoded
        .or_else(|| Some(parameter("filename=")?.trim_matches('"').to_owned()))
        .filter(|name| !name.is_empty())
}

/// .NET can cut a text inside a pair of `\u` escapes. One such character must not cost a whole list.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut position = 0;
    while let Some(offset) = json
        .get(position..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        let at = position + offset;
        position = match (unit_at(json, at), unit_at(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
}

/// None if the header leaves `origin`, or is below none of the APIs' roots.
fn location_segments(location: &str, origin: &str, roots: &[(&str, &str)]) -> Option<Vec<String>> {
    let (lower, origin) = (location.to_ascii_lowercase(), origin.to_ascii_lowercase());
    // Behind a neighbour that ends TLS, the appliance still names itself with https.
    let over_tls = origin.replacen("http://", "https://", 1);
    let prefixes = [format!("{origin}:443"), origin, over_tls, String::new()];
    let is_path = |rest: &&str| rest.starts_with('/') && !rest.starts_with("//");
    let path = prefixes
        .iter()
        .find_map(|prefix| lower.strip_prefix(prefix.as_str()).filter(is_path))?;
    let below = roots
        .iter()
        .find_map(|(_, root)| path.strip_prefix(root)?.strip_prefix('/'))?;
    let below = location[location.len() - below.len()..]
        .split(['?', '#'])
        .next()?;
    let decode = |part| Some(percent_decode_str(part).decode_utf8().ok()?.into_owned());
    below.split('/').map(decode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_is_long_or_repeats_the_token_is_dropped() {
        let long = "7".repeat(MAX_HEADER_BYTES + 1);
        for (value, token, expected) in [
            ("7", "t0ken", [true; 3]),
            ("7", "", [true; 3]),
            ("a t0ken", "t0ken", [false; 3]),
            (&long, "t0ken", [true, true, false]),
        ] {
            let reply = RawReply::new(200, |_| Some(value), Vec::new(), token);
            let kept =
                [reply.content_type, reply.location, reply.date].map(|header| header.is_some());
            assert_eq!(kept, expected, "{value}");
        }
    }

    #[test]
    fn a_location_counts_only_on_the_same_origin() {
        for (location, followed) in [
            ("https://VAULT/api/V4/Tasks/a%20b?x=1", true),
            ("https://vault:443/api/v4/Tasks/a%20b", true),
            ("/api/v4/Tasks/a%20b", true),
            ("https://vault.evil.test/api/v4/Tasks/a", false),
            ("https://vault:8443/api/v4/Tasks/a", false),
            ("//evil.test/api/v4/Tasks/a", false),
            ("https://vault/Login", false),
        ] {
            let expected = followed.then(|| vec!["Tasks".to_owned(), "a b".to_owned()]);
            assert_eq!(
                location_segments(location, "https://vault", &[("api", "/api/v4")]),
                expected,
                "{location}"
            );
        }
        let through_proxy = location_segments(
            "https://vault/api/v4/Tasks",
            "http://vault",
            &[("api", "/api/v4")],
        );
        assert_eq!(through_proxy, Some(vec!["Tasks".into()]));
        assert_eq!(
            location_segments("//api/Tasks", "https://vault", &[("api", "/")]),
            None
        );
    }

    #[test]
    fn only_half_a_pair_is_replaced() {
        for lead in 0..8 {
            let mut json = format!(r"{}\n\ud83d\ud83d\\ud83d", " ".repeat(lead)).into_bytes();
            replace_lone_surrogates(&mut json);
            assert_eq!(json.trim_ascii(), br"\n\ufffd\ufffd\\ud83d");
        }
        let mut json = br#"["\ud83d\ude00", "\ud83d", "\ude00\u0041", "\\ud83d", "\"#.to_vec();
        replace_lone_surrogates(&mut json);
        assert_eq!(
            json,
            br#"["\ud83d\ude00", "\ufffd", "\ufffd\u0041", "\\ud83d", "\"#
        );
    }
}
