//! JSON merge patches and the differences that they make. Names match in any case.

use sallyport_policy::{Change, MASK};
use serde_json::{Map, Value};

/// Objects merge and all else is replaced. A null is kept, since a PUT clears a property with it.
pub(crate) fn merge(entity: &mut Value, patch: &Value) {
    match (entity, patch) {
        (Value::Object(members), Value::Object(edits)) => {
            for (name, edit) in edits {
                let spelling = members
                    .keys()
                    .find(|own| own.eq_ignore_ascii_case(name))
                    .unwrap_or(name)
                    .clone();
                merge(members.entry(spelling).or_insert(Value::Null), edit);
            }
        }
        (entity, _) => *entity = patch.clone(),
    }
}

/// The changes that `body` asks for. A masked value always counts: equal masks prove nothing.
pub(crate) fn changes(current: &Value, body: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    collect_changes("", current, body, &mut found);
    found
}

fn collect_changes(path: &str, old: &Value, new: &Value, found: &mut Vec<Change>) {
    match (old, new) {
        (Value::Object(_) | Value::Null, Value::Object(members)) => {
            for (name, new) in members {
                let (name, old) = member(old, name).unwrap_or((name, &Value::Null));
                collect_changes(&below(path, name), old, new, found);
            }
        }
        (Value::Object(members), _) if !path.is_empty() => {
            for (name, old) in members {
                collect_changes(&below(path, name), old, &Value::Null, found);
            }
            found.extend((!new.is_null()).then(|| change(path, &Value::Null, new)));
        }
        _ if old != new || !masked_paths(new).is_empty() => found.push(change(path, old, new)),
        _ => {}
    }
}

fn change(path: &str, old: &Value, new: &Value) -> Change {
    let field = if path.is_empty() { "(body)" } else { path };
    Change {
        field: field.to_owned(),
        old: old.clone(),
        new: new.clone(),
    }
}

/// The values of `current` that `body` does not mention, each as the change that a PUT would make.
pub(crate) fn unmentioned(current: &Value, body: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    collect_unmentioned("", current, Some(body), &mut found);
    found
}

fn collect_unmentioned(path: &str, old: &Value, new: Option<&Value>, found: &mut Vec<Change>) {
    match (old, new) {
        (Value::Object(members), None | Some(Value::Object(_))) => {
            for (name, old) in members {
                let new = new
                    .and_then(|new| member(new, name))
                    .map(|(_, value)| value);
                collect_unmentioned(&below(path, name), old, new, found);
            }
        }
        (_, None) if !is_blank(old) => found.push(change(path, old, &Value::Null)),
        _ => {}
    }
}

/// What a PUT would reset a property to anyway.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// The paths of the values that hold a mask.
pub(crate) fn masked_paths(value: &Value) -> Vec<String> {
    fn collect(path: &str, value: &Value, found: &mut Vec<String>) {
        match value {
            Value::String(text) if text.contains(MASK) => found.push(path.to_owned()),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    collect(&format!("{path}[{index}]"), item, found);
                }
            }
            Value::Object(members) => members
                .iter()
                .for_each(|(name, item)| collect(&below(path, name), item, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect("", value, &mut found);
    found
}

/// Whether `field` is one of `paths`, or lies below one.
pub(crate) fn is_within(field: &str, paths: &[String]) -> bool {
    paths.iter().any(|path| {
        let Some((start, rest)) = field.split_at_checked(path.len()) else {
            return false;
        };
        start.eq_ignore_ascii_case(path) && (rest.is_empty() || rest.starts_with('.'))
    })
}

/// Whether `whole` has every value that `part` gives, as an entity has those of a reference to it.
pub(crate) fn contains(whole: &Value, part: &Value) -> bool {
    let has_all = |given: &Map<String, Value>| {
        given.iter().all(|(name, value)| {
            contains(
                member(whole, name).map_or(&Value::Null, |(_, own)| own),
                value,
            )
        })
    };
    part.as_object().map_or(whole == part, has_all)
}

/// The value at a dotted path, or null. An empty path is the value itself.
pub(crate) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    let names = path.split('.').filter(|name| !name.is_empty());
    names.fold(value, |outer, name| {
        member(outer, name).map_or(&Value::Null, |(_, inner)| inner)
    })
}

/// The patch that sets these dotted paths.
pub(crate) fn patch_of<'a>(values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Value {
    let mut patch = Value::Object(Map::new());
    for (path, value) in values {
        let nested = path.rsplit('.').fold(value.clone(), |inner, name| {
            Value::from_iter([(name, inner)])
        });
        merge(&mut patch, &nested);
    }
    patch
}

/// The value without the members that hold a mask, which no request may carry.
pub(crate) fn without_masks(mut value: Value) -> Value {
    if let Value::Object(members) = &mut value {
        members.retain(|_, member| {
            *member = without_masks(member.take());
            masked_paths(member).is_empty()
        });
    }
    value
}

pub(crate) fn member<'a>(value: &'a Value, name: &str) -> Option<(&'a String, &'a Value)> {
    value
        .as_object()?
        .iter()
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
}

fn below(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.to_owned()
    } else {
        format!("{path}.{name}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_merge_arrays_are_replaced_and_null_clears() {
        let mut entity =
            json!({"Id": 1, "Note": "a", "Tags": [1, 2], "Link": {"Port": 22, "User": "root"}});
        merge(
            &mut entity,
            &json!({"note": null, "Tags": [3], "Link": {"port": 23}}),
        );
        assert_eq!(
            entity,
            json!({"Id": 1, "Note": null, "Tags": [3], "Link": {"Port": 23, "User": "root"}})
        );
    }

    #[test]
    fn changes_reach_every_value_and_a_replaced_secret_is_one() {
        let current =
            json!({"Id": 1, "Rules": {"Approve": true}, "Link": {"Password": MASK, "Port": 22}});
        let body = json!({"id": 1, "Rules": null, "Link": {"password": MASK}, "New": {"A": 1}});
        let expected = json!([
            {"field": "Rules.Approve", "old": true, "new": null},
            {"field": "Link.Password", "old": MASK, "new": MASK},
            {"field": "New.A", "old": null, "new": 1},
        ]);
        assert_eq!(json!(changes(&current, &body)), expected);
        assert_eq!(
            json!(changes(&json!({"A": 1}), &json!(2))),
            json!([{"field": "(body)", "old": {"A": 1}, "new": 2}])
        );
        assert_eq!(
            masked_paths(&json!({"Keys": [current]})),
            ["Keys[0].Link.Password"]
        );
    }

    #[test]
    fn only_a_value_that_the_body_leaves_out_is_unmentioned() {
        let current = json!({"A": "a", "B": "b", "Off": false, "Empty": "", "None": [], "Link": {"Port": 0, "User": "u"}, "Gone": {"X": 1}});
        let body = json!({"a": null, "Link": {"User": "v"}, "Gone": null});
        let fields: Vec<_> = unmentioned(&current, &body)
            .into_iter()
            .map(|change| change.field)
            .collect();
        assert_eq!(fields, ["B", "Link.Port"]);
    }
}
