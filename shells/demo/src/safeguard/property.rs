//! Property paths in queries, such as `asset.name` or `Members.Count`, and how values compare.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

use super::spec::Shape;
use crate::store::items;

/// What tells whether a name exists: the row's schema and, as seeded rows may hold more, the first rows.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub shape: Shape<'a>,
    pub rows: &'a [Value],
}

#[derive(Clone)]
pub struct Property {
    /// As the rows spell them.
    pub keys: Vec<String>,
    /// Stands for the length of the array at `keys`.
    pub counts: bool,
}

impl Columns<'_> {
    /// Case is ignored. Dots lead into objects, never into arrays.
    pub fn property(self, path: &str) -> Option<Property> {
        let mut shape = Some(self.shape);
        let mut values: Vec<&Value> = self.rows.iter().take(50).collect();
        let mut property = Property {
            keys: Vec::new(),
            counts: false,
        };
        for part in path.split('.') {
            let is_array = shape.is_some_and(|shape| shape.kind() == "array")
                || values.iter().any(|value| value.is_array());
            if property.counts {
                return None;
            }
            if is_array && part.eq_ignore_ascii_case("Count") {
                property.counts = true;
                continue;
            }
            let declared = shape.and_then(|shape| shape.property(part));
            let key = match declared {
                Some((name, _)) => name.to_owned(),
                None => values.iter().find_map(|value| key_in(value, part))?.clone(),
            };
            shape = declared.map(|(_, inner)| inner);
            values = values
                .iter()
                .copied()
                .filter_map(|value| value.get(&key))
                .collect();
            property.keys.push(key);
        }
        Some(property)
    }
}

fn key_in<'a>(object: &'a Value, name: &str) -> Option<&'a String> {
    object
        .as_object()?
        .keys()
        .find(|key| key.eq_ignore_ascii_case(name))
}

impl Property {
    pub fn read<'a>(&self, row: &'a Value) -> Cow<'a, Value> {
        let value = self.keys.iter().fold(row, |value, key| &value[key]);
        if self.counts {
            Cow::Owned(items(value).len().into())
        } else {
            Cow::Borrowed(value)
        }
    }
}

/// A total order: null, then booleans, numbers and strings.
pub fn compare(left: &Value, right: &Value) -> Ordering {
    let rank = |value: &Value| (value.is_string(), value.is_number(), value.is_boolean());
    match (left, right) {
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        _ => match (left.as_f64(), right.as_f64()) {
            (Some(left), Some(right)) => left.total_cmp(&right),
            _ => rank(left).cmp(&rank(right)),
        },
    }
}
