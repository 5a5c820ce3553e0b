//! JSON whose tree would be far larger than its text, such as two million zeros.

/// A parsed value costs up to 250 bytes, so any text may have this many, and one more for each 24 bytes.
const FREE_VALUES: usize = 50_000;
const BYTES_PER_VALUE: usize = 24;

pub const TOO_DENSE: &str = "the message holds too many small values. Pass a long list as JSON text in a string, or split it";

/// Reads the text once, and allocates nothing.
pub fn is_too_dense(json: &[u8]) -> bool {
    let allowed = FREE_VALUES + json.len() / BYTES_PER_VALUE;
    if json.len() <= allowed {
        return false;
    }
    let (mut values, mut is_in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => values += 1,
            _ => {}
        }
    }
    values > allowed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_values_are_dense_unless_they_are_text() {
        let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
        assert!(!is_too_dense(list("0", 54_000).as_bytes()));
        assert!(is_too_dense(list("0", 55_000).as_bytes()));
        assert!(is_too_dense(list(r#"["\""]"#, 60_000).as_bytes()));
        assert!(!is_too_dense(
            list(r#""a name of some length, longer""#, 200_000).as_bytes()
        ));
        let as_text = serde_json::Value::from(list(r#"["a"]"#, 200_000)).to_string();
        assert!(!is_too_dense(as_text.as_bytes()));
    }
}
