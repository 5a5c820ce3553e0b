//! A call's arguments as models really send them: `"2"` is 2, and `null`, `"null"` or `""` is absent.

use serde_json::{Map, Value};

/// A workflow tool adds this to every call. No model chose it, and it means nothing to a tool.
const CALL_ID: &str = "toolCallId";

/// Whether a value only fills a place that the caller had nothing for.
pub fn is_absent(value: &Value) -> bool {
    value.is_null()
        || value
            .as_str()
            .is_some_and(|text| matches!(text.trim(), "" | "null"))
}

/// Also `"2"` and `2.0`.
pub fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        _ => value.as_i64().or_else(|| {
            let real = value
                .as_f64()
                .filter(|real| real.fract() == 0.0 && real.abs() < 1e15)?;
            Some(real as i64)
        }),
    }
}

pub struct Arguments(Map<String, Value>);

impl From<Map<String, Value>> for Arguments {
    fn from(members: Map<String, Value>) -> Self {
        Self(members)
    }
}

impl Arguments {
    pub fn parse(json: &str) -> Result<Self, String> {
        let parsed = serde_json::from_str::<Option<Map<String, Value>>>(json);
        let mut arguments = parsed
            .map_err(|error| format!("The arguments are not a JSON object: {error}."))?
            .unwrap_or_default();
        arguments.shift_remove(CALL_ID);
        Ok(Self(arguments))
    }

    /// The arguments that have a value, in the order given.
    pub fn given(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .iter()
            .filter(|(_, value)| !is_absent(value))
            .map(|(name, value)| (name.as_str(), value))
    }

    /// As they came, absent ones included.
    pub fn all(&self) -> &Map<String, Value> {
        &self.0
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.given()
            .find(|(given, _)| given.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// Trimmed text. An id that was sent as a number is its digits.
    pub fn text(&self, name: &str) -> Result<Option<String>, String> {
        self.read(name, "a string", |value| match value {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    }

    pub fn required_text(&self, name: &str) -> Result<String, String> {
        self.text(name)?
            .ok_or_else(|| format!("`{name}` is required."))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>, String> {
        self.read(name, "a whole number", whole_number)
    }

    /// False when absent.
    pub fn flag(&self, name: &str) -> Result<bool, String> {
        let flag = self.read(name, "true or false", |value| match value {
            Value::String(text) => text.trim().to_ascii_lowercase().parse().ok(),
            _ => value.as_bool(),
        });
        flag.map(Option::unwrap_or_default)
    }

    /// The names given that the tool does not take.
    pub fn unknown(&self, known: &[&str]) -> Vec<&str> {
        self.given()
            .map(|(name, _)| name)
            .filter(|name| !known.iter().any(|ours| ours.eq_ignore_ascii_case(name)))
            .collect()
    }

    fn read<T>(
        &self,
        name: &str,
        expected: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        self.value(name)
            .map(|value| convert(value).ok_or_else(|| format!("`{name}` must be {expected}.")))
            .transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_taken_as_models_send_them() {
        let page = |json: &str| {
            Arguments::parse(&format!(r#"{{"page":{json}}}"#))
                .unwrap()
                .integer("page")
        };
        for (json, expected) in [
            ("2", Some(2)),
            ("\"2\"", Some(2)),
            ("2.0", Some(2)),
            ("null", None),
            ("\"\"", None),
        ] {
            assert_eq!(page(json), Ok(expected), "{json}");
        }
        for json in ["2.5", "\"2.5\"", "\"abc\"", "[2]"] {
            assert_eq!(
                page(json),
                Err("`page` must be a whole number.".into()),
                "{json}"
            );
        }
    }
}
