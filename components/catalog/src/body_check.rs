//! Compares a request body with its schema, as leniently as the appliance reads it.

use serde_json::{Map, Value};

use crate::{
    glue::Problem,
    guidance,
    index::{Index, Kind, Schema},
};

const MAX_PROBLEMS: usize = 20;

struct Check<'a> {
    index: &'a Index,
    problems: Vec<Problem>,
}

impl Index {
    pub fn check_body(&self, id: usize, body: &str, partial: bool) -> Vec<Problem> {
        let mut check = Check { index: self, problems: Vec::new() };
        let Some(operation) = self.operations.get(id) else { return check.problems };
        if let (Some(kind), Ok(value)) = (&operation.body, serde_json::from_str(body)) {
            // Membership lists take `{"Id":n}` for entities whose other properties are required elsewhere.
            let by_reference = matches!(kind, Kind::Array(_)) && !operation.template.contains("/Batch");
            check.value("", kind, &value, !partial && !by_reference);
        }
        check.problems
    }
}

impl Check<'_> {
    fn report(&mut self, path: &str, message: String, known_names: Vec<String>) {
        if self.problems.len() < MAX_PROBLEMS {
            let path = if path.is_empty() { "(body)" } else { path }.to_owned();
            self.problems.push(Problem { path, message, known_names });
        }
    }

    fn value(&mut self, path: &str, kind: &Kind, value: &Value, whole: bool) {
        match (kind, self.index.schema(kind), value) {
            (Kind::Any, ..)
            | (.., Value::Null)
            | (Kind::Text | Kind::DateTime, _, Value::String(_))
            | (Kind::Number, _, Value::Number(_))
            | (Kind::Boolean, _, Value::Bool(_)) => {}
            (Kind::Integer, _, Value::Number(number)) if !number.is_f64() => {}
            (Kind::Array(item), _, Value::Array(items)) => {
                for (position, value) in items.iter().enumerate() {
                    self.value(&format!("{path}[{position}]"), item, value, whole);
                }
            }
            (Kind::Named(_), Some(schema), Value::String(text)) if !schema.values.is_empty() => {
                if !schema.values.iter().any(|value| value.eq_ignore_ascii_case(text)) {
                    let shown: Vec<_> = schema.values.iter().take(30).map(String::as_str).collect();
                    let message = format!("is not a value of {}: {}", schema.name, shown.join(", "));
                    self.report(path, message, Vec::new());
                }
            }
            (Kind::Named(_), Some(schema), Value::Object(fields)) if schema.values.is_empty() => {
                self.object(path, schema, fields, whole);
            }
            _ => self.report(path, format!("should be {}", self.index.kind_name(kind)), Vec::new()),
        }
    }

    fn object(&mut self, path: &str, schema: &Schema, fields: &Map<String, Value>, whole: bool) {
        let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        for (name, value) in fields {
            match schema.properties.iter().find(|property| property.name.eq_ignore_ascii_case(name)) {
                // Nested objects are mostly references, which need only an id.
                Some(property) => self.value(&below(name), &property.kind, value, false),
                None if schema.properties.is_empty() || self.problems.len() >= MAX_PROBLEMS => {}
                None => {
                    let known = schema.properties.iter().map(|property| property.name.clone()).collect();
                    self.report(&below(name), format!("is not a property of {}", schema.name), known);
                }
            }
        }
        for property in schema.properties.iter().filter(|property| whole && guidance::is_required(schema, property)) {
            if !fields.iter().any(|(name, value)| name.eq_ignore_ascii_case(&property.name) && !value.is_null()) {
                self.report(&below(&property.name), "is required".into(), Vec::new());
            }
        }
    }
}
