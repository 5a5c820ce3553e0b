//! Undoes escapes, and remembers where each byte came from.

use std::{borrow::Cow, ops::Range};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escapes {
    None,
    Url,
    Json,
}

pub(super) struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The place in the original of each byte, and of the end. Empty if nothing was escaped.
    sources: Vec<usize>,
}

impl<'a> Decoded<'a> {
    pub fn of(original: &'a str, escapes: Escapes) -> Self {
        let unescape = match escapes {
            Escapes::Url if original.contains(['%', '+']) => url_escape,
            Escapes::Json if original.contains('\\') => json_escape,
            _ => {
                return Self {
                    text: original.into(),
                    sources: Vec::new(),
                };
            }
        };
        let (mut bytes, mut sources, mut at) = (Vec::new(), Vec::new(), 0);
        while let rest @ [first, ..] = &original.as_bytes()[at..] {
            let length = unescape(rest, &mut bytes).unwrap_or_else(|| {
                bytes.push(*first);
                1
            });
            sources.resize(bytes.len(), at);
            at += length;
        }
        sources.push(at);
        // A byte that is no UTF-8 becomes one `?`, so that the places still hold.
        let chunks = bytes
            .utf8_chunks()
            .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
        Self {
            text: chunks.collect::<String>().into(),
            sources,
        }
    }

    pub fn source_of(&self, range: Range<usize>) -> Range<usize> {
        if self.sources.is_empty() {
            range
        } else {
            self.sources[range.start]..self.sources[range.end]
        }
    }
}

/// Appends what the escape at the start of `text` stands for, and returns its length.
fn url_escape(text: &[u8], decoded: &mut Vec<u8>) -> Option<usize> {
    if text[0] == b'+' {
        decoded.push(b' ');
        return Some(1);
    }
    decoded.extend(hex::decode(text.strip_prefix(b"%")?.get(..2)?).ok()?);
    Some(3)
}

fn json_escape(text: &[u8], decoded: &mut Vec<u8>) -> Option<usize> {
    let length = if *text.strip_prefix(b"\\")?.first()? == b'u' {
        6
    } else {
        2
    };
    let letter: String =
        serde_json::from_slice(&[b"\"", text.get(..length)?, b"\""].concat()).ok()?;
    decoded.extend(letter.bytes());
    Some(length)
}
