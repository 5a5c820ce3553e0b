//! The rows of a CSV or JSON file, as people really save one. No error quotes a value.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result, bail, ensure};
use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::{Map, Value};

use crate::text;

const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];
const TOTALS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "sum"];
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// A line's number, and its cells.
type Record = (u64, Vec<String>);

/// Each row of a CSV is an object of texts. An empty cell is null.
pub fn parse_rows(name: &str, bytes: &[u8], max_rows: usize) -> Result<Vec<Value>> {
    let path = Path::new(name);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_workbook = bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0");
    ensure!(
        !is_workbook,
        "{name} is a workbook; save it as \"CSV UTF-8\""
    );
    let rows = match extension.to_str() {
        Some("json") => json_rows(&text::decode(path, bytes)?),
        Some("csv" | "tsv" | "txt") => csv_rows(&text::decode(path, bytes)?, max_rows),
        _ => bail!("rows come only from a .csv, .tsv, .txt or .json file"),
    };
    let rows = rows.context(name.to_owned())?;
    ensure!(
        rows.len() <= max_rows,
        "{name} has more than {max_rows} rows, which is the limit; split it"
    );
    Ok(rows)
}

fn json_rows(text: &str) -> Result<Vec<Value>> {
    match serde_json::from_str(text) {
        Ok(Value::Array(rows)) => Ok(rows),
        Ok(_) => bail!("it must hold an array, with one object for each row"),
        Err(error) => bail!("it is not JSON: {error}"),
    }
}

fn csv_rows(text: &str, max_rows: usize) -> Result<Vec<Value>> {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Excel and PowerShell write these above the header. An empty line keeps the numbers of the others.
    let first = text.lines().next().unwrap_or_default().to_owned();
    let declared = first
        .trim_matches(['"', ' '])
        .strip_prefix("sep=")
        .and_then(|rest| rest.bytes().next());
    if declared.is_some() || first.starts_with("#TYPE ") {
        text.replace_range(..first.len(), "");
    }
    let separator = match declared {
        Some(separator) => separator,
        None => separator_of(&text)?,
    };
    check_quotes(&text, separator)?;
    let mut records = records(&text, separator).take(max_rows + 2);
    let (_, mut header) = records.next().context("it has no header line")??;
    while header.pop_if(|name| name.is_empty()).is_some() {}
    let mut seen = HashSet::new();
    for (name, column) in header.iter().zip(1..) {
        ensure!(
            name.is_empty() || seen.insert(name.to_lowercase()),
            "column {column} has the same name as an earlier one; rename it"
        );
    }
    records.map(|record| row(&header, record?)).collect()
}

fn row(header: &[String], (line, cells): Record) -> Result<Value> {
    ensure!(
        cells.len() >= header.len(),
        "line {line} has {} cells, and the header has {}; check that the line is whole",
        cells.len(),
        header.len()
    );
    ensure!(
        cells[..header.len()] != *header,
        "line {line} repeats the header; remove it"
    );
    let is_total = TOTALS
        .iter()
        .any(|word| cells[0].trim_end_matches(':').eq_ignore_ascii_case(word));
    ensure!(
        !is_total,
        "line {line} looks like a row of totals; remove it, or make that row's change alone"
    );
    let mut row = Map::new();
    for (position, cell) in cells.into_iter().enumerate() {
        match header.get(position).filter(|name| !name.is_empty()) {
            Some(name) => {
                _ = row.insert(
                    name.clone(),
                    if cell.is_empty() {
                        Value::Null
                    } else {
                        cell.into()
                    },
                )
            }
            None => ensure!(
                cell.is_empty(),
                "line {line} has a value in column {}, which has no name. The first line must name the \
                 columns, and a value that holds the separator needs double quotes",
                position + 1
            ),
        }
    }
    Ok(row.into())
}

/// The one that splits the header. A spreadsheet's language decides which it writes.
fn separator_of(text: &str) -> Result<u8> {
    let columns = |separator: &u8| {
        records(text, *separator)
            .next()
            .and_then(Result::ok)
            .map_or(0, |(_, cells)| cells.len())
    };
    let most = SEPARATORS.iter().map(columns).max().unwrap_or_default();
    let mut best = SEPARATORS
        .into_iter()
        .filter(|separator| columns(separator) == most);
    let first = best.next().unwrap_or(b',');
    ensure!(
        most <= 1 || best.next().is_none(),
        "the header mixes commas, semicolons or tabs; use one separator"
    );
    Ok(first)
}

/// Lines with no value are left out.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Result<Record>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let records = reader.into_records().map(|record| {
        let record = record?;
        // A record's position is where the reader stood, before any empty lines.
        let (start, line) = record
            .position()
            .map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let skipped = text[start..]
            .bytes()
            .take_while(|byte| *byte == b'\n')
            .count();
        Ok((
            line + skipped as u64,
            record.iter().map(cell).collect::<Vec<_>>(),
        ))
    });
    records.filter(|record: &Result<Record>| {
        record
            .as_ref()
            .map_or(true, |(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
    })
}

/// The reader would take a quote that never closes to hold all the rows after it.
fn check_quotes(text: &str, separator: u8) -> Result<()> {
    let is_end = |byte: &u8| *byte == separator || *byte == b'\n';
    let line_at = |position: usize| text[..position].matches('\n').count() + 1;
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        let start = at;
        at += bytes[at..].iter().take_while(|byte| **byte == b' ').count();
        let is_quoted = bytes.get(at) == Some(&b'"');
        ensure!(
            !is_quoted || at == start,
            "line {} has a space before an opening quote; remove it",
            line_at(start)
        );
        while is_quoted && bytes.get(at) == Some(&b'"') {
            let length = bytes[at + 1..].iter().position(|byte| *byte == b'"');
            at += 2 + length
                .with_context(|| format!("a quote on line {} is never closed", line_at(start)))?;
        }
        let rest = bytes[at..].iter().take_while(|byte| !is_end(byte)).count();
        let is_closed = !is_quoted || bytes[at..at + rest].trim_ascii().is_empty();
        ensure!(
            is_closed,
            "a quote on line {} does not close at the end of its cell",
            line_at(start)
        );
        at += rest + 1;
    }
    Ok(())
}

fn cell(written: &str) -> String {
    let is_padding = |letter: char| {
        letter.is_whitespace()
            || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    };
    let text = written.trim_matches(is_padding);
    // A spreadsheet keeps the zeros of ="007".
    let text = text
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(text);
    let text: String = text
        .split_inclusive([';', '\t', '\n'])
        .map(without_guard)
        .collect();
    // Names that look alike must be alike, wherever they were pasted from.
    ComposingNormalizerBorrowed::new_nfc()
        .normalize(&text.replace('\u{a0}', " "))
        .into_owned()
}

/// A saved report has an apostrophe before whatever a spreadsheet would run as a formula.
fn without_guard(part: &str) -> &str {
    let is_formula = |rest: &&str| {
        rest.trim_start_matches([' ', '"'])
            .starts_with(FORMULA_STARTS)
    };
    part.strip_prefix('\'').filter(is_formula).unwrap_or(part)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spreadsheet_gives_the_same_rows_however_it_was_saved() {
        let clean = json!([{"Name": "web-01", "Note": "a, b"}, {"Name": "007", "Note": null}]);
        let utf16 = "\u{feff}Name\tNote\r\nweb-01\ta, b\r\n007\t\r\n".encode_utf16();
        for saved in [
            b"Name,Note\nweb-01,\"a, b\"\n007,".to_vec(),
            "\u{feff}Name;Note;;\r\nweb-01;a, b;;\r\n;;;\r\n007;;;\r\n".into(),
            b"sep=;\nName;Note\nweb-01;a, b\n007;\n".to_vec(),
            b"#TYPE Server\r\n\"Name\",\"Note\"\r\n\"web-01\",\"a, b\"\r\n\"007\",\"\"\r\n"
                .to_vec(),
            "\n Name , Note\rweb-01\u{a0},\"a, b\"\r\r=\"007\",\r".into(),
            utf16.flat_map(u16::to_le_bytes).collect(),
        ] {
            let rows = parse_rows("a.csv", &saved, 2).unwrap();
            assert_eq!(json!(rows), clean, "{}", String::from_utf8_lossy(&saved));
        }
    }

    #[test]
    fn an_unclear_file_is_refused_with_its_cause() {
        for (saved, cause) in [
            (
                &b"Name,Note\n\nweb-01,a,canary\n"[..],
                "line 3 has a value in column 3",
            ),
            (b"Name,Note\ncanary\n", "line 2 has 1 cells"),
            (
                b"Name,Note\nweb-01,\"canary\nweb-02,b\n",
                "line 2 is never closed",
            ),
            (b"Name,Note\na,\"canary\nb,\"c\"\n", "line 2 does not close"),
            (b"Name,name\na,b\n", "column 2 has the same name"),
            (b"Name\na\nName\n", "repeats the header"),
            (b"Name\ncanary\xe9\n", "not UTF-8"),
            (b"Name\na\nb\nc\n", "more than 2 rows"),
            (b"PK\x03\x04", "workbook"),
        ] {
            let error = format!("{:#}", parse_rows("a.csv", saved, 2).unwrap_err());
            assert!(
                error.contains(cause) && !error.contains("canary"),
                "{error}"
            );
        }
    }
}
