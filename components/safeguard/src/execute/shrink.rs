//! Shortens one large JSON value and keeps it well formed: long texts and lists lose their ends.

use serde_json::Value;

use sallyport_guest::clip;

const TEXT_BYTES_PER_ITEM: usize = 24;
const MEMBERS_PER_ITEM: usize = 32;
const MAX_NAMED_CUTS: usize = 6;

pub struct Shrunk {
    pub value: Value,
    /// The first few places that lost something, as jq paths with their full sizes.
    pub cuts: Vec<String>,
}

/// Ever shorter forms of a value. The last is null.
pub fn steps(value: &Value) -> impl Iterator<Item = Shrunk> {
    let pruned = (0..=10).rev().map(move |power| {
        let mut cuts = Vec::new();
        Shrunk {
            value: prune(value, "", 1 << power, &mut cuts),
            cuts,
        }
    });
    pruned.chain([Shrunk {
        value: Value::Null,
        cuts: vec![". (everything)".into()],
    }])
}

/// The longest form that takes at most `max_bytes`.
pub fn within(value: Value, max_bytes: usize) -> Shrunk {
    let fits = |value: &Value| value.to_string().len() <= max_bytes;
    let shrunk = if fits(&value) {
        None
    } else {
        steps(&value).find(|shrunk| fits(&shrunk.value))
    };
    shrunk.unwrap_or(Shrunk {
        value,
        cuts: Vec::new(),
    })
}

fn prune(value: &Value, path: &str, items: usize, cuts: &mut Vec<String>) -> Value {
    let mut keep = |size: usize, most: usize, unit: &str| {
        if size > most && cuts.len() < MAX_NAMED_CUTS {
            cuts.push(format!(
                ".{} ({size} {unit})",
                clip(path.trim_start_matches('.'), 80)
            ));
        }
        most
    };
    match value {
        Value::String(text) => {
            clip(text, keep(text.len(), items * TEXT_BYTES_PER_ITEM, "bytes")).into()
        }
        Value::Array(list) => {
            let kept = list
                .iter()
                .take(keep(list.len(), items, "items"))
                .enumerate();
            kept.map(|(index, item)| prune(item, &format!("{path}[{index}]"), items, cuts))
                .collect()
        }
        Value::Object(members) => {
            let kept =
                members
                    .iter()
                    .take(keep(members.len(), items * MEMBERS_PER_ITEM, "members"));
            kept.map(|(name, item)| {
                (
                    name.clone(),
                    prune(item, &format!("{path}.{name}"), items, cuts),
                )
            })
            .collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn short_members_survive_and_cuts_are_named() {
        let shrunk = within(
            json!({"Log": vec![7; 5000], "Blob": "é".repeat(5000), "Id": 1}),
            500,
        );
        assert!(shrunk.value.to_string().len() <= 500);
        assert_eq!(shrunk.value["Id"], 1);
        assert_eq!(shrunk.cuts, [".Log (5000 items)", ".Blob (10000 bytes)"]);
    }
}
