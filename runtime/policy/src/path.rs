//! The canonical path: built once from a component's segments, judged, and sent as judged.
//!
//! A segment that a web server could read differently from us is refused, never repaired.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::Refusal;

const MAX_SEGMENTS: usize = 16;
const MAX_SEGMENT_BYTES: usize = 256;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    Core,
    Appliance,
    Notification,
    SafeLine,
}

impl Service {
    pub const SAFEGUARD: [Self; 3] = [Self::Core, Self::Appliance, Self::Notification];

    /// The API root on the appliance, with no final slash.
    pub fn root(self) -> &'static str {
        match self {
            Self::Core => "/service/core/v4",
            Self::Appliance => "/service/appliance/v4",
            Self::Notification => "/service/notification/v4",
            Self::SafeLine => "/api",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub fn parse(text: &str) -> Option<Self> {
        [Self::Get, Self::Post, Self::Put, Self::Patch, Self::Delete]
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(text))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }
}

/// Segments that mean one thing only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanonicalPath(Vec<String>);

impl CanonicalPath {
    pub fn new(segments: Vec<String>) -> Result<Self, Refusal> {
        if !(1..=MAX_SEGMENTS).contains(&segments.len()) {
            return Err(Refusal::Path("it needs 1 to 16 segments"));
        }
        match segments.iter().find_map(|segment| fault(segment)) {
            Some(fault) => Err(Refusal::Path(fault)),
            None => Ok(Self(segments)),
        }
    }

    pub fn segments(&self) -> &[String] {
        &self.0
    }

    /// The request target: root, encoded segments and encoded query.
    pub fn target(&self, service: Service, query: &[(String, String)]) -> String {
        let mut target = service.root().to_owned();
        for segment in &self.0 {
            target.push('/');
            target.extend(utf8_percent_encode(segment, RESERVED));
        }
        for (position, (name, value)) in query.iter().enumerate() {
            target.push(if position == 0 { '?' } else { '&' });
            target.extend(utf8_percent_encode(name, RESERVED));
            target.push('=');
            target.extend(utf8_percent_encode(value, RESERVED));
        }
        target
    }
}

impl fmt::Display for CanonicalPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| write!(formatter, "/{segment}"))
    }
}

fn fault(segment: &str) -> Option<&'static str> {
    if segment.is_empty() || segment.len() > MAX_SEGMENT_BYTES {
        Some("a segment is empty or over 256 bytes")
    } else if segment.contains(['/', '\\', '%', '?', '#', ';']) || segment.contains(char::is_control) {
        Some("a segment or id holds one of / \\ % ? # ; or a control character")
    } else if segment.ends_with('.') || segment.trim() != segment {
        // Windows drops final dots and spaces, which would turn an unknown route into a known one.
        Some("a segment ends with a dot, or begins or ends with a space")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_with_two_readings_is_refused() {
        for segment in ["", ".", "..", "a/b", "a\\b", "%50", "a?b", "a#b", "a;b", "a.", "a ", " a", "a\0", "a\n"] {
            assert!(CanonicalPath::new(vec!["Users".into(), segment.into()]).is_err(), "{segment:?}");
        }
    }

    #[test]
    fn text_stays_text_in_the_target() {
        let path = CanonicalPath::new(vec!["Settings".into(), "Trusted Servers".into()]).unwrap();
        assert_eq!(
            path.target(Service::Core, &[("filter".into(), "Name eq 'R&D+'".into())]),
            "/service/core/v4/Settings/Trusted%20Servers?filter=Name%20eq%20%27R%26D%2B%27"
        );
    }
}
