//! Decides what of a reply a component may see.

use std::borrow::Cow;

use sallyport_policy::{
    Body, Effects, Reply, Route, Screened, Secret, describe_body, is_too_dense,
};
use serde::{
    Deserializer,
    de::{Error, IgnoredAny, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use crate::{
    mask::Masker,
    names::{also_masked, is_secret_name, words},
    prose,
};

const MAX_ERROR_TEXT_CHARS: usize = 600;
/// The endings of the secret routes that answer with a file.
const FILE_ENDINGS: [&str; 3] = ["File", "/Download", "{fileVersion}"];

pub(crate) fn screen(route: &Route, reply: Reply<'_>) -> Screened {
    let succeeded = reply.succeeded();
    let Reply {
        content_type,
        bytes,
        token,
        sent_secrets,
        ..
    } = reply;
    let unmasked = |body| Screened {
        body,
        masked: Vec::new(),
    };
    if succeeded && route.effects.contains(Effects::REVEALS) {
        return unmasked(credential(route, content_type, bytes));
    }
    if bytes.trim_ascii().is_empty() {
        return unmasked(Body::Empty);
    }
    let described = describe_body(content_type, &bytes);
    let Ok(mut text) = String::from_utf8(bytes) else {
        return unmasked(described);
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }

    let mut echoes: Vec<_> = sent_secrets.iter().map(String::as_str).collect();
    if !token.is_empty() && text.contains(token) {
        echoes.push(token);
    }
    let mut masker = match succeeded {
        true => Masker::for_reply(also_masked(route.template), &echoes),
        false => Masker::for_error(&echoes),
    };
    let is_text_route = route.effects.contains(Effects::TEXT);
    let body = if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        masker.mask_echoes("", &mut text);
        if succeeded {
            success_text(text, is_text_route)
        } else {
            error_text(&text)
        }
    } else if succeeded && is_bare_text(&text) && !is_text_route {
        Some(Body::Withheld(
            "a bare string, which on this route may be a secret".into(),
        ))
    } else if (succeeded || !masker.may_apply(&text))
        && let Some(masked) = masker.mask_in_text(&text)
    {
        Some(Body::Json(match masked {
            Cow::Borrowed(_) => text,
            Cow::Owned(masked) => masked,
        }))
    } else if text.trim_start().starts_with('[') {
        serde_json::Deserializer::from_str(&text)
            .deserialize_seq(RowByRow(&mut masker))
            .ok()
            .map(Body::Json)
    } else {
        masked_json(&text, succeeded, &mut masker)
    };
    Screened {
        body: body.unwrap_or(described),
        masked: masker.fields.into_iter().collect(),
    }
}

fn credential(route: &Route, content_type: &str, bytes: Vec<u8>) -> Body {
    let template = route.template.unwrap_or_default();
    let is_file = FILE_ENDINGS.iter().any(|ending| template.ends_with(ending));
    if is_file || serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() {
        Body::Secret(Secret::new(
            bytes,
            is_file.then_some("safeguard://credential/file"),
        ))
    } else if bytes.is_empty() {
        Body::Empty
    } else {
        describe_body(content_type, &bytes)
    }
}

/// Masks a list with the tree of only one row in memory at a time.
struct RowByRow<'a, 'b>(&'a mut Masker<'b>);

impl<'text> Visitor<'text> for RowByRow<'_, '_> {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<Rows: SeqAccess<'text>>(self, mut rows: Rows) -> Result<String, Rows::Error> {
        let mut list = String::from("[");
        while let Some(row) = rows.next_element::<&RawValue>()? {
            if list.len() > 1 {
                list.push(',');
            }
            if let Some(masked) = self.0.mask_in_text(row.get()) {
                list += &masked;
                continue;
            }
            let mut row = tree_of(row.get())
                .ok_or_else(|| Error::custom("a row is too deep or too dense"))?;
            self.0.mask(&mut row);
            list += &row.to_string();
        }
        Ok(list + "]")
    }
}

/// None if it is too deep or too dense to be masked.
fn tree_of(json: &str) -> Option<Value> {
    if is_too_dense(json.as_bytes()) {
        return None;
    }
    serde_json::from_str(json).ok()
}

fn masked_json(text: &str, succeeded: bool, masker: &mut Masker) -> Option<Body> {
    let mut value = tree_of(text)?;
    // Validation messages are filed under the field's name, and are no value of it.
    let messages = value
        .get_mut("ModelState")
        .filter(|_| !succeeded)
        .map(Value::take);
    masker.mask(&mut value);
    if let Some(Value::Object(mut messages)) = messages {
        messages.values_mut().for_each(|texts| masker.mask(texts));
        value["ModelState"] = messages.into();
    }
    Some(Body::Json(value.to_string()))
}

fn success_text(mut text: String, is_text_route: bool) -> Option<Body> {
    let is_prose = !text.trim_start().starts_with(['{', '[', '"', '<']);
    prose::mask(&mut text);
    (is_text_route && is_prose && !prose::holds_private_key(&text)).then_some(Body::Text(text))
}

/// Text has no fields to mask, so any that names a secret before a value is withheld whole.
fn error_text(text: &str) -> Option<Body> {
    let start: String = text.chars().take(MAX_ERROR_TEXT_CHARS).collect();
    let is_broken_json = start.trim_start().starts_with(['{', '[', '"']);
    let mut labels = start.rsplit([':', '=', ',', '>']).skip(1);
    let holds_secret = labels.any(|label| is_secret_name(&words(label).concat()))
        || prose::holds_secret(&start)
        || prose::holds_private_key(text);
    (!holds_secret && !is_broken_json).then_some(Body::Text(start))
}

fn is_bare_text(json: &str) -> bool {
    json.trim_start_matches(|letter: char| letter == '[' || letter.is_whitespace())
        .starts_with('"')
}
