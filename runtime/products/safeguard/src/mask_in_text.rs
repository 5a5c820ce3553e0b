//! Masks JSON without building its tree, where that is enough: most replies hold no secret, or only plain fields.

use std::{borrow::Cow, collections::BTreeSet, ops::Range};

use sallyport_policy::MASK;

use crate::{
    names::{CERTIFICATE_DATA, depends_on_context},
    prose,
};

/// Masks each text whose name `is_secret`, and adds that name to `fields`. The text is borrowed if it had none.
///
/// None if only the tree can tell what to mask.
pub(crate) fn mask_in_text<'a>(
    json: &'a str,
    is_secret: impl Fn(&str) -> bool,
    fields: &mut BTreeSet<String>,
) -> Option<Cow<'a, str>> {
    let (mut masked, mut copied, mut position) = (String::new(), 0, 0);
    while let Some(string) = Quoted::next(json, position) {
        let text = string.text(json)?;
        position = string.place.end;
        if prose::holds_private_key(&text) {
            return None;
        }
        let [b':', value @ ..] = json.as_bytes()[position..].trim_ascii_start() else {
            if prose::is_container(&text) || prose::holds_secret(&text) {
                return None;
            }
            continue;
        };
        match value.trim_ascii_start() {
            [b'n' | b't' | b'f', ..] | [b'[', b']', ..] | [b'"', b'"', ..] => {}
            _ if depends_on_context(&text) => return None,
            _ if !is_secret(&text) => {}
            [b'"', ..] if !text.eq_ignore_ascii_case(CERTIFICATE_DATA) => {
                let secret = Quoted::next(json, position)?.place;
                masked.extend([&json[copied..secret.start], "\"", MASK, "\""]);
                (copied, position) = (secret.end, secret.end);
                fields.insert(text.into_owned());
            }
            _ => return None,
        }
    }
    Some(match copied {
        0 => Cow::Borrowed(json),
        _ => Cow::Owned(masked + &json[copied..]),
    })
}

/// One string of a JSON text.
struct Quoted {
    /// With its quotes. If it is never closed, up to the end.
    place: Range<usize>,
    is_plain: bool,
}

impl Quoted {
    fn next(json: &str, from: usize) -> Option<Self> {
        let bytes = json.as_bytes();
        let start = from + bytes[from..].iter().position(|byte| *byte == b'"')?;
        let (mut is_plain, mut escaped) = (true, None);
        let inside = &bytes[start + 1..];
        for at in memchr::memchr2_iter(b'"', b'\\', inside) {
            match inside[at] {
                _ if escaped == Some(at) => {}
                b'"' => {
                    return Some(Self {
                        place: start..start + at + 2,
                        is_plain,
                    });
                }
                _ => (is_plain, escaped) = (false, Some(at + 1)),
            }
        }
        Some(Self {
            place: start..json.len(),
            is_plain: false,
        })
    }

    /// None if it is broken.
    fn text<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        let Range { start, end } = self.place;
        match self.is_plain {
            true => Some(Cow::Borrowed(&json[start + 1..end - 1])),
            false => serde_json::from_str(&json[start..end]).ok().map(Cow::Owned),
        }
    }
}
