//! The fields of a result. One table gives both the published schema and the shaping, so nothing unlisted gets out.

use serde_json::{Map, Value, json};

use crate::{
    codes::{self, Codes},
    console::Fault,
    time,
};

pub struct Field {
    name: &'static str,
    /// SafeLine's name for it.
    source: &'static str,
    kind: Kind,
    is_required: bool,
}

pub const fn field(name: &'static str, kind: Kind) -> Field {
    renamed(name, name, kind)
}

/// For a result that a tool builds itself.
pub const fn optional(name: &'static str, kind: Kind) -> Field {
    Field {
        is_required: false,
        ..field(name, kind)
    }
}

pub const fn renamed(name: &'static str, source: &'static str, kind: Kind) -> Field {
    Field {
        name,
        source,
        kind,
        is_required: true,
    }
}

/// A missing or null value becomes its kind's empty one.
#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Integer,
    Unsigned,
    Flag,
    /// Unix seconds or milliseconds, shown as RFC 3339.
    Time,
    /// A code, shown by name. A missing one is empty, since 0 is a real code.
    Named(Codes),
    List(&'static Kind),
    Object(&'static [Field]),
    /// A map of objects, shown as a list in which each has its key as the field `key`.
    Keyed(&'static [Field]),
    /// An object whose members, under any name, are such objects.
    Map(&'static [Field]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    Strict,
    /// Numbers and strings stand for each other, as they do between SafeLine's versions.
    Loose,
}

pub fn schema(fields: &[Field]) -> Value {
    let properties: Map<String, Value> = fields
        .iter()
        .map(|one| (one.name.to_owned(), one.kind.schema()))
        .collect();
    let required: Vec<_> = fields
        .iter()
        .filter(|one| one.is_required)
        .map(|one| one.name)
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn shape(
    fields: &[Field],
    object: &Value,
    decoding: Decoding,
) -> Result<Map<String, Value>, Fault> {
    shape_object(fields, "data", object, decoding).map_err(|name| {
        format!("the reply's `{name}` has an unexpected type; this SafeLine version may not be supported").into()
    })
}

/// The error is the name of the field that has the wrong type.
fn shape_object(
    fields: &[Field],
    name: &'static str,
    object: &Value,
    decoding: Decoding,
) -> Result<Map<String, Value>, &'static str> {
    if !object.is_object() && !object.is_null() {
        return Err(name);
    }
    fields
        .iter()
        .map(|one| {
            Ok((
                one.name.to_owned(),
                one.kind.shape(one.source, &object[one.source], decoding)?,
            ))
        })
        .collect()
}

impl Kind {
    fn schema(self) -> Value {
        match self {
            Self::Text | Self::Time | Self::Named(_) => json!({"type": "string"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Unsigned => json!({"type": "integer", "minimum": 0}),
            Self::Flag => json!({"type": "boolean"}),
            Self::List(item) => json!({"type": "array", "items": item.schema()}),
            Self::Object(fields) => schema(fields),
            Self::Map(fields) => json!({"type": "object", "additionalProperties": schema(fields)}),
            Self::Keyed(fields) => json!({"type": "array", "items": schema(fields)}),
        }
    }

    fn shape(
        self,
        name: &'static str,
        value: &Value,
        decoding: Decoding,
    ) -> Result<Value, &'static str> {
        let loose = decoding == Decoding::Loose;
        let absent = value.is_null() || (loose && value.as_str() == Some(""));
        let integer = || {
            value
                .as_i64()
                .or_else(|| value.as_str().filter(|_| loose)?.trim().parse().ok())
                .ok_or(name)
        };
        Ok(match (self, value) {
            (Self::Text | Self::Time | Self::Named(_), _) if absent => "".into(),
            (Self::Integer | Self::Unsigned, _) if absent => 0.into(),
            (Self::Flag, _) if absent => false.into(),
            (Self::List(_) | Self::Keyed(_), _) if absent => json!([]),
            (Self::Text, Value::String(_)) | (Self::Flag, Value::Bool(_)) => value.clone(),
            (Self::Text, _) if loose => value.to_string().into(),
            (Self::Unsigned, _) if value.is_u64() => value.clone(),
            (Self::Unsigned, _) => u64::try_from(integer()?).map_err(|_| name)?.into(),
            (Self::Integer, _) => integer()?.into(),
            (Self::Time, _) => time::text(time::of_number(integer()?)).into(),
            (Self::Named(codes), _) => codes::name(codes, integer()?).into(),
            (Self::List(item), Value::Array(items)) => Value::Array(
                items
                    .iter()
                    .map(|one| item.shape(name, one, decoding))
                    .collect::<Result<_, _>>()?,
            ),
            (Self::Object(fields), _) => shape_object(fields, name, value, decoding)?.into(),
            (Self::Keyed(fields), Value::Object(entries)) => {
                let mut list = Vec::new();
                for (key, entry) in entries {
                    let mut entry = entry.as_object().ok_or(name)?.clone();
                    entry.insert("key".into(), key.as_str().into());
                    list.push(Value::Object(shape_object(
                        fields,
                        name,
                        &entry.into(),
                        decoding,
                    )?));
                }
                Value::Array(list)
            }
            _ => return Err(name),
        })
    }
}
