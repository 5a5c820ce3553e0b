//! JSON text to jq's values. A long list is built compactly, so that the largest one that can be read fits in memory.

use std::collections::HashSet;

use jaq_json::{Map, Rc, Val, read::parse_single};
use serde_json::value::RawValue;

const COMPACT_FROM_BYTES: usize = 16 << 20;

pub(crate) fn parse(json: String) -> Result<Val, String> {
    let parse = |text: &str| parse_single(text.as_bytes()).map_err(|error| error.to_string());
    let rows = (json.len() >= COMPACT_FROM_BYTES)
        .then(|| serde_json::from_str::<Vec<&RawValue>>(&json).ok());
    let Some(rows) = rows.flatten() else {
        return parse(&json);
    };
    let mut names = Names::default();
    rows.into_iter()
        .map(|row| Ok(names.compact(&parse(row.get())?)))
        .collect()
}

/// Each property's name, stored once. An instance runs one program, so they are never freed.
#[derive(Default)]
struct Names(HashSet<&'static [u8]>);

impl Names {
    /// A copy with shared names, and with no spare room in its objects.
    fn compact(&mut self, value: &Val) -> Val {
        match value {
            Val::Arr(items) => Val::Arr(Rc::new(
                items.iter().map(|item| self.compact(item)).collect(),
            )),
            Val::Obj(members) => {
                let mut compact = Map::with_capacity_and_hasher(members.len(), Default::default());
                for (name, member) in members.iter() {
                    compact.insert(self.shared(name), self.compact(member));
                }
                Val::obj(compact)
            }
            other => other.clone(),
        }
    }

    fn shared(&mut self, name: &Val) -> Val {
        let Val::TStr(text) = name else {
            return name.clone();
        };
        if let Some(known) = self.0.get(&text[..]) {
            return Val::utf8_str(*known);
        }
        let stored: &'static [u8] = text.to_vec().leak();
        self.0.insert(stored);
        Val::utf8_str(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_has_the_same_values_as_a_plain_reading() {
        let row = r#"{"b":1.50,"a":[{"b":null},"\u00e9\n"],"\"":12345678901234567890123}"#;
        let json = format!("[{}]", vec![row; COMPACT_FROM_BYTES / row.len()].join(","));
        let plain = parse_single(json.as_bytes()).unwrap().to_string();
        assert!(json.len() >= COMPACT_FROM_BYTES && parse(json).unwrap().to_string() == plain);
    }
}
