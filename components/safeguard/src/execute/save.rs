//! `saveAs`: the whole result as a file, which the host writes, and its first rows as the answer.

use sallyport_guest::{Arguments, Block, Notice, Outcome};
use serde_json::{Value, json};

use super::{
    array,
    call::{Call, Format},
    envelope::Reply,
    shrink, table,
};
use crate::context::{Answer, Context, no_folder};

const FIRST_ROWS: usize = 3;
const FIRST_ROWS_BYTES: usize = 1500;

pub struct Destination {
    path: String,
    format: Format,
}

/// Also makes the call read every page, unless it names one.
pub fn destination(
    call: &mut Call,
    arguments: &Arguments,
    context: &Context,
) -> Result<Option<Destination>, String> {
    if arguments.text("saveAs")?.is_none() {
        return Ok(None);
    }
    let path = context
        .files
        .save_to
        .clone()
        .ok_or_else(|| no_folder("saveAs"))?;
    if !call.is_read() || call.counts() {
        return Err(
            "Nothing was sent: `saveAs` works only with GET, and not with count=true.".into(),
        );
    }
    let format = if path.to_ascii_lowercase().ends_with(".csv") {
        Format::Csv
    } else {
        Format::Json
    };
    if call.format == Format::Csv && format == Format::Json {
        return Err("`format` is csv, but `saveAs` ends in .json. The file's name decides: leave `format` out.".into());
    }
    call.all_pages |= !call.names_a_page();
    Ok(Some(Destination { path, format }))
}

pub fn outcome(destination: &Destination, reply: Reply) -> Answer {
    let Reply {
        data,
        mut meta,
        page,
        ..
    } = reply;
    if meta.partial {
        let why = meta.notices.first().map_or("", |notice| &notice.message);
        return Err(format!(
            "Nothing was saved, since a part must not pass for the whole. {why} Try again, or narrow it with `filter` or `fields`."
        ));
    }
    let list = array::rows(&data);
    let rows = list.clone().unwrap_or_else(|| vec![&data]);
    if list.is_some() && page.is_some_and(|page| page.whole(rows.len()).more) {
        let notice = Notice::new(
            "paging_more_available",
            "The file holds the one page that was asked for, and more rows may follow.",
        );
        meta.notices
            .push(notice.suggest("For all rows, leave `limit` and `page` out."));
    }
    let first = rows
        .iter()
        .take(FIRST_ROWS)
        .map(|row| serde_json::from_str::<Value>(row).unwrap_or_default());
    let first = shrink::within(first.collect(), FIRST_ROWS_BYTES).value;
    let file = match (destination.format, &list) {
        (Format::Csv, _) => csv(&rows)?,
        (Format::Json, Some(rows)) => format!("[\n{}\n]\n", rows.join(",\n")),
        (Format::Json, None) => format!("{data}\n"),
    };
    meta.paging = None;
    let saved = json!({"path": destination.path, "rows": rows.len(), "bytes": file.len(), "firstRows": first});
    let text = json!({"data": saved, "meta": meta}).to_string();
    Ok(Outcome {
        blocks: vec![Block::Text(text), Block::File(file)],
        structured: None,
        is_error: false,
    })
}

fn csv(rows: &[&str]) -> Result<String, String> {
    if rows.iter().any(|row| row.starts_with('[')) {
        return Err("Nothing was saved: a CSV needs an object for each row. Have `jq` give one array of objects.".into());
    }
    table::render(rows)
}
