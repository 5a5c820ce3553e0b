//! Compares a request body with its type, as leniently as the appliance reads it.

use sallyport_guest::{
    catalog::{BaseType, NamedType, ValueType},
    clip, hints,
};
use serde_json::{Map, Value};

use super::body_type::BodyType;

/// Of each kind.
const MAX_PROBLEMS: usize = 20;
const MAX_ENUM_VALUES: usize = 30;
const MAX_MESSAGE_BYTES: usize = 300;

pub struct Problem {
    /// A dotted path.
    pub path: String,
    /// It quotes no value but an enum's.
    pub text: String,
    pub kind: ProblemKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProblemKind {
    /// The appliance would ignore this property and report success.
    UnknownName,
    /// The appliance would reject it, and say why.
    Invalid,
}

/// Whether the body must have every required property.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Partial,
}

pub fn check(body_type: &mut BodyType, body: &Value, extent: Extent) -> Vec<Problem> {
    let root = body_type.root;
    let mut check = Check {
        body_type,
        problems: Vec::new(),
    };
    check.value("", root, body, extent);
    check.problems
}

struct Check<'a> {
    body_type: &'a mut BodyType,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn value(&mut self, path: &str, kind: ValueType, value: &Value, extent: Extent) {
        let named = self.body_type.named(kind);
        match (kind.arrays, kind.base, named.as_deref(), value) {
            (.., Value::Null)
            | (0, BaseType::Any, ..)
            | (0, BaseType::Text, _, Value::String(_))
            | (0, BaseType::Number, _, Value::Number(_))
            | (0, BaseType::Boolean, _, Value::Bool(_)) => {}
            (0, BaseType::Integer, ..) if value.is_i64() => {}
            (1.., _, _, Value::Array(items)) => {
                let item_kind = ValueType {
                    arrays: kind.arrays - 1,
                    ..kind
                };
                for (position, item) in items.iter().enumerate() {
                    self.value(&format!("{path}[{position}]"), item_kind, item, extent);
                }
            }
            (0, _, Some(choice), Value::String(text)) if !choice.values.is_empty() => {
                if !choice
                    .values
                    .iter()
                    .any(|value| value.eq_ignore_ascii_case(text))
                {
                    let values =
                        choice.values[..choice.values.len().min(MAX_ENUM_VALUES)].join(", ");
                    self.invalid(
                        path,
                        &format!("is not a value of {}: {values}", choice.name),
                    );
                }
            }
            (0, _, Some(object), Value::Object(members)) if object.values.is_empty() => {
                self.object(path, object, members, extent)
            }
            _ => {
                let expected = self.body_type.name(kind);
                self.invalid(path, &format!("should be {expected}"));
            }
        }
    }

    fn object(
        &mut self,
        path: &str,
        object: &NamedType,
        members: &Map<String, Value>,
        extent: Extent,
    ) {
        let below = |name: &str| {
            if path.is_empty() {
                name.to_owned()
            } else {
                format!("{path}.{name}")
            }
        };
        for (name, value) in members {
            match object
                .properties
                .iter()
                .find(|property| property.name.eq_ignore_ascii_case(name))
            {
                // Nested objects are mostly references, which need only an id.
                Some(property) => self.value(&below(name), property.kind, value, Extent::Partial),
                None if object.properties.is_empty()
                    || !self.has_room(ProblemKind::UnknownName) => {}
                None => self.unknown(&below(name), name, object),
            }
        }
        for property in object
            .properties
            .iter()
            .filter(|property| extent == Extent::Whole && property.required)
        {
            if !members
                .iter()
                .any(|(name, value)| name.eq_ignore_ascii_case(&property.name) && !value.is_null())
            {
                self.invalid(&below(&property.name), "is required");
            }
        }
    }

    fn unknown(&mut self, path: &str, name: &str, object: &NamedType) {
        let known: Vec<_> = object
            .properties
            .iter()
            .map(|property| property.name.clone())
            .collect();
        let owner = name
            .strip_suffix("Id")
            .filter(|owner| known.iter().any(|known| known == owner));
        let mut meant = match owner {
            Some(owner) => vec![format!(r#""{owner}":{{"Id":…}}"#)],
            None => self.at_other_levels(name),
        };
        if meant.is_empty() {
            meant = hints::similar(name, &known);
        }
        let guess = if meant.is_empty() {
            String::new()
        } else {
            format!(" Did you mean {}?", meant.join(", "))
        };
        let text = format!(
            "`{}` is not a property of {}.{guess}",
            clip(path, 100),
            object.name
        );
        self.problems.push(Problem {
            path: path.to_owned(),
            text,
            kind: ProblemKind::UnknownName,
        });
    }

    /// The places in the entity where a property of this very name belongs.
    fn at_other_levels(&mut self, name: &str) -> Vec<String> {
        let mut paths = self
            .body_type
            .schema()
            .map(|schema| schema.writable)
            .unwrap_or_default();
        paths.retain(|path| {
            path.rsplit('.')
                .next()
                .is_some_and(|last| last.eq_ignore_ascii_case(name))
        });
        paths.truncate(3);
        paths
    }

    fn invalid(&mut self, path: &str, message: &str) {
        if self.has_room(ProblemKind::Invalid) {
            let path = if path.is_empty() { "(body)" } else { path };
            let text = format!(
                "`{}` {}.",
                clip(path, 100),
                clip(message, MAX_MESSAGE_BYTES)
            );
            self.problems.push(Problem {
                path: path.to_owned(),
                text,
                kind: ProblemKind::Invalid,
            });
        }
    }

    fn has_room(&self, kind: ProblemKind) -> bool {
        self.problems
            .iter()
            .filter(|problem| problem.kind == kind)
            .count()
            < MAX_PROBLEMS
    }
}
