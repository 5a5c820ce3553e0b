//! The canonical path: built once from a component's segments, judged, and sent as judged.
//!
//! A segment that a web server could read differently from us is refused, never repaired.

use std::fmt;

use crate::refusal::{Refusal, Rule};

const MAX_SEGMENTS: usize = 16;
const MAX_SEGMENT_BYTES: usize = 256;

/// Segments that mean one thing only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanonicalPath(Vec<String>);

impl CanonicalPath {
    pub fn new(segments: Vec<String>) -> Result<Self, Refusal> {
        let found = if (1..=MAX_SEGMENTS).contains(&segments.len()) {
            segments.iter().find_map(|segment| fault(segment))
        } else {
            Some("it needs 1 to 16 segments")
        };
        match found {
            None => Ok(Self(segments)),
            Some(fault) => {
                let reason = format!("the path is not usable: {fault}. Give a plain path");
                Err(Refusal::new(Rule::Path, reason))
            }
        }
    }

    pub fn segments(&self) -> &[String] {
        &self.0
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

impl fmt::Display for CanonicalPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|segment| write!(formatter, "/{segment}"))
    }
}

fn fault(segment: &str) -> Option<&'static str> {
    let is_syntax = |letter: char| "/\\%?#;".contains(letter) || letter.is_control();
    if segment.is_empty() || segment.len() > MAX_SEGMENT_BYTES {
        Some("a segment is empty or over 256 bytes")
    } else if segment.contains(is_syntax) {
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
        for segment in [
            "", ".", "..", "a/b", "a\\b", "%50", "a?b", "a#b", "a;b", "a.", "a ", " a", "a\0",
            "a\n",
        ] {
            assert!(
                CanonicalPath::new(vec!["Users".into(), segment.into()]).is_err(),
                "{segment:?}"
            );
        }
    }
}
