//! Masked JSON rows as CSV. No text reaches a spreadsheet in a form that it would run as a formula.

use std::{borrow::Cow, collections::BTreeMap};

use super::cells::{Cell, flatten};

const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
/// Where a spreadsheet that expects another separator starts a new cell, inside quotes or not.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\r', '\n'];

/// Rows as CSV lines. Nested objects become dotted columns, in the order in which they first appear.
#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    positions: BTreeMap<String, usize>,
    /// Every row's line.
    text: String,
    /// Where each line ends in `text`, and how many columns were known by then.
    lines: Vec<(usize, usize)>,
}

/// A header and the rows.
pub fn render(rows: &[&str]) -> Result<String, String> {
    Table::of(rows, usize::MAX)?.first(rows.len())
}

impl Table {
    /// It leaves out the rows after the one with which it passes `max_bytes`.
    pub fn of(rows: &[&str], max_bytes: usize) -> Result<Self, String> {
        let (mut table, mut writer) = (Self::default(), writer());
        let (mut record, mut header_bytes) = (Vec::new(), 0);
        for row in rows {
            record.fill(Cow::Borrowed(""));
            let mut next = 0;
            flatten(row, &mut |column, cell| {
                let position = table.position(column, next);
                if position == record.len() {
                    record.push(Cow::Borrowed(""));
                    header_bytes += column.len();
                }
                record[position] = match cell {
                    Cell::Text(text) => as_text(text),
                    Cell::Json(json) => json,
                };
                next = position + 1;
            })
            .map_err(unwritable)?;
            writer
                .write_record(record.iter().map(|cell| cell.as_bytes()))
                .map_err(unwritable)?;
            writer.flush().map_err(unwritable)?;
            table.lines.push((writer.get_ref().len(), record.len()));
            if header_bytes + writer.get_ref().len() > max_bytes {
                break;
            }
        }
        table.text = written(writer)?;
        Ok(table)
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The header and this many rows, with only the columns that they have.
    pub fn first(&self, count: usize) -> Result<String, String> {
        let Some(&(_, width)) = self.lines[..count].last() else {
            return Ok(String::new());
        };
        let mut header = writer();
        for name in &self.columns[..width] {
            header
                .write_field(&*as_text(name.into()))
                .map_err(unwritable)?;
        }
        header.write_record([""; 0]).map_err(unwritable)?;
        let (mut table, mut start) = (written(header)?, 0);
        for &(end, cells) in &self.lines[..count] {
            table += &self.text[start..end - 1];
            table.extend(std::iter::repeat_n(',', width - cells));
            table.push('\n');
            start = end;
        }
        Ok(table)
    }

    /// Rows mostly have the same columns in the same order, so `likely` is tried first.
    fn position(&mut self, column: &str, likely: usize) -> usize {
        if self.columns.get(likely).is_some_and(|name| name == column) {
            return likely;
        }
        *self.positions.entry(column.to_owned()).or_insert_with(|| {
            self.columns.push(column.to_owned());
            self.columns.len() - 1
        })
    }
}

fn writer() -> csv::Writer<Vec<u8>> {
    // With `#` as the comment mark, a cell that imitates the last line is quoted.
    csv::WriterBuilder::new()
        .comment(Some(b'#'))
        .flexible(true)
        .from_writer(Vec::new())
}

fn written(writer: csv::Writer<Vec<u8>>) -> Result<String, String> {
    String::from_utf8(writer.into_inner().map_err(unwritable)?).map_err(unwritable)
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

/// Puts an apostrophe wherever a cell could start with a formula.
fn as_text(text: Cow<'_, str>) -> Cow<'_, str> {
    let starts_plainly = text.starts_with(|letter: char| letter.is_ascii_alphanumeric());
    if starts_plainly
        && !text
            .bytes()
            .any(|byte| OTHER_SEPARATORS.contains(&byte.into()))
    {
        return text;
    }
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
    safe.into()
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
        assert_eq!(
            as_text("a;=1+1\t \"@b\n-c; d".into()),
            "a;'=1+1\t' \"@b\n'-c; d"
        );
    }

    #[test]
    fn a_table_stops_at_its_size_and_its_first_rows_have_only_their_own_columns() {
        let rows = [
            r#"{"A":"x\ny","B":{"C":[1, 2],"D":{ }}}"#,
            r#"{"E":1.50,"A":null}"#,
            "7",
        ];
        let table = Table::of(&rows, 28).unwrap();
        assert_eq!(table.rows(), 2);
        assert_eq!(
            table.first(1).unwrap(),
            "A,B.C,B.D\n\"x\ny\",\"[1,2]\",{}\n"
        );
        assert_eq!(
            table.first(2).unwrap(),
            "A,B.C,B.D,E\n\"x\ny\",\"[1,2]\",{},\n,,,1.50\n"
        );
        assert!(render(&[&("{\"A\":".repeat(200) + "1" + &"}".repeat(200))]).is_err());
    }
}
