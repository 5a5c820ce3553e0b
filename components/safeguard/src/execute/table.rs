//! Masked JSON rows as CSV. No text reaches a spreadsheet in a form that it would run as a formula.

use std::collections::BTreeMap;

use serde_json::Value;

const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// A header, the rows, and one last line that holds `meta`. Nested objects become dotted columns.
pub fn render(rows: &[&str], meta: &str) -> Result<String, String> {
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
    let mut writer = csv::WriterBuilder::new().comment(Some(b'#')).from_writer(Vec::new());
    for mut record in [header].into_iter().chain(records).filter(|_| !columns.is_empty()) {
        record.resize(columns.len(), String::new());
        writer.write_record(&record).map_err(unwritable)?;
    }
    let table = writer.into_inner().map_err(unwritable)?;
    // A spreadsheet splits this line at its commas too. The escapes leave the JSON's meaning alone.
    let escape = |meta: String, start: &char| meta.replace(&format!(",{start}"), &format!(",\\u{:04x}", *start as u32));
    let meta = FORMULA_STARTS.iter().fold(meta.to_owned(), escape);
    Ok(format!("{}# Safeguard meta: {meta}", String::from_utf8_lossy(&table)))
}

fn flatten(path: &str, value: &Value, put: &mut impl FnMut(&str, String)) {
    let column = if path.is_empty() { "Value" } else { path };
    match value {
        Value::Object(members) if !members.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            members.iter().for_each(|(name, member)| flatten(&format!("{path}{dot}{name}"), member, put));
        }
        Value::Null => put(column, String::new()),
        Value::String(text) => put(column, as_text(text)),
        other => put(column, other.to_string()),
    }
}

fn as_text(text: &str) -> String {
    let would_run = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(FORMULA_STARTS);
    if would_run { format!("'{text}") } else { text.to_owned() }
}

fn unwritable(error: impl std::fmt::Display) -> String {
    format!("The reply cannot be written as CSV: {error}. Leave `format` out.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let rows = [r#"{"Id":-1,"Name":"=1+1"}"#, r#"{"Name":"a,b","Asset":{"Name":" @x"},"Id":2}"#];
        let expected = "Id,Name,Asset.Name\n-1,'=1+1,\n2,\"a,b\",' @x\n# Safeguard meta: {\"next\":\"q=a,\\u003d1\"}";
        assert_eq!(render(&rows, r#"{"next":"q=a,=1"}"#).unwrap(), expected);
    }
}
