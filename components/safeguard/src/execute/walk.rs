//! `allPages`: reads a whole list in a stable order, up to stated limits, as one JSON array.

use super::{
    call::Call,
    defaults,
    envelope::{self, Reply},
    exchange::{Exchange, Stop},
    options,
    paging::Paging,
    route::Route,
};
use crate::{
    glue::{catalog, log},
    notice::Notice,
    target::{self, Pairs},
};

const PAGE_SIZE: u32 = 1000;
const MAX_ROWS: usize = 200_000;
const MAX_BYTES: usize = 40_000_000;
/// Bounds the requests that a small `limit` would cause.
const MAX_PAGES: usize = 2000;
/// Past the end of any list, and within the appliance's 32-bit offsets.
const FAR_ROW: u32 = 1_000_000_000;
const MAX_GUESSED_KEYS: usize = 6;

/// The rows read so far, as the text between each page's brackets.
#[derive(Default)]
struct Pile {
    pages: Vec<String>,
    rows: usize,
    bytes: usize,
}

pub fn all_pages(call: &Call, route: &Route, now_ms: u64, exchange: &mut Exchange) -> Result<Reply, Stop> {
    let mut query = call.query.clone();
    let mut notices = defaults::fields_and_order(call, &mut query);
    defaults::freeze_end(call, route, now_ms as i64, &mut query);
    let first_page = options::number(&query, "page").unwrap_or(0);
    let given_size = options::limit(&query);
    let (mut page, mut size) = (first_page, given_size.unwrap_or(PAGE_SIZE));
    options::set(&mut query, "limit", size);
    options::set(&mut query, "page", page);

    let (keys, mut is_stable) = sort_keys(call, route);
    let mut sorted = with_keys(&query, &keys);
    let mut data = match exchange.send(&route.request(call, sorted.clone())) {
        // Not every property can be sorted on.
        Err(Stop::Rejected(400, _)) if sorted != query => {
            (sorted, is_stable) = (query, false);
            exchange.send(&route.request(call, sorted.clone()))?.data
        }
        first => first?.data,
    };
    let mut pile = Pile::default();
    let is_complete = loop {
        let Some(count) = pile.add(&data) else {
            if pile.pages.is_empty() {
                return Ok(Reply::new(data, notices));
            }
            return Err(format!("Page {page} was no list, so the rows are incomplete. Try again.").into());
        };
        if page == 0 && route.operation.is_some() && may_be_capped(count, size) {
            size = count as u32;
        }
        if count != size as usize {
            break true;
        }
        page = page.saturating_add(1);
        options::set(&mut sorted, "limit", size);
        options::set(&mut sorted, "page", page);
        if pile.is_full() {
            break false;
        }
        log::progress(&format!("{} rows read", pile.rows));
        let unfinished =
            |stop: Stop| format!("allPages failed on page {page}, so there is no result.\n{}", stop.text());
        let following = exchange.send(&route.request(call, sorted.clone())).map_err(unfinished)?.data;
        if following == data && pile.pages.len() == 1 && ignores_page(call, route, &sorted, &data, exchange) {
            break true;
        }
        data = following;
    };

    if !is_stable && pile.pages.len() > 1 {
        let message = "No unique sort key is known for this list, so a row may repeat or be missed between pages.";
        notices.push(Notice::new("order_not_guaranteed", message).suggest("Pass a unique `orderby`."));
    }
    if first_page > 0 {
        notices.push(Notice::new("earlier_pages_skipped", format!("Reading began at page {first_page}, as asked.")));
    }
    if !is_complete {
        notices.push(partial(pile.rows));
    }
    let mut reply = Reply::new(pile.array(), notices);
    reply.meta.rows_read = Some(pile.rows);
    reply.meta.partial = !is_complete;
    reply.meta.paging = Some(Paging {
        page: first_page,
        limit: Some(size),
        returned: pile.rows,
        limit_source: if given_size.is_some() { "explicit" } else { "auto" },
        more: !is_complete,
        next: (!is_complete).then(|| target::query_text(&sorted)),
    });
    Ok(reply)
}

/// Whether a page far past any list's end holds these rows too, which shows that `page` is ignored. Two equal pages
/// do not, as rows cut down by `fields` can be alike.
fn ignores_page(call: &Call, route: &Route, query: &Pairs, data: &str, exchange: &mut Exchange) -> bool {
    let mut query = query.clone();
    let size = options::limit(&query).unwrap_or(PAGE_SIZE);
    options::set(&mut query, "page", FAR_ROW / size);
    exchange.send(&route.request(call, query)).is_ok_and(|far| far.data == data)
}

/// The properties that break ties, and whether the catalog says that they identify a row.
fn sort_keys(call: &Call, route: &Route) -> (Vec<String>, bool) {
    let Some(operation) = &route.operation else {
        return (vec![if call.segment_is(1, "Logins") { "LogId" } else { "Id" }.to_owned()], true);
    };
    let keys = catalog::keys(operation.id);
    if !keys.is_empty() {
        return (keys, true);
    }
    let ids = catalog::properties(operation.id).into_iter().filter(|name| name.ends_with("Id"));
    (ids.take(MAX_GUESSED_KEYS).collect(), false)
}

fn with_keys(query: &[(String, String)], keys: &[String]) -> Pairs {
    let given = options::get(query, "orderby").into_iter().flat_map(|order| order.split(','));
    let mut order: Vec<_> = given.map(str::trim).collect();
    for key in keys {
        if !order.iter().any(|name| name.trim_start_matches('-').eq_ignore_ascii_case(key)) {
            order.push(key);
        }
    }
    let mut query = query.to_vec();
    if !order.is_empty() {
        options::set(&mut query, "orderby", order.join(","));
    }
    query
}

/// An appliance may have a page size of its own. A short page of a round size is not trusted to be the last.
fn may_be_capped(count: usize, size: u32) -> bool {
    count > 0 && count < size as usize && count.is_multiple_of(50)
}

fn partial(rows: usize) -> Notice {
    let message = format!(
        "This answer is partial: reading stopped after {rows} rows. The limits are {MAX_ROWS} rows, {} MB and \
         {MAX_PAGES} pages.",
        MAX_BYTES / 1_000_000
    );
    Notice::new("all_pages_partial", message)
        .suggest("Narrow with `filter`, dates or `fields` and leave `limit` out, or go on from meta.paging.next.")
}

impl Pile {
    /// The number of rows added. None if the page is no list.
    fn add(&mut self, page: &str) -> Option<usize> {
        let count = envelope::rows(page)?.len();
        if count > 0 {
            self.pages.push(page.trim().strip_prefix('[')?.strip_suffix(']')?.to_owned());
            self.rows += count;
            self.bytes += page.len();
        }
        Some(count)
    }

    fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.bytes >= MAX_BYTES || self.pages.len() >= MAX_PAGES
    }

    /// Allocated once, as growing 40 MB by doubling would pass the memory limit.
    fn array(&mut self) -> String {
        let mut array = String::with_capacity(self.bytes + 2);
        array.push('[');
        for (position, page) in self.pages.drain(..).enumerate() {
            array.extend([if position == 0 { "" } else { "," }, page.as_str()]);
        }
        array + "]"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_break_ties_after_the_callers_order() {
        for (query, expected) in [("", "Id"), ("orderby=-LogTime", "-LogTime,Id"), ("orderby=Name, -id", "Name,-id")] {
            let sorted = with_keys(&target::parse_query(query).unwrap(), &["Id".into()]);
            assert_eq!(options::get(&sorted, "orderby"), Some(expected), "{query}");
        }
    }

    #[test]
    fn pages_join_into_one_array() {
        let mut pile = Pile::default();
        let counts = [" [1,[2]]\n", "[ ]", "{}", r#"["]"]"#].map(|page| pile.add(page));
        assert_eq!(counts, [Some(2), Some(0), None, Some(1)]);
        assert_eq!(pile.array(), r#"[1,[2],"]"]"#);
    }
}
