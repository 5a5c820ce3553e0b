//! What Execute makes of rows: a patch loses no property, and CSV keeps every row and holds no formula.

use serde_json::Value;

use crate::{diff, table};

pub fn check(text: &str) {
    let Ok(rows) = serde_json::from_str::<Vec<Value>>(text) else {
        return;
    };
    if let [entity @ Value::Object(before), patch @ Value::Object(_), ..] = rows.as_slice() {
        let mut merged = entity.clone();
        diff::merge(&mut merged, patch);
        for (name, value) in before
            .iter()
            .filter(|(name, _)| diff::member(patch, name).is_none())
        {
            assert_eq!(
                merged.get(name),
                Some(value),
                "the patch does not name `{name}`"
            );
        }
        assert!(merged != *entity || diff::changes(entity, &merged).is_empty());
    }
    if !rows.is_empty() {
        check_table(&rows);
    }
}

fn check_table(rows: &[Value]) {
    let texts: Vec<_> = rows.iter().map(Value::to_string).collect();
    let table =
        table::render(&texts.iter().map(String::as_str).collect::<Vec<_>>()).expect("rows of JSON");

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .comment(Some(b'#'))
        .from_reader(table.as_bytes());
    let records: Vec<_> = reader
        .records()
        .collect::<Result<_, _>>()
        .expect("rows of one width");
    assert_eq!(records.len(), rows.len() + 1);
    for cell in records.iter().flatten() {
        let would_run =
            cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        assert!(!would_run, "a spreadsheet would run {cell:?}");
    }
}
