//! What an edit changed, as the gate reports it and as far as the appliance's reply bears it out.

use sallyport_guest::{MASK, Notice, clip, http};
use serde::Serialize;
use serde_json::{Value, json};

use super::{body, envelope::Meta, shrink};

const MAX_NAMES_BYTES: usize = 600;

#[derive(Serialize)]
pub struct Change {
    /// A dotted path.
    field: String,
    old: Value,
    new: Value,
}

pub fn changes(reported: Vec<http::Change>) -> Vec<Change> {
    let parsed = |json: &str| serde_json::from_str(json).unwrap_or_default();
    let change = |change: http::Change| Change {
        old: parsed(&change.old),
        new: parsed(&change.new),
        field: change.field,
    };
    reported.into_iter().map(change).collect()
}

/// Puts the changes in `meta`, within `max_bytes`.
pub fn report(changes: &[Change], max_bytes: usize, meta: &mut Meta) {
    let shrunk = shrink::within(json!(changes), max_bytes);
    if !shrunk.cuts.is_empty() {
        let message = format!(
            "The {} changes are shown shortened at {}.",
            changes.len(),
            shrunk.cuts.join(", ")
        );
        meta.notices.push(Notice::new("changes_shortened", message));
    }
    meta.changes = Some(shrunk.value);
}

/// Takes out the changes that the PUT's reply shows were not made.
pub fn drop_ignored(changes: &mut Vec<Change>, reply: &str) -> Option<Notice> {
    let entity: Value = serde_json::from_str(reply).ok()?;
    // A secret reads the same before and after.
    let is_ignored = |change: &mut Change| {
        body::at(&entity, &change.field) == Some(&change.old)
            && !change.old.to_string().contains(MASK)
    };
    let ignored: Vec<_> = changes
        .extract_if(.., is_ignored)
        .map(|change| change.field)
        .collect();
    (!ignored.is_empty()).then(|| {
        let names = clip(&ignored.join(", "), MAX_NAMES_BYTES);
        Notice::new(
            "changes_not_applied",
            format!("The appliance's reply still has the old value of: {names}."),
        )
        .suggest(
            "Such a property may be read-only, or have a path of its own. See Safeguard_Schema.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_the_appliance_ignored_is_not_reported_as_made() {
        let change = |field: &str, old: Value, new: Value| Change {
            field: field.into(),
            old,
            new,
        };
        let mut changes = vec![
            change("Name", json!("a"), json!("b")),
            change("Created", json!(1), json!(2)),
        ];
        assert!(
            drop_ignored(&mut changes, r#"{"Name":"b","Created":1}"#)
                .unwrap()
                .message
                .ends_with("Created.")
        );
        assert_eq!(
            json!(changes),
            json!([{"field": "Name", "old": "a", "new": "b"}])
        );
    }
}
