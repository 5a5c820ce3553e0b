//! JSON merge patches and the differences that they make. Names match in any case, as on the appliance.

use serde::Serialize;
use serde_json::{Map, Value};

/// What the host puts in place of a secret.
pub const MASK: &str = "[masked by Sallyport]";

#[derive(Serialize)]
pub struct Change {
    /// A dotted path.
    pub field: String,
    pub old: Value,
    pub new: Value,
}

/// Objects merge and all else is replaced. A null is kept, since a PUT clears a property with it.
pub fn apply(entity: &mut Value, patch: &Value) {
    match (entity, patch) {
        (Value::Object(members), Value::Object(edits)) => {
            for (name, edit) in edits {
                let name = member(members, name).map_or(name, |(spelling, _)| spelling).clone();
                apply(members.entry(name).or_insert(Value::Null), edit);
            }
        }
        (entity, _) => *entity = patch.clone(),
    }
}

/// Where `new` differs from `old`. Values come from `shown`, which is `new` with its secrets masked.
pub fn changes(old: &Value, new: &Value, shown: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    compare("", old, new, shown, &mut found);
    found
}

/// The paths of the values that hold a mask.
pub fn masked_paths(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if text.contains(MASK) => vec![path.to_owned()],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| masked_paths(&format!("{path}[{index}]"), item)).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(name, item)| masked_paths(&below(path, name), item)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |outer, name| Some(member(outer.as_object()?, name)?.1))
}

pub fn member<'a>(members: &'a Map<String, Value>, name: &str) -> Option<(&'a String, &'a Value)> {
    members.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
}

pub fn below(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

fn compare(path: &str, old: &Value, new: &Value, shown: &Value, found: &mut Vec<Change>) {
    if let (Value::Object(before), Value::Object(after)) = (old, new) {
        for name in before.keys().chain(after.keys().filter(|name| member(before, name).is_none())) {
            let [old, new, shown] = [old, new, shown].map(|value| {
                value.as_object().and_then(|members| member(members, name)).map_or(&Value::Null, |(_, inner)| inner)
            });
            compare(&below(path, name), old, new, shown, found);
        }
    } else if old != new {
        let field = if path.is_empty() { "(body)" } else { path }.to_owned();
        found.push(Change { field, old: old.clone(), new: shown.clone() });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_merge_arrays_are_replaced_and_null_clears() {
        let mut entity = json!({"Id": 1, "Note": "a", "Tags": [1, 2], "Link": {"Port": 22, "User": "root"}});
        apply(&mut entity, &json!({"note": null, "Tags": [3], "Link": {"port": 23}}));
        assert_eq!(entity, json!({"Id": 1, "Note": null, "Tags": [3], "Link": {"Port": 23, "User": "root"}}));
    }

    #[test]
    fn a_replaced_secret_is_a_change_that_shows_no_value() {
        let old = json!({"Id": 1, "Gone": 2, "Link": {"Password": MASK}});
        let new = json!({"id": 1, "Link": {"Password": "canary"}});
        let expected =
            json!([{"field": "Gone", "old": 2, "new": null}, {"field": "Link.Password", "old": MASK, "new": MASK}]);
        assert_eq!(json!(changes(&old, &new, &json!({"id": 1, "Link": {"Password": MASK}}))), expected);
        assert_eq!(masked_paths("", &json!({"Keys": [old]})), ["Keys[0].Link.Password"]);
    }
}
