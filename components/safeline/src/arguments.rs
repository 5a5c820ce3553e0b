//! A tool's parameters. One table gives both the published schema and the check, so they cannot differ.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use sallyport_guest::{Notice, is_absent, whole_number};

use crate::{
    codes::{self, Codes},
    exit::quoted,
};

const SCHEMA_VIOLATION: &str = "input schema validation failed: ";
const INVALID: &str = "invalid arguments: ";
/// As milliseconds this is in 1973; as seconds, in the year 5138.
pub const SMALLEST_LIKELY_MILLISECONDS: i64 = 100_000_000_000;

/// A name, what it accepts, and its description.
pub struct Parameter(pub &'static str, pub Accepts, pub &'static str);

#[derive(Clone, Copy)]
pub enum Accepts {
    RequiredText,
    /// Required, and fit to be one path segment.
    RecordId,
    Text,
    /// From 1 up to `most`.
    Positive {
        most: Option<i64>,
        default: Option<i64>,
    },
    /// Unix milliseconds, where 0 means absent.
    Instant,
    OneOf(Codes),
    AnyOf(Codes),
}

impl Accepts {
    fn is_required(self) -> bool {
        matches!(self, Self::RequiredText | Self::RecordId)
    }
}

pub fn schema(parameters: &[Parameter]) -> Value {
    let property = |Parameter(name, accepts, description): &Parameter| {
        let mut schema = match *accepts {
            Accepts::RequiredText | Accepts::RecordId => json!({"type": "string", "minLength": 1}),
            Accepts::Text => json!({"type": "string"}),
            Accepts::Positive { most, default } => {
                let mut schema = json!({"type": "integer", "minimum": 1});
                for (key, number) in [("maximum", most), ("default", default)] {
                    if let Some(number) = number {
                        schema[key] = number.into();
                    }
                }
                schema
            }
            Accepts::Instant => json!({"type": "integer", "minimum": 0}),
            Accepts::OneOf(codes) => json!({"type": "string", "enum": codes::names(codes)}),
            Accepts::AnyOf(codes) => {
                json!({"type": "array", "items": {"type": "string", "enum": codes::names(codes)}})
            }
        };
        schema["description"] = (*description).into();
        ((*name).to_owned(), schema)
    };
    let properties: Map<String, Value> = parameters.iter().map(property).collect();
    let required: Vec<_> = parameters
        .iter()
        .filter(|one| one.1.is_required())
        .map(|one| one.0)
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Checked arguments, each in the form that SafeLine takes. Absent ones are left out.
pub struct Arguments(BTreeMap<&'static str, String>);

impl Arguments {
    pub fn check(parameters: &[Parameter], json: &str) -> Result<Self, String> {
        let not_an_object = |_| format!("{SCHEMA_VIOLATION}the arguments must be a JSON object");
        let arguments = sallyport_guest::Arguments::parse(json).map_err(not_an_object)?;
        let given = arguments.all();
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        if let Some(unknown) = given.keys().find(|key| !names.contains(&key.as_str())) {
            return Err(format!(
                "{SCHEMA_VIOLATION}{} is not an argument; use {}",
                quoted(unknown),
                names.join(", ")
            ));
        }
        let mut checked = Self(BTreeMap::new());
        for Parameter(name, accepts, _) in parameters {
            if let Some(value) = convert(name, *accepts, given.get(*name))? {
                checked.0.insert(*name, value);
            }
        }
        match (checked.number("start"), checked.number("end")) {
            (Some(start), Some(end)) if start > end => {
                Err(format!("{INVALID}start must not be later than end"))
            }
            _ => Ok(checked),
        }
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.text(name).parse().ok()
    }

    /// Everything but the instance, sorted by name.
    pub fn query(&self) -> Vec<(String, String)> {
        let sent = self.0.iter().filter(|(name, _)| **name != "instance_id");
        sent.map(|(name, value)| ((*name).to_owned(), value.clone()))
            .collect()
    }

    pub fn notices(&self) -> Vec<Notice> {
        let in_seconds = |name: &str| {
            let value = self
                .number(name)
                .filter(|value| *value < SMALLEST_LIKELY_MILLISECONDS)?;
            let message = format!(
                "{name} is in milliseconds, and {value} looks like seconds. It was sent unchanged; \
                 if seconds were meant, call again with {}.",
                value * 1000
            );
            Some(Notice::new("time_in_seconds", message))
        };
        ["start", "end"]
            .into_iter()
            .filter_map(in_seconds)
            .collect()
    }
}

fn convert(name: &str, accepts: Accepts, value: Option<&Value>) -> Result<Option<String>, String> {
    let Some(value) =
        value.filter(|value| !is_absent(value) || (accepts.is_required() && is_blank(value)))
    else {
        return match accepts {
            _ if accepts.is_required() => Err(format!(
                "{SCHEMA_VIOLATION}{name} is required and must not be empty"
            )),
            Accepts::Positive { default, .. } => Ok(default.map(|number| number.to_string())),
            _ => Ok(None),
        };
    };
    let text = || {
        value
            .as_str()
            .map(str::trim)
            .ok_or_else(|| format!("{SCHEMA_VIOLATION}{name} must be a string"))
    };
    let code =
        |codes: Codes, word: Option<&str>| match word.and_then(|word| codes::code(codes, word)) {
            Some(code) => Ok(code.to_string()),
            None => Err(format!(
                "{SCHEMA_VIOLATION}{name} takes these names: {}",
                codes::names(codes).join(", ")
            )),
        };
    let converted = match accepts {
        _ if accepts.is_required() && text()?.is_empty() => {
            return Err(format!("{INVALID}{name} must not be blank"));
        }
        Accepts::RecordId if !is_record_id(text()?) => {
            return Err(format!(
                "{INVALID}{name} must be up to 128 letters, digits, `_` and `-`; copy it from get_attack_records"
            ));
        }
        Accepts::RequiredText | Accepts::RecordId | Accepts::Text => text()?.to_owned(),
        Accepts::Positive { most, .. } => integer(name, value, 1, most)?.to_string(),
        Accepts::Instant => match integer(name, value, 0, None)? {
            0 => String::new(),
            instant => instant.to_string(),
        },
        Accepts::OneOf(codes) => code(codes, value.as_str())?,
        Accepts::AnyOf(codes) => {
            let words: Vec<_> = match value {
                Value::Array(items) => items.iter().map(Value::as_str).collect(),
                Value::String(list) => list.split(',').map(Some).collect(),
                _ => vec![None],
            };
            words
                .into_iter()
                .map(|word| code(codes, word))
                .collect::<Result<Vec<_>, _>>()?
                .join(",")
        }
    };
    Ok(Some(converted).filter(|converted| !converted.is_empty()))
}

/// v2 tells a required text of spaces apart from a missing one.
fn is_blank(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| !text.is_empty() && text.trim().is_empty())
}

fn is_record_id(text: &str) -> bool {
    text.len() <= 128
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn integer(name: &str, value: &Value, least: i64, most: Option<i64>) -> Result<i64, String> {
    let range = most.map_or_else(
        || format!("of at least {least}"),
        |most| format!("from {least} to {most}"),
    );
    match whole_number(value) {
        Some(number) if (least..=most.unwrap_or(i64::MAX)).contains(&number) => Ok(number),
        // JSON Schema counts 1e30 as an integer, so it breaks no rule of the schema.
        None if value.as_f64().is_some_and(|number| number.fract() == 0.0) => Err(format!(
            "{INVALID}{name} must be an integer {range}, within 64 bits and with no point or exponent"
        )),
        _ => Err(format!(
            "{SCHEMA_VIOLATION}{name} must be an integer {range}"
        )),
    }
}
