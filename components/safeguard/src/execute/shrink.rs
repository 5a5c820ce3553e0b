//! Shortens one large JSON value and keeps it well formed: long texts and lists lose their ends.

use std::fmt::{self, Write};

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

/// Ever shorter forms of a value, less those that are plainly over `max_bytes`. The last is null.
pub fn steps(value: &Value, max_bytes: usize) -> impl Iterator<Item = Shrunk> {
    let pruned = (0..=10).rev().filter_map(move |power| {
        let mut pruner = Pruner {
            items: 1 << power,
            room: max_bytes,
            path: String::new(),
            cuts: Vec::new(),
        };
        Some(Shrunk {
            value: pruner.prune(value)?,
            cuts: pruner.cuts,
        })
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
        steps(&value, max_bytes).find(|shrunk| fits(&shrunk.value))
    };
    shrunk.unwrap_or(Shrunk {
        value,
        cuts: Vec::new(),
    })
}

struct Pruner {
    /// How many items a list keeps.
    items: usize,
    /// The bytes that are left for names and texts.
    room: usize,
    path: String,
    cuts: Vec<String>,
}

impl Pruner {
    /// None once the room is used up.
    fn prune(&mut self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => {
                let text = clip(text, self.keep(text.len(), TEXT_BYTES_PER_ITEM, "bytes"));
                self.room = self.room.checked_sub(text.len())?;
                Some(text.into())
            }
            Value::Array(list) => {
                let kept = list
                    .iter()
                    .take(self.keep(list.len(), 1, "items"))
                    .enumerate();
                kept.map(|(index, item)| self.below(format_args!("[{index}]"), item))
                    .collect()
            }
            Value::Object(members) => {
                let kept =
                    members
                        .iter()
                        .take(self.keep(members.len(), MEMBERS_PER_ITEM, "members"));
                kept.map(|(name, item)| {
                    self.room = self.room.checked_sub(name.len())?;
                    Some((name.clone(), self.below(format_args!(".{name}"), item)?))
                })
                .collect()
            }
            other => Some(other.clone()),
        }
    }

    fn below(&mut self, step: fmt::Arguments<'_>, value: &Value) -> Option<Value> {
        let outer = self.path.len();
        self.room = self.room.checked_sub(1)?;
        self.path.write_fmt(step).ok()?;
        let pruned = self.prune(value);
        self.path.truncate(outer);
        pruned
    }

    /// How much of the value at this path is kept. Notes the cut, if there is one.
    fn keep(&mut self, size: usize, per_item: usize, unit: &str) -> usize {
        let most = self.items * per_item;
        if size > most && self.cuts.len() < MAX_NAMED_CUTS {
            let path = clip(self.path.trim_start_matches('.'), 80);
            self.cuts.push(format!(".{path} ({size} {unit})"));
        }
        most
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
