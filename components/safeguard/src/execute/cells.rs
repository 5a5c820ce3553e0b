//! One JSON row as the cells of a table. It builds no tree, which would cost several times as much.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// Each level reads its text anew.
const MAX_DEPTH: usize = 128;

pub enum Cell<'a> {
    Text(Cow<'a, str>),
    /// Any other value, as compact JSON. Null is empty.
    Json(Cow<'a, str>),
}

/// Gives `put` each value of the row, with its dotted path.
pub fn flatten<'a>(row: &'a str, put: &mut dyn FnMut(&str, Cell<'a>)) -> serde_json::Result<()> {
    Walk {
        path: String::new(),
        depth: 0,
        put,
    }
    .value(row.trim())
}

struct Walk<'a, 'put> {
    path: String,
    depth: usize,
    put: &'put mut dyn FnMut(&str, Cell<'a>),
}

impl<'a> Walk<'a, '_> {
    fn value(&mut self, json: &'a str) -> serde_json::Result<()> {
        let cell = match json.as_bytes() {
            [b'{', inside @ .., b'}'] if inside.trim_ascii().is_empty() => Cell::Json("{}".into()),
            [b'{', ..] if self.depth == MAX_DEPTH => {
                return Err(Error::custom("it is nested too deeply"));
            }
            [b'{', ..] => return serde_json::Deserializer::from_str(json).deserialize_map(self),
            [b'[', _, _, ..] => Cell::Json(serde_json::from_str::<Value>(json)?.to_string().into()),
            [b'"', ..] => Cell::Text(unquoted(json)?),
            b"null" => Cell::Json("".into()),
            _ => Cell::Json(json.into()),
        };
        (self.put)(
            if self.path.is_empty() {
                "Value"
            } else {
                &self.path
            },
            cell,
        );
        Ok(())
    }
}

impl<'a> Visitor<'a> for &mut Walk<'a, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Members: MapAccess<'a>>(self, mut members: Members) -> Result<(), Members::Error> {
        let outer = self.path.len();
        self.depth += 1;
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if outer > 0 {
                self.path.push('.');
            }
            self.path += &unquoted(name.get()).map_err(Error::custom)?;
            self.value(value.get()).map_err(Error::custom)?;
            self.path.truncate(outer);
        }
        self.depth -= 1;
        Ok(())
    }
}

fn unquoted(json: &str) -> serde_json::Result<Cow<'_, str>> {
    match json.bytes().any(|byte| byte == b'\\') {
        true => serde_json::from_str(json).map(Cow::Owned),
        false => Ok(json[1..json.len() - 1].into()),
    }
}
