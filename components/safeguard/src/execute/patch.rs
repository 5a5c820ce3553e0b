//! PATCH for an appliance that has none: read the entity, merge, and PUT it whole. No secret is overwritten or lost.

use serde_json::{Value, json};

use super::{
    body::{self, Problem},
    call::Call,
    envelope::Meta,
    exchange::{Exchange, Stop},
    merge::{self, Change},
    options,
    route::Route,
    shrink,
};
use crate::{
    failure::clip,
    glue::{Method, http},
    notice::Notice,
    target,
};

const MAX_NAMES_BYTES: usize = 600;

/// The PUT that carries out a patch.
pub struct Edit {
    pub put: http::Request,
    pub before: Value,
    pub changes: Vec<Change>,
}

pub fn is_emulated(call: &Call, route: &Route) -> bool {
    call.method == Method::Patch && !route.methods.contains(&Method::Patch)
}

/// Reads the entity, and writes nothing.
pub fn prepare(call: &Call, route: &Route, problems: &[Problem], exchange: &mut Exchange) -> Result<Edit, Stop> {
    if !route.methods.is_empty() && ![Method::Get, Method::Put].iter().all(|needed| route.methods.contains(needed)) {
        let methods: Vec<_> = route.methods.iter().map(|method| target::method_name(*method)).collect();
        let methods = methods.join(", ");
        return Err(
            format!("PATCH needs one entity with GET and PUT, as in /v4/Users/7. This path has {methods}.").into()
        );
    }
    let patch = call.body.as_deref().and_then(|body| serde_json::from_str(body).ok()).filter(Value::is_object);
    let patch = patch.ok_or_else(|| r#"PATCH needs an object as `body`, such as {"Disabled":true}."#.to_owned())?;
    let before: Value = serde_json::from_str(&exchange.send(&route.plain_read(call))?.data).unwrap_or_default();

    let mut misspelt = match route.operation {
        // The entity may have properties that the PUT's schema leaves out.
        Some(_) => body::listed(problems.iter().filter(|p| p.is_unknown_name && merge::at(&before, &p.path).is_none())),
        None => near_misses("", &before, &patch),
    };
    if !misspelt.is_empty() {
        misspelt.push_str("\nSafeguard_Schema with method PUT lists the properties.");
        return Err(format!("Nothing was changed: the patch names properties that do not exist.{misspelt}").into());
    }
    let after = merged(&before, &patch)?;
    let put =
        http::Request { method: Method::Put, body: Some(after.to_string()), ..route.request(call, call.query.clone()) };
    let shown: Value = http::rehearse(&put).body.and_then(|body| serde_json::from_str(&body).ok()).unwrap_or_default();
    Ok(Edit { changes: merge::changes(&before, &after, &shown), put, before })
}

/// Puts the changes in `meta`, within `max_bytes`.
pub fn report(changes: &[Change], max_bytes: usize, meta: &mut Meta) {
    let shrunk = shrink::within(json!(changes), max_bytes);
    if !shrunk.cuts.is_empty() {
        let message = format!("The {} changes are shown shortened at {}.", changes.len(), shrunk.cuts.join(", "));
        meta.notices.push(Notice::new("changes_shortened", message));
    }
    meta.changes = Some(shrunk.value);
}

/// Takes out the changes that the PUT's reply shows were not made.
pub fn drop_ignored(changes: &mut Vec<Change>, reply: &str) -> Option<Notice> {
    let entity: Value = serde_json::from_str(reply).ok()?;
    // A secret reads the same before and after.
    let is_ignored = |change: &mut Change| {
        merge::at(&entity, &change.field) == Some(&change.old) && merge::masked_paths("", &change.new).is_empty()
    };
    let ignored: Vec<_> = changes.extract_if(.., is_ignored).map(|change| change.field).collect();
    (!ignored.is_empty()).then(|| {
        let names = clip(&ignored.join(", "), MAX_NAMES_BYTES);
        Notice::new("changes_not_applied", format!("The appliance's reply still has the old value of: {names}."))
            .suggest("Such a property may be read-only, or have a path of its own. See Safeguard_Schema.")
    })
}

fn merged(before: &Value, patch: &Value) -> Result<Value, String> {
    if !before.is_object() {
        return Err("Nothing was changed: PATCH edits one object, and this path holds none. Add an id to the path, \
                    POST to a list's Add or Remove path, or PUT the whole value."
            .into());
    }
    let mut after = before.clone();
    merge::apply(&mut after, patch);
    let masked = merge::masked_paths("", &after);
    if masked.is_empty() {
        return Ok(after);
    }
    Err(format!(
        "Nothing was changed: this entity holds a masked secret in {}. A PUT must carry every property, so sending \
         the mask would overwrite the secret and leaving it out could erase it. Give it a new value in the patch, \
         or have a person make this edit in the appliance's web client.",
        clip(&masked.join(", "), MAX_NAMES_BYTES)
    ))
}

/// Without a schema, a name counts as misspelt if the entity lacks it and has one that is nearly the same.
fn near_misses(path: &str, entity: &Value, patch: &Value) -> String {
    let (Some(members), Some(edits)) = (entity.as_object(), patch.as_object()) else { return String::new() };
    let known: Vec<_> = members.keys().map(String::as_str).collect();
    let lines = edits.iter().filter_map(|(name, edit)| {
        let path = merge::below(path, name);
        match merge::member(members, name) {
            Some((_, inner)) => Some(near_misses(&path, inner, edit)),
            None => options::nearest(name, &known).map(|meant| format!("\n- `{path}`: did you mean {meant}?")),
        }
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_masked_value_must_be_replaced() {
        let before = json!({"Name": "a", "Link": {"Password": merge::MASK}});
        assert!(merged(&before, &json!({"Name": "b"})).unwrap_err().contains("Link.Password"));
        assert_eq!(merged(&before, &json!({"Link": {"Password": "new"}})).unwrap()["Name"], "a");
    }

    #[test]
    fn a_misspelling_is_found_without_a_schema() {
        let found =
            near_misses("", &json!({"A": {"NetworkAddress": 1}}), &json!({"a": {"NetworkAdress": 2, "New": 3}}));
        assert_eq!(found, "\n- `a.NetworkAdress`: did you mean NetworkAddress?");
    }

    #[test]
    fn a_change_that_the_appliance_ignored_is_not_reported_as_made() {
        let after = json!({"Name": "b", "Created": 2});
        let mut changes = merge::changes(&json!({"Name": "a", "Created": 1}), &after, &after);
        assert!(drop_ignored(&mut changes, r#"{"Name":"b","Created":1}"#).unwrap().message.ends_with("Created."));
        assert_eq!(json!(changes), json!([{"field": "Name", "old": "a", "new": "b"}]));
    }
}
