//! Properties that a body cannot set, and the operations that do set them.

use sallyport_guest::{Method, catalog, http::BodySchema};
use serde_json::Value;

use super::{body_type::BodyType, call::Call};
use crate::target;

/// Flags that an operation of their own switches, with those operations.
const FLAGS: [(&str, &[&str]); 2] = [
    ("Disabled", &["Disable", "Enable"]),
    ("Locked", &["Unlock"]),
];

/// What the gate must know to check a write that replaces or edits an entity.
pub fn schema(call: &Call, body_type: &mut BodyType) -> Option<BodySchema> {
    if call.method == Method::Post && !call.last_segment().eq_ignore_ascii_case("BatchUpdate") {
        return None;
    }
    let mut schema = body_type.schema()?;
    if call.method != Method::Patch {
        // A whole entity repeats its dates and counts, which may have moved on since it was read.
        schema.read_only.retain(|path| is_flag(path));
    }
    Some(schema)
}

/// Refuses a create that sets such a flag.
pub fn check_create(call: &Call, body: &Value, body_type: &mut BodyType) -> Result<(), String> {
    let is_create = call.method == Method::Post
        && (call.path.len() == 1 || call.last_segment().eq_ignore_ascii_case("BatchCreate"));
    if is_create && let Some(entity) = body_type.named(body_type.root) {
        let rows = body
            .as_array()
            .map_or(std::slice::from_ref(body), Vec::as_slice);
        let mut flags = entity
            .properties
            .iter()
            .filter(|property| property.read_only && is_flag(&property.name));
        if let Some(flag) = flags.find(|flag| rows.iter().any(|row| row[&flag.name] == true)) {
            let advice = advice(call, std::slice::from_ref(&flag.name));
            return Err(format!(
                "Nothing was sent: the appliance would ignore {}, which is read-only.{advice}",
                flag.name
            ));
        }
    }
    Ok(())
}

/// A line for each operation that sets one of these properties.
pub fn advice(call: &Call, properties: &[String]) -> String {
    let entity = entity_path(call);
    let mut lines = String::new();
    for property in properties {
        let flag = FLAGS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(property));
        // `HasPassword` is set by `Password`.
        let named_after_it = [property.trim_start_matches("Has")];
        for action in flag.map_or(named_after_it.as_slice(), |(_, actions)| actions) {
            let path = [entity.as_slice(), &[(*action).to_owned()]].concat();
            let operations = catalog::route(&path);
            let setter = operations.iter().find(|found| {
                matches!(found.method, Method::Post | Method::Put)
                    && found.template.ends_with(action)
            });
            lines.extend(setter.map(|setter| {
                format!(
                    "\n{property} is set by {} {}",
                    target::method_name(setter.method),
                    target::path_text(&path)
                )
            }));
        }
    }
    lines
}

/// For a create or a batch, with a placeholder for the id.
pub fn entity_path(call: &Call) -> Vec<String> {
    let mut path = call.path.clone();
    if call.method == Method::Post {
        path.pop_if(|last| last.to_ascii_lowercase().starts_with("batch"));
        path.push("{id}".into());
    }
    path
}

fn is_flag(path: &str) -> bool {
    FLAGS.iter().any(|(name, _)| *name == path)
}
