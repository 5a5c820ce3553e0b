//! The values of headers, forms, JSON, XML and multipart bodies.
//!
//! A body's first character tells its type, since an attacker writes `Content-Type` too. Each parser
//! gives none for a text that is not of its type, or is broken.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;
use xmlparser::{ElementEnd, Token, Tokenizer};

use super::{escapes::Escapes, leaf::Leaf, names};

/// Each level of JSON is parsed anew.
const MAX_JSON_DEPTH: usize = 24;
const SCHEMES: [&str; 7] = [
    "basic",
    "bearer",
    "digest",
    "negotiate",
    "ntlm",
    "token",
    "aws4-hmac-sha256",
];

pub(super) fn parse(text: &str) -> Option<Vec<Leaf<'_>>> {
    let trimmed = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    match trimmed.as_bytes() {
        [b'{' | b'[', ..] => {
            let mut leaves = Vec::new();
            json(serde_json::from_str(trimmed).ok()?, false, 0, &mut leaves)?;
            Some(leaves)
        }
        [b'<', ..] => xml(trimmed),
        [b'-', b'-', ..] => multipart(trimmed),
        _ => form(trimmed.trim_end_matches(['\r', '\n'])),
    }
}

pub(super) fn headers(text: &str) -> Vec<Leaf<'_>> {
    let (mut leaves, mut name) = (Vec::new(), "");
    for line in text.lines() {
        let is_name = |name: &&str| !name.trim_end().contains([' ', '/', '"', '=']);
        let value = match line.split_once(':').filter(|(name, _)| is_name(name)) {
            // An indented line continues the header above.
            _ if line.starts_with([' ', '\t']) => line,
            Some((own, value)) => {
                name = own.trim_end();
                value
            }
            None => {
                name = "";
                let target = line
                    .rsplit_once(" HTTP/")
                    .and_then(|(start, _)| start.split_once(' '));
                target.map_or(line, |(_, target)| target)
            }
        };
        header(name, value.trim(), &mut leaves);
    }
    leaves
}

fn header<'a>(name: &str, value: &'a str, leaves: &mut Vec<Leaf<'a>>) {
    let cookie = |pair: &'a str| {
        // Base64 ends in `=`, and is then no name.
        let value = pair
            .split_once('=')
            .map(|(_, value)| value)
            .filter(|value| !value.trim_matches('=').is_empty());
        Leaf::new(value.unwrap_or(pair).trim(), Escapes::Url, true)
    };
    match (name.to_ascii_lowercase().as_str(), value.split_once(' ')) {
        ("cookie", _) => leaves.extend(value.split(';').map(cookie)),
        ("set-cookie", _) => leaves.extend(value.split(';').take(1).map(cookie)),
        (_, Some((scheme, rest)))
            if names::is_secret(name)
                && SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()) =>
        {
            leaves.push(Leaf::new(rest, Escapes::None, true));
        }
        _ => leaves.push(Leaf::new(value, Escapes::None, names::is_secret(name))),
    }
}

/// Also a URL with its query.
fn form(text: &str) -> Option<Vec<Leaf<'_>>> {
    let (first, _) = text.split_once('=').filter(|_| !text.contains('\n'))?;
    let (path, query) = text.split_at(first.rfind(['?', '#', '&']).map_or(0, |mark| mark + 1));
    let is_name = |name: &str| !name.contains([' ', '"', '\'', ';', '/', '<', '(']);
    if !is_name(&first[path.len()..]) {
        return None;
    }
    let mut leaves = vec![Leaf::new(path, Escapes::Url, false)];
    for pair in query.split('&') {
        match pair.split_once('=').filter(|(name, _)| is_name(name)) {
            Some((name, value)) => leaves.extend([
                Leaf::new(name, Escapes::Url, false),
                Leaf::new(value, Escapes::Url, names::holds_secret(name, value)),
            ]),
            None => leaves.push(Leaf::new(pair, Escapes::Url, false)),
        }
    }
    Some(leaves)
}

/// Every value below a secret's name is secret. The names stay, and with them an operator such as `$ne`.
fn json<'a>(
    value: &'a RawValue,
    is_secret: bool,
    depth: usize,
    leaves: &mut Vec<Leaf<'a>>,
) -> Option<()> {
    let text = value.get();
    let unquoted = |value: &'a RawValue| {
        value
            .get()
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .unwrap_or(value.get())
    };
    match text.as_bytes()[0] {
        _ if depth > MAX_JSON_DEPTH => return None,
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            for item in items {
                json(item, is_secret, depth + 1, leaves)?;
            }
        }
        b'{' => {
            let Members(members) = serde_json::from_str(text).ok()?;
            let is_labelled = members.iter().any(|(name, value)| {
                names::is_label(name)
                    && value.get().starts_with('"')
                    && names::is_secret(unquoted(value))
            });
            for (name, value) in members {
                let is_own = names::holds_secret(&name, unquoted(value))
                    || (is_labelled && name.eq_ignore_ascii_case("value"));
                json(value, is_secret || is_own, depth + 1, leaves)?;
            }
        }
        _ => leaves.push(Leaf::new(unquoted(value), Escapes::Json, is_secret)),
    }
    Some(())
}

/// Unlike a map, it keeps both values of a name that is repeated.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// It only tokenises, so no entity is ever expanded.
fn xml(text: &str) -> Option<Vec<Leaf<'_>>> {
    let (mut leaves, mut attributes) = (Vec::new(), Vec::<(&str, &str)>::new());
    // Each open element's name, and whether what it holds is secret.
    let mut open = Vec::<(&str, bool)>::new();
    // After `<name>password</name>`, the next `<value>` is secret.
    let mut follows_label = false;
    for token in Tokenizer::from(text) {
        let (name, is_secret) = open.last().copied().unwrap_or_default();
        match token.ok()? {
            Token::ElementStart { local, .. } => {
                let is_labelled =
                    local.eq_ignore_ascii_case("value") && std::mem::take(&mut follows_label);
                open.push((
                    local.as_str(),
                    is_secret || is_labelled || names::is_secret(&local),
                ));
            }
            Token::Attribute { local, value, .. } => {
                attributes.push((local.as_str(), value.as_str()))
            }
            Token::ElementEnd { end, .. } => {
                let is_labelled = attributes
                    .iter()
                    .any(|(name, value)| names::is_label(name) && names::is_secret(value));
                for (name, value) in attributes.drain(..) {
                    let is_content = (is_secret || is_labelled)
                        && ["value", "content"].contains(&name.to_ascii_lowercase().as_str());
                    leaves.push(Leaf::new(
                        value,
                        Escapes::None,
                        is_content || names::is_secret(name),
                    ));
                }
                open.pop();
                // HTML never closes an `<input>`.
                if end == ElementEnd::Open && !["input", "meta"].contains(&name) {
                    open.push((name, is_secret || is_labelled));
                }
            }
            Token::Text { text } | Token::Cdata { text, .. } | Token::Comment { text, .. } => {
                follows_label |= names::is_label(name) && names::is_secret(&text);
                leaves.push(Leaf::new(text.as_str().trim(), Escapes::None, is_secret));
            }
            Token::EntityDeclaration { span, .. } | Token::ProcessingInstruction { span, .. } => {
                leaves.push(Leaf::new(&span.as_str()[1..], Escapes::None, false));
            }
            _ => {}
        }
    }
    // The tokeniser ends in silence where a text was cut inside a tag.
    attributes.is_empty().then_some(leaves)
}

/// The first line gives the boundary. The last one may be missing, as the console cuts long bodies.
fn multipart(text: &str) -> Option<Vec<Leaf<'_>>> {
    let boundary = format!("\n{}", text.lines().next()?);
    let mut leaves = Vec::new();
    for part in text[boundary.len() - 1..]
        .split(&boundary)
        .filter(|part| !part.starts_with("--"))
    {
        let part = part.trim_start_matches(['\r', '\n']);
        let mut room = [httparse::EMPTY_HEADER; 16];
        let httparse::Status::Complete((length, headers)) =
            httparse::parse_headers(part.as_bytes(), &mut room).ok()?
        else {
            return None;
        };
        let dispositions = headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case("content-disposition"));
        let mut parameters = dispositions
            .filter_map(|header| str::from_utf8(header.value).ok())
            .flat_map(|value| value.split(';'));
        let is_secret = parameters.any(|parameter| {
            parameter
                .trim()
                .strip_prefix("name=")
                .is_some_and(names::is_secret)
        });
        leaves.push(Leaf::new(
            part.get(length..)?.trim_end_matches('\r'),
            Escapes::None,
            is_secret,
        ));
    }
    // What follows the last boundary belongs to no part.
    let end = text
        .rfind(&format!("{boundary}--"))
        .map(|start| &text[start + boundary.len()..]);
    leaves.extend(end.map(|end| Leaf::new(end.trim_start_matches('-'), Escapes::None, false)));
    Some(leaves)
}
