//! JSON text to jq's values. A long list is built compactly, so that the largest one that can be read fits in memory.

use std::collections::HashSet;

use jaq_json::{Map, Rc, Val, read::parse_single};
use serde_json::value::RawValue;

const COMPACT_FROM_BYTES: usize = 16 << 20;

pub(crate) fn parse(json: String) -> Result<Val, String> {
    match json.len() >= COMPACT_FROM_BYTES {
        true => parse_compactly(&json),
        false => parse_plainly(&json),
    }
}

fn parse_plainly(json: &str) -> Result<Val, String> {
    parse_single(json.as_bytes()).map_err(|error| error.to_string())
}

fn parse_compactly(json: &str) -> Result<Val, String> {
    let Ok(rows) = serde_json::from_str::<Vec<&RawValue>>(json) else {
        return parse_plainly(json);
    };
    let mut names = Names::default();
    rows.into_iter()
        .map(|row| Ok(names.compact(&parse_plainly(row.get())?)))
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
    fn a_compact_reading_has_the_same_values_as_a_plain_one() {
        let row = r#"{"b":1.50,"a":[{"b":null},"\u00e9\n"],"\"":12345678901234567890123}"#;
        for json in [format!("[{}]", [row; 100].join(",")), row.to_owned()] {
            assert_eq!(
                parse_compactly(&json).unwrap().to_string(),
                parse_plainly(&json).unwrap().to_string()
            );
        }
    }
}
