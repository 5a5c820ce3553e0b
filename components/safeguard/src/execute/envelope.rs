//! The `{data, meta}` reply, or its CSV form, fitted to the size cap. Whatever is cut, `meta` says so.
//!
//! Rows stay the text that they arrived as. Only a value that must be shortened is parsed.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    array::rows,
    batch::Batch,
    call::Format,
    paging::{Page, Paging},
    shrink,
    table::{self, Table},
};
use sallyport_guest::{Notice, Outcome};

use crate::context::Settings;

const NARROW: &str = "Ask for less with `fields` in the query, or pick a part with `jq`.";
const DO_NOT_REPEAT: &str =
    "The request was carried out. If it changed anything, read the rest with GET.";

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_read: Option<usize>,
    /// Reading every page stopped early.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    pub notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paging: Option<Paging>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation: Option<Truncation>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Truncation {
    applied: bool,
    kind: &'static str,
    returned_records: usize,
    total_records: usize,
}

pub struct Reply {
    /// Well-formed JSON.
    pub data: String,
    pub meta: Meta,
    /// Present while `data`, if it is a list, is one page as the appliance sent it.
    pub page: Option<Page>,
    /// The request was no GET, so no advice may lead to sending it again.
    pub sent_write: bool,
}

impl Reply {
    pub fn new(data: String, notices: Vec<Notice>) -> Self {
        Self {
            data,
            meta: Meta {
                notices,
                ..Meta::default()
            },
            page: None,
            sent_write: false,
        }
    }

    pub fn render(&self, format: Format, settings: &Settings) -> Result<Outcome, String> {
        let layout = Layout {
            reply: self,
            format,
            cap: settings.max_response_chars,
        };
        if settings.terminal {
            return layout.uncut();
        }
        // The row cap is for pages. What `jq` or `allPages` made was asked for whole.
        let max_rows = if self.page.is_some() {
            settings.max_results.max(1)
        } else {
            usize::MAX
        };
        let text = match rows(&self.data) {
            Some(rows) => layout.list(&rows, max_rows),
            None => layout.single(),
        };
        text.map(Outcome::text)
    }
}

struct Layout<'a> {
    reply: &'a Reply,
    format: Format,
    cap: usize,
}

impl Layout<'_> {
    /// For a terminal. CSV is then the table alone, and its `meta` travels beside it.
    fn uncut(&self) -> Result<Outcome, String> {
        let list = rows(&self.reply.data);
        let (shown, meta) = match &list {
            Some(received) => {
                let earlier = self
                    .reply
                    .page
                    .as_ref()
                    .map_or(0, |page| page.earlier_rows(received.len()));
                (
                    &received[earlier..],
                    self.whole_meta(received.len(), received.len() - earlier),
                )
            }
            None => (&[self.reply.data.as_str()][..], self.reply.meta.clone()),
        };
        if self.format != Format::Csv || meta.count.is_some() {
            return self.write(shown, list.is_some(), &meta).map(Outcome::text);
        }
        let table = table::render(shown)?;
        let structured = Some(json!({"csvMeta": meta}).to_string());
        Ok(Outcome {
            structured,
            ..Outcome::text(table.strip_suffix('\n').unwrap_or(&table))
        })
    }

    fn single(&self) -> Result<String, String> {
        let (data, meta) = (self.reply.data.as_str(), &self.reply.meta);
        if data.len() <= self.cap {
            let whole = self.write(&[data], false, meta)?;
            if whole.len() <= self.cap {
                return Ok(whole);
            }
        }
        self.shortened(data, None, meta)
    }

    fn list(&self, received: &[&str], max_rows: usize) -> Result<String, String> {
        let earlier = self
            .reply
            .page
            .as_ref()
            .map_or(0, |page| page.earlier_rows(received.len()));
        let (rows, total) = (&received[earlier..], received.len());
        let candidates = &rows[..rows.len().min(max_rows)];
        let is_table = self.format == Format::Csv && self.reply.meta.count.is_none();
        let table = is_table
            .then(|| Table::of(candidates, self.cap))
            .transpose()?;
        let most = table
            .as_ref()
            .map_or_else(|| rows_within(candidates, self.cap), Table::rows);
        let write_first = |count: usize, meta: &Meta| match &table {
            Some(table) => Ok(table.first(count)? + &table::meta_line(&json_of(meta)?)),
            None => self.write(&rows[..count], true, meta),
        };
        if most == rows.len() {
            let whole = write_first(most, &self.whole_meta(total, most))?;
            if whole.len() <= self.cap || rows.is_empty() {
                return Ok(whole);
            }
        }
        // Only `meta` can have made them too long, so the answer is near `most`.
        let fits = |count: usize| {
            write_first(count, &self.cut_meta(total, count).0)
                .is_ok_and(|text| text.len() <= self.cap)
        };
        let room = largest_that_fits(most.min(rows.len() - 1), fits);
        if room > 0 {
            let (meta, kept) = self.cut_meta(total, room);
            return write_first(kept, &meta);
        }
        let meta = if rows.len() == 1 {
            self.whole_meta(total, 1)
        } else {
            self.cut_meta(total, 1).0
        };
        self.shortened(rows[0], Some(total), &meta)
    }

    fn whole_meta(&self, total: usize, returned: usize) -> Meta {
        let mut meta = self.reply.meta.clone();
        if let Some(paging) = self.reply.page.as_ref().map(|page| page.whole(total)) {
            let more = Notice::new(
                "paging_more_available",
                "This page is full, so more rows may follow.",
            );
            let advice = "Send meta.paging.next as `query`, or pass allPages: true with `jq`.";
            meta.notices
                .extend(paging.next.is_some().then(|| more.suggest(advice)));
            meta.paging = Some(Paging { returned, ..paging });
        }
        meta
    }

    /// With the number of rows to show, which is at most `room`.
    fn cut_meta(&self, total: usize, room: usize) -> (Meta, usize) {
        let mut meta = self.reply.meta.clone();
        meta.paging = match &self.reply.page {
            Some(page) => Some(page.cut(total, room)),
            // Here `next` would skip the rows that were dropped.
            None => meta.paging.take().map(|paging| Paging {
                returned: room,
                more: true,
                next: None,
                ..paging
            }),
        };
        let kept = meta.paging.as_ref().map_or(room, |paging| paging.returned);
        let advice = if meta.batch.is_some() {
            "meta.batch covers every item. Do not send the batch again to see the rest.".into()
        } else if meta
            .paging
            .as_ref()
            .is_some_and(|paging| paging.next.is_some())
        {
            format!(
                "Send meta.paging.next as `query`: it starts at the first row not shown. {NARROW}"
            )
        } else if self.reply.sent_write {
            DO_NOT_REPEAT.into()
        } else {
            format!("{NARROW} To read on, add the step .[{kept}:] to `jq`.")
        };
        let message =
            format!("Only {kept} of {total} rows are shown, to keep the reply within its cap.");
        meta.notices
            .push(Notice::new("body_truncated_records", message).suggest(advice));
        meta.truncation = Some(Truncation {
            applied: true,
            kind: "records_dropped",
            returned_records: kept,
            total_records: total,
        });
        (meta, kept)
    }

    /// One value that is too large alone: the first of `total` rows, or a reply that is no list.
    fn shortened(&self, json: &str, total: Option<usize>, meta: &Meta) -> Result<String, String> {
        let advice = if self.reply.sent_write {
            DO_NOT_REPEAT
        } else {
            NARROW
        };
        let value: Value = serde_json::from_str(json).map_err(|_| {
            format!("The request succeeded, but its reply is too large and deep to show. {advice}")
        })?;
        let kind = if total.is_some() {
            "record_too_large_for_cap"
        } else {
            "body_truncated_chars"
        };
        let total_records = total.unwrap_or(1);
        let truncation = Truncation {
            applied: true,
            kind: "record_too_large",
            returned_records: 1,
            total_records,
        };
        let mut text = String::new();
        for shrunk in shrink::steps(&value, self.cap) {
            let mut meta = Meta {
                truncation: Some(truncation.clone()),
                ..meta.clone()
            };
            let places = shrunk.cuts.join(", ");
            let message = format!(
                "This record takes {} bytes, too many to show. Cuts include: {places}.",
                json.len()
            );
            meta.notices.push(
                Notice::new(kind, message)
                    .suggest(format!("{advice} Never PUT a cut record back.")),
            );
            text = self.write(&[&shrunk.value.to_string()], total.is_some(), &meta)?;
            if text.len() <= self.cap {
                break;
            }
        }
        Ok(text)
    }

    fn write(&self, rows: &[&str], is_list: bool, meta: &Meta) -> Result<String, String> {
        let meta_text = json_of(meta)?;
        if self.format == Format::Csv && meta.count.is_none() {
            return Ok(table::render(rows)? + &table::meta_line(&meta_text));
        }
        let data = if is_list {
            format!("[{}]", rows.join(","))
        } else {
            rows.concat()
        };
        // A batch's counts and failures come before its rows.
        Ok(match meta.batch {
            Some(_) => format!(r#"{{"meta":{meta_text},"data":{data}}}"#),
            None => format!(r#"{{"data":{data},"meta":{meta_text}}}"#),
        })
    }
}

fn json_of(meta: &Meta) -> Result<String, String> {
    serde_json::to_string(meta).map_err(|error| error.to_string())
}

/// How many of the first rows take no more than this together.
fn rows_within(rows: &[&str], max_bytes: usize) -> usize {
    let mut bytes = 0;
    rows.iter()
        .take_while(|row| {
            bytes += row.len() + 1;
            bytes <= max_bytes
        })
        .count()
}

/// From 0 to `most`. It steps down from there in growing strides, and then bisects the last one.
fn largest_that_fits(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high, mut stride) = (most, most, 1);
    while low > 0 && !fits(low) {
        (high, low) = (low - 1, low.saturating_sub(stride));
        stride *= 2;
    }
    low + Vec::from_iter(low + 1..=high).partition_point(|count| fits(*count))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{execute::query, target::parse_query};

    fn rendered(reply: &Reply, format: Format) -> String {
        match reply
            .render(format, &Settings::default())
            .unwrap()
            .blocks
            .remove(0)
        {
            sallyport_guest::Block::Text(text) => text,
            other => panic!("{other:?}"),
        }
    }

    /// The ids and the `meta` of one reply from a list of 500 rows of uneven size.
    fn fetch(query: &str, format: Format) -> (Vec<usize>, Value) {
        let query = parse_query(query).unwrap();
        let [page, limit] =
            ["page", "limit"].map(|name| query::number(&query, name).unwrap_or(0) as usize);
        let padding = |id: usize| "x".repeat(if id == 480 { 40_000 } else { 3000 + id * 7 });
        let data: Value = (0..500)
            .skip(page * limit)
            .take(limit)
            .map(|id| json!({"Id": id, "P": padding(id)}))
            .collect();
        let page = Some(Page {
            query,
            limit_is_default: false,
            continues: true,
        });
        let text = rendered(
            &Reply {
                page,
                ..Reply::new(data.to_string(), vec![])
            },
            format,
        );
        assert!(text.len() <= 30_000);
        if let Some((table, meta)) = text.split_once("# Safeguard meta: ") {
            let ids = table
                .lines()
                .skip(1)
                .map(|line| line.split(',').next().unwrap().parse().unwrap());
            return (ids.collect(), serde_json::from_str(meta).unwrap());
        }
        let reply: Value = serde_json::from_str(&text).unwrap();
        let ids = reply["data"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["Id"].as_u64().unwrap() as usize);
        (ids.collect(), reply["meta"].clone())
    }

    #[test]
    fn following_next_yields_every_row_once() {
        for (start, first, format) in [
            ("limit=50", 0, Format::Json),
            ("limit=50", 0, Format::Csv),
            ("limit=37&page=3", 111, Format::Json),
        ] {
            let (mut seen, mut next) = (Vec::new(), Some(start.to_owned()));
            while let Some(query) = next {
                let (ids, meta) = fetch(&query, format);
                seen.extend(ids);
                next = meta["paging"]["next"].as_str().map(str::to_owned);
            }
            assert_eq!(seen, (first..500).collect::<Vec<_>>(), "{start}");
        }
    }

    #[test]
    fn a_huge_object_stays_well_formed_and_says_what_was_cut() {
        let data = json!({"Blob": "x".repeat(5 << 20), "Id": 7}).to_string();
        let text = rendered(&Reply::new(data, vec![]), Format::Json);
        let reply: Value = serde_json::from_str(&text).unwrap();
        assert!(text.len() <= 30_000);
        assert_eq!(reply["data"]["Id"], 7);
        assert!(
            reply["meta"]["notices"][0]["message"]
                .as_str()
                .unwrap()
                .contains(".Blob (5242880 bytes)")
        );
    }
}
