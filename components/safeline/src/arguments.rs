//! A tool's parameters. One table gives both the published schema and the check, so they cannot differ.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use sallyport_guest::{Notice, is_absent, whole_number};

use crate::{
    codes::{self, Codes},
    exit::quoted,
    normalise, time,
};

const SCHEMA_VIOLATION: &str = "input schema validation failed: ";
const INVALID: &str = "invalid arguments: ";
/// A name, what it accepts, and its description.
pub struct Parameter(pub &'static str, pub Accepts, pub &'static str);

#[derive(Clone, Copy)]
pub enum Accepts {
    RequiredText,
    /// Required, and fit to be one path segment.
    RecordId,
    /// A required list of instance ids.
    Instances,
    Text,
    /// Text that this turns into the form that the console matches.
    Normalised(fn(&str) -> Result<String, &'static str>),
    /// A list of addresses or ranges.
    Networks,
    Words(&'static [&'static str]),
    Flag,
    /// From 1 up to `most`.
    Positive {
        most: Option<i64>,
        default: Option<i64>,
    },
    /// Unix milliseconds, where 0 means absent. Text is taken too, though v2's schema does not say so.
    Instant,
    /// The same, published as text.
    InstantText,
    OneOf(Codes),
    AnyOf(Codes),
}

impl Accepts {
    fn is_required(self) -> bool {
        matches!(self, Self::RequiredText | Self::RecordId | Self::Instances)
    }
}

pub fn schema(parameters: &[Parameter]) -> Value {
    let property = |Parameter(name, accepts, description): &Parameter| {
        let mut schema = match *accepts {
            Accepts::RequiredText | Accepts::RecordId => json!({"type": "string", "minLength": 1}),
            Accepts::Text | Accepts::Normalised(_) | Accepts::InstantText => {
                json!({"type": "string"})
            }
            Accepts::Instances | Accepts::Networks => {
                json!({"type": "array", "items": {"type": "string"}})
            }
            Accepts::Words(words) => {
                json!({"type": "array", "items": {"type": "string", "enum": words}})
            }
            Accepts::Flag => json!({"type": "boolean"}),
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
pub struct Arguments {
    values: BTreeMap<&'static str, Vec<String>>,
    /// What was read otherwise than it was written.
    pub notices: Vec<Notice>,
}

impl Arguments {
    pub fn check(parameters: &[Parameter], json: &str, now: i64) -> Result<Self, String> {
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

        let mut checked = Self {
            values: BTreeMap::new(),
            notices: Vec::new(),
        };
        for Parameter(name, accepts, _) in parameters {
            let value = given
                .get(*name)
                .filter(|value| !is_absent(value) || (accepts.is_required() && is_blank(value)));
            let converted = match (value, accepts) {
                (Some(value), _) => checked.convert(name, *accepts, value, now)?,
                (None, Accepts::Positive { default, .. }) => {
                    Vec::from_iter(default.map(|number| number.to_string()))
                }
                (None, _) => Vec::new(),
            };
            if !converted.is_empty() {
                checked.values.insert(*name, converted);
            } else if accepts.is_required() {
                return Err(format!(
                    "{SCHEMA_VIOLATION}{name} is required and must not be empty"
                ));
            }
        }
        match (checked.number("start"), checked.number("end")) {
            (Some(start), Some(end)) if start > end => {
                Err(format!("{INVALID}start must not be later than end"))
            }
            _ => Ok(checked),
        }
    }

    pub fn list(&self, name: &str) -> &[String] {
        self.values.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> &str {
        self.list(name).first().map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.text(name).parse().ok()
    }

    /// Everything but the instance, sorted by name.
    pub fn query(&self) -> Vec<(String, String)> {
        let sent = self
            .values
            .iter()
            .filter(|(name, _)| **name != "instance_id");
        sent.map(|(name, values)| ((*name).to_owned(), values.join(",")))
            .collect()
    }

    /// None of them if the value means that it is absent.
    fn convert(
        &mut self,
        name: &str,
        accepts: Accepts,
        value: &Value,
        now: i64,
    ) -> Result<Vec<String>, String> {
        let text = || {
            value
                .as_str()
                .map(str::trim)
                .ok_or_else(|| format!("{SCHEMA_VIOLATION}{name} must be a string"))
        };
        let invalid = |why: &str| format!("{INVALID}{name} {why}");
        let only = |names: &[&str]| {
            format!(
                "{SCHEMA_VIOLATION}{name} takes these names: {}",
                names.join(", ")
            )
        };
        let code = |codes: Codes, word: &str| {
            codes::code(codes, word)
                .map(|code| code.to_string())
                .ok_or_else(|| only(&codes::names(codes)))
        };
        let each = |convert: &dyn Fn(&str) -> Result<String, String>| {
            let items = items(value, !matches!(accepts, Accepts::Instances))
                .ok_or_else(|| format!("{SCHEMA_VIOLATION}{name} must be a list of strings"))?;
            let (mut converted, mut seen) = (Vec::new(), BTreeSet::new());
            for item in items {
                converted
                    .extend(Some(convert(item.trim())?).filter(|item| seen.insert(item.clone())));
            }
            Ok(converted)
        };
        let one = match accepts {
            Accepts::Instances => return each(&|id| Ok(id.to_owned())),
            Accepts::Networks => return each(&|text| normalise::ip(text, false).map_err(invalid)),
            Accepts::AnyOf(codes) => return each(&|word| code(codes, word)),
            Accepts::Words(words) => {
                return each(&|word| {
                    Some(word.to_ascii_lowercase())
                        .filter(|word| words.contains(&word.as_str()))
                        .ok_or_else(|| only(words))
                });
            }
            _ if accepts.is_required() && text()?.is_empty() => {
                return Err(invalid("must not be blank"));
            }
            Accepts::RequiredText | Accepts::Text => text()?.to_owned(),
            Accepts::RecordId => normalise::event_id(text()?).map_err(invalid)?,
            Accepts::Normalised(normalise) => {
                let normal = normalise(text()?).map_err(invalid)?;
                if normal != text()? {
                    self.notices.push(Notice::new(
                        "normalised",
                        format!("{name} was read as {}.", quoted(&normal)),
                    ));
                }
                normal
            }
            Accepts::Flag => match value
                .as_bool()
                .or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
            {
                Some(flag) => return Ok(Vec::from_iter(flag.then(|| "true".to_owned()))),
                None => return Err(format!("{SCHEMA_VIOLATION}{name} must be true or false")),
            },
            Accepts::Positive { most, .. } => integer(name, value, 1, most)?.to_string(),
            Accepts::Instant | Accepts::InstantText => match self.instant(name, value, now)? {
                0 => return Ok(Vec::new()),
                instant => instant.to_string(),
            },
            Accepts::OneOf(codes) => code(codes, value.as_str().unwrap_or_default())?,
        };
        Ok(vec![one])
    }

    fn instant(&mut self, name: &str, value: &Value, now: i64) -> Result<i64, String> {
        if let Some(text) = value.as_str().filter(|_| whole_number(value).is_none()) {
            let instant = time::of_age(text, now)
                .or_else(|| time::of_rfc3339(text.trim()))
                .map(|instant| instant.max(1));
            return instant
                .ok_or_else(|| format!("{SCHEMA_VIOLATION}{name} must be {}", time::FORMS));
        }
        let number = integer(name, value, 0, None)?;
        if !time::is_in_seconds(number) {
            return Ok(number);
        }
        let message = format!(
            "{name} was in seconds, and was read as {}.",
            time::text(number * 1000)
        );
        self.notices.push(Notice::new("time_in_seconds", message));
        Ok(number * 1000)
    }
}

/// Some clients send a list as JSON text, or its items as one text.
fn items(value: &Value, splits_at_commas: bool) -> Option<Vec<String>> {
    let Value::String(text) = value else {
        return serde_json::from_value(value.clone()).ok();
    };
    let split = || {
        text.split(|letter| splits_at_commas && letter == ',')
            .map(str::to_owned)
            .collect()
    };
    Some(serde_json::from_str(text).unwrap_or_else(|_| split()))
}

/// v2 tells a required text of spaces apart from a missing one.
fn is_blank(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| !text.is_empty() && text.trim().is_empty())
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
