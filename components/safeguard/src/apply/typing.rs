//! A spreadsheet has only text. This gives each value the type that the operation takes there.

use sallyport_guest::catalog::{BaseType, ValueType};
use sallyport_guest::whole_number;
use serde_json::{Number, Value};

use crate::execute::body_type::BodyType;

/// What cannot be converted stays as it is, for the check of the body to name.
pub fn convert(body_type: &mut BodyType, kind: ValueType, value: &mut Value) {
    let converted = match (kind.arrays, kind.base, &mut *value) {
        (1.., _, Value::Array(items)) => {
            let kind = ValueType {
                arrays: kind.arrays - 1,
                ..kind
            };
            return items
                .iter_mut()
                .for_each(|item| convert(body_type, kind, item));
        }
        (0, _, Value::Object(members)) => {
            let Some(object) = body_type.named(kind) else {
                return;
            };
            for (name, member) in members {
                if let Some(property) = object
                    .properties
                    .iter()
                    .find(|property| property.name.eq_ignore_ascii_case(name))
                {
                    convert(body_type, property.kind, member);
                }
            }
            return;
        }
        // A saved report has a list as JSON text.
        (1.., _, Value::String(text)) => serde_json::from_str(text).ok().filter(Value::is_array),
        // A spreadsheet may write 1 as 1.0.
        (0, BaseType::Integer, Value::String(text)) => text
            .parse::<Number>()
            .ok()
            .and_then(|number| whole_number(&number.into()))
            .or(text.parse().ok())
            .map(Value::from),
        (0, BaseType::Integer, number @ Value::Number(_)) => whole_number(number).map(Value::from),
        (0, BaseType::Number, Value::String(text)) => text.parse::<Number>().ok().map(Value::from),
        (0, BaseType::Boolean, Value::String(text)) => text
            .to_ascii_lowercase()
            .parse::<bool>()
            .ok()
            .map(Value::from),
        (0, BaseType::Text, Value::Number(number)) => Some(number.to_string().into()),
        _ => None,
    };
    if let Some(converted) = converted {
        *value = converted;
    }
}
