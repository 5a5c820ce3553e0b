//! The smallest body that an operation accepts.

use serde_json::{Map, Value, json};

use crate::{
    bindings::Method,
    guidance,
    index::{Index, Kind, Operation, Property, Schema},
};

const MAX_DEPTH: usize = 6;

impl Index {
    pub(crate) fn example(&self, operation: &Operation) -> Option<Value> {
        let kind = operation.body.as_ref()?;
        // An update, or a list of existing things, must say which ones.
        let is_list = matches!(kind, Kind::Array(_));
        let identified =
            operation.method == Method::Put || (is_list && !operation.template.ends_with("Create"));
        Some(self.value(kind, None, identified, 0))
    }

    fn value(
        &self,
        kind: &Kind,
        property: Option<&Property>,
        identified: bool,
        depth: usize,
    ) -> Value {
        let least = property.and_then(|property| property.least);
        let most = property
            .and_then(|property| property.most)
            .unwrap_or(i32::MAX);
        match (kind, self.schema(kind)) {
            (Kind::Array(_), _) if depth >= MAX_DEPTH => json!([]),
            (Kind::Array(item), _) => json!([self.value(item, None, identified, depth + 1)]),
            (Kind::Integer | Kind::Number, _) => least.unwrap_or(1).max(1).min(most).into(),
            (Kind::Boolean, _) => true.into(),
            (Kind::DateTime, _) => "2030-01-01T00:00:00Z".into(),
            (Kind::Text, _) => {
                let length = least.unwrap_or(0).clamp(4, 256).min(most).max(0);
                "text"
                    .chars()
                    .cycle()
                    .take(length as usize)
                    .collect::<String>()
                    .into()
            }
            (_, Some(schema)) if !schema.values.is_empty() => {
                let meaningful = schema
                    .values
                    .iter()
                    .find(|value| !matches!(value.as_str(), "Unknown" | "None"));
                meaningful.or(schema.values.first()).cloned().into()
            }
            (_, Some(schema)) if depth < MAX_DEPTH => self.object(schema, identified, depth).into(),
            _ => json!({}),
        }
    }

    fn object(&self, schema: &Schema, identified: bool, depth: usize) -> Map<String, Value> {
        let names_it =
            |field: &Property| identified && matches!(field.name.as_str(), "Id" | "RequestId");
        let mut chosen: Vec<_> = schema
            .properties
            .iter()
            .filter(|field| guidance::is_required(schema, field) || names_it(field))
            .collect();
        if chosen.is_empty() && depth <= 1 {
            // `{}` would validate and teach nothing.
            chosen.extend(schema.properties.iter().find(|field| !field.read_only));
        }
        let value = |field: &Property| {
            let mut value = self.value(&field.kind, Some(field), false, depth + 1);
            let known = guidance::needed_value(schema, field)
                .and_then(|json| serde_json::from_str(json).ok());
            match (known, &mut value) {
                (Some(Value::Object(known)), Value::Object(generated)) => generated.extend(known),
                (Some(known), generated) => *generated = known,
                (None, _) => {}
            }
            value
        };
        chosen
            .into_iter()
            .map(|field| (field.name.clone(), value(field)))
            .collect()
    }
}
