//! Splits a JSON array into its rows. The gate has checked the text, and a parser would take many times as long.

/// The items of a well-formed JSON array, unparsed. None for any other value.
pub fn rows(json: &str) -> Option<Vec<&str>> {
    let inside = json.trim().strip_prefix('[')?.strip_suffix(']')?;
    let (mut rows, mut start, mut scan) = (Vec::new(), 0, Scan::default());
    for (number, chunk) in inside.as_bytes().chunks(8).enumerate() {
        if chunk.try_into().is_ok_and(|word| scan.skips(word)) {
            continue;
        }
        for (position, byte) in (number * 8..).zip(chunk) {
            if scan.ends_row(*byte) {
                rows.push(inside[start..position].trim());
                start = position + 1;
            }
        }
    }
    rows.extend(Some(inside[start..].trim()).filter(|last| !last.is_empty()));
    Some(rows)
}

#[derive(Default)]
struct Scan {
    depth: isize,
    in_string: bool,
    after_backslash: bool,
}

impl Scan {
    fn ends_row(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.after_backslash => self.after_backslash = false,
            b'\\' => self.after_backslash = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth -= 1,
            _ => return byte == b',' && self.depth == 0,
        }
        false
    }

    /// Takes eight bytes at once, if they are inside a row and only their quotes matter. Most are.
    fn skips(&mut self, bytes: [u8; 8]) -> bool {
        let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
        let word = u64::from_ne_bytes(bytes);
        // With bit 5 set, brackets, braces and the backslash are `{` or above. Adding 5 carries those into the top bit.
        let specials = (((word | each(0x20)) & each(0x7f)) + each(5)) & each(0x80);
        if self.depth == 0 || self.after_backslash || specials != 0 {
            return false;
        }
        // A quote becomes zero, the only byte that this sum leaves without its top bit.
        let compared = word ^ each(b'"');
        let quotes = !(((compared & each(0x7f)) + each(0x7f)) | compared) & each(0x80);
        self.in_string ^= quotes.count_ones() % 2 == 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_comma_between_items_parts_them() {
        let items = [r#""a,\"],\\""#, r#"{"b": [1, {"}": ","}]}"#, "[]", "-1.5"];
        assert_eq!(
            rows(&format!(" [\n{} ]\n", items.join(" , "))).unwrap(),
            items
        );
        assert_eq!(
            [rows("[ ]"), rows("{}"), rows(r#""[]""#)],
            [Some(vec![]), None, None]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_at_any_offset_stays_in_its_row(
            texts in prop::collection::vec(r##"([\[\]{}"\\,¢Ü\n]|[a-z,#!]{1,12}){0,6}"##, 1..6),
        ) {
            let shapes = |text| [json!(text), json!({"Name": text, "Rows": [text, 1234567890]})];
            let items: Vec<_> = texts.iter().flat_map(shapes).map(|item| item.to_string()).collect();
            let array = format!("[{}]", items.join(","));
            prop_assert_eq!(rows(&array).unwrap(), items);
        }
    }
}
