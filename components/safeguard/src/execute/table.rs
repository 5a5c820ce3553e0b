//! Masked JSON rows as CSV. No text reaches a spreadsheet in a form that it would run as a formula.

use std::collections::BTreeMap;

use serde_json::Value;

const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
/// Where a spreadsheet that expects another separator starts a new cell, inside quotes or not.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\r', '\n'];

/// A header and the rows. Nested objects become dotted columns.
pub fn render(rows: &[&str]) -> Result<String, String> {
    let mut columns = BTreeMap::new();
    let mut records = Vec::new();
    for row in rows {
        let row: Value = serde_json::from_str(row).map_err(unwritable)?;
        let mut record = Vec::new();
        flatten("", &row, &mut |column, cell| {
            let unused = columns.len();
            let position = *columns.entry(column.to_owned()).or_insert(unused);
            record.resize(record.len().max(position + 1), String::new());
            record[position] = cell;
        });
        records.push(record);
    }
    let mut header = vec![String::new(); columns.len()];
    for (name, position) in &columns {
        header[*position] = as_text(name);
    }
    // With `#` as the comment mark, a cell that imitates the last line is quoted.
    let mut writer = csv::WriterBuilder::new()
        .comment(Some(b'#'))
        .from_writer(Vec::new());
    for mut record in [header]
        .into_iter()
        .chain(records)
        .filter(|_| !columns.is_empty())
    {
        record.resize(columns.len(), String::new());
        writer.write_record(&record).map_err(unwritable)?;
    }
    let table = writer.into_inner().map_err(unwritable)?;
    Ok(String::from_utf8_lossy(&table).into_owned())
}

/// The line that follows the table. Its escapes leave the JSON's meaning alone.
pub fn meta_line(meta: &str) -> String {
    let mut line = String::from("# Safeguard meta: ");
    let mut starts_cell = false;
    for letter in meta.chars() {
        if starts_cell && FORMULA_STARTS.contains(&letter) {
            line.push_str(&format!("\\u{:04x}", u32::from(letter)));
        } else {
            line.push(letter);
        }
        starts_cell = matches!(letter, ',' | ';') || (starts_cell && letter == ' ');
    }
    line
}

fn flatten(path: &str, value: &Value, put: &mut impl FnMut(&str, String)) {
    let column = if path.is_empty() { "Value" } else { path };
    match value {
        Value::Object(members) if !members.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            members
                .iter()
                .for_each(|(name, member)| flatten(&format!("{path}{dot}{name}"), member, put));
        }
        Value::Null => put(column, String::new()),
        Value::String(text) => put(column, as_text(text)),
        other => put(column, other.to_string()),
    }
}

/// Puts an apostrophe wherever a cell could start with a formula.
fn as_text(text: &str) -> String {
    let would_run = |cell: &str| {
        cell.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"')
            .starts_with(FORMULA_STARTS)
    };
    let mut safe = String::from(if text.starts_with(['\t', '\r']) {
        "'"
    } else {
        ""
    });
    for cell in text.split_inclusive(OTHER_SEPARATORS) {
        if would_run(cell) {
            safe.push('\'');
        }
        safe.push_str(cell);
    }
    safe
}

fn unwritable(error: impl std::fmt::Display) -> String {
    format!("The reply cannot be written as CSV: {error}. Leave `format` out.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let rows = [
            r#"{"Id":-1,"Name":"=1+1"}"#,
            r#"{"Name":"a,b","Asset":{"Name":" @x"},"Id":2}"#,
        ];
        let expected = "Id,Name,Asset.Name\n-1,'=1+1,\n2,\"a,b\",' @x\n# Safeguard meta: {\"next\":\"q=a,\\u003d1\"}";
        assert_eq!(
            render(&rows).unwrap() + &meta_line(r#"{"next":"q=a,=1"}"#),
            expected
        );
        assert_eq!(as_text("a;=1+1\t \"@b\n-c; d"), "a;'=1+1\t' \"@b\n'-c; d");
    }
}
