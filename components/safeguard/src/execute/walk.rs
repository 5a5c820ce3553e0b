//! Reads every page of a list, as one JSON array in which each row that lasts appears once.

use sallyport_guest::{Notice, catalog, log};

use super::{
    array,
    call::Call,
    defaults,
    envelope::Reply,
    exchange::{Exchange, Stop},
    key_paging::KeyPaging,
    pages::Pages,
    paging::Paging,
    query,
    route::Route,
};
use crate::target::{self, Pairs};

const PAGE_SIZE: u32 = 1000;
/// Past the end of any list, and within the appliance's 32-bit offsets.
const FAR_ROW: u32 = 1_000_000_000;
const MAX_GUESSED_KEYS: usize = 6;

pub fn all_pages(
    call: &Call,
    route: &Route,
    now_ms: u64,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let mut unsorted = call.query.clone();
    let mut notices = defaults::fields_and_order(call, &mut unsorted);
    defaults::freeze_end(call, route, now_ms as i64, &mut unsorted);
    let first_number = query::number(&unsorted, "page").unwrap_or(0);
    let given_size = query::limit(&unsorted);
    let mut size = given_size.unwrap_or(PAGE_SIZE);
    query::set(&mut unsorted, "limit", size);
    query::set(&mut unsorted, "page", first_number);

    let (mut keys, mut is_unique) = sort_keys(call, route);
    let mut query = with_keys(&unsorted, &keys);
    let first_page = match exchange.read_with_retries(route.request(call, query.clone())) {
        // Not every property can be sorted on.
        Err(Stop::Rejected(400, _)) if query != unsorted => {
            (query, keys, is_unique) = (unsorted, Vec::new(), false);
            exchange.send(&route.request(call, query.clone()))?.data
        }
        first => first?.data,
    };
    let Some(count) = array::rows(&first_page).map(|rows| rows.len()) else {
        return Ok(Reply::new(first_page, notices));
    };
    if first_number == 0 && route.operation.is_some() && may_be_capped(count, size) {
        size = count as u32;
    }

    // A log only grows at its end, which is pinned, so its numbered pages cannot shift.
    let is_log = call.segment_is(0, "AuditLog") && query::get(&query, "endDate").is_some();
    let can_filter =
        route.takes("filter").unwrap_or(true) && route.takes("orderby").unwrap_or(true);
    let by_key = match keys.as_slice() {
        [key]
            if is_unique
                && can_filter
                && !is_log
                && first_number == 0
                && count == size as usize =>
        {
            KeyPaging {
                call,
                route,
                query: &query,
                key,
                size,
            }
            .read(&first_page, exchange)
        }
        _ => None,
    };
    let is_stable = by_key.is_some() || (is_log && is_unique);
    let mut found =
        by_key.unwrap_or_else(|| by_number(call, route, query, size, first_page, exchange));

    if !is_stable && found.count() > 1 {
        let message = "This list could not be read by a key, so a row may repeat or be missed if it changed meanwhile.";
        notices.push(
            Notice::new("order_not_guaranteed", message)
                .suggest("Compare the rows with count=true."),
        );
    }
    if first_number > 0 {
        notices.push(Notice::new(
            "earlier_pages_skipped",
            format!("Reading began at page {first_number}, as asked."),
        ));
    }
    let unfinished = found.unfinished.take();
    if let Some(unfinished) = &unfinished {
        let message = format!(
            "This answer is partial: reading stopped after {} rows. {}",
            found.rows, unfinished.why
        );
        let advice = "Go on from meta.paging.next, or narrow with `filter`, dates or `fields` and leave `limit` out.";
        notices.insert(0, Notice::new("all_pages_partial", message).suggest(advice));
    }
    let mut reply = Reply::new(found.take_array(), notices);
    reply.meta.rows_read = Some(found.rows);
    reply.meta.partial = unfinished.is_some();
    reply.meta.paging = Some(Paging {
        page: first_number,
        limit: Some(size),
        returned: found.rows,
        limit_source: if given_size.is_some() {
            "explicit"
        } else {
            "auto"
        },
        more: unfinished.is_some(),
        next: unfinished.and_then(|unfinished| unfinished.next),
    });
    Ok(reply)
}

/// `page` answers `query`.
fn by_number(
    call: &Call,
    route: &Route,
    mut query: Pairs,
    size: u32,
    mut page: String,
    exchange: &mut Exchange,
) -> Pages {
    let mut found = Pages::default();
    let mut number = query::number(&query, "page").unwrap_or(0);
    query::set(&mut query, "limit", size);
    loop {
        let rows = array::rows(&page).unwrap_or_default();
        found.add(&rows);
        if rows.len() != size as usize {
            return found;
        }
        number = number.saturating_add(1);
        query::set(&mut query, "page", number);
        log::progress(&format!("{} rows read", found.rows));
        let following = match found.limit_reached() {
            Some(limits) => Err(Stop::Failed(limits)),
            None => exchange.read_page(route.request(call, query.clone())),
        };
        match following {
            Ok(same)
                if same == page
                    && found.count() == 1
                    && ignores_page(call, route, &query, &page, exchange) =>
            {
                return found;
            }
            Ok(following) => page = following,
            Err(stop) => return found.stopped(stop.text(), target::query_text(&query)),
        }
    }
}

/// Whether a page far past any list's end holds these rows too, which shows that `page` is ignored. Two equal pages
/// do not, as rows cut down by `fields` can be alike.
fn ignores_page(
    call: &Call,
    route: &Route,
    query: &Pairs,
    data: &str,
    exchange: &mut Exchange,
) -> bool {
    let mut query = query.clone();
    let size = query::limit(&query).unwrap_or(PAGE_SIZE);
    query::set(&mut query, "page", FAR_ROW / size);
    exchange
        .send(&route.request(call, query))
        .is_ok_and(|far| far.data == data)
}

/// The properties that break ties, and whether the catalog says that they identify a row.
fn sort_keys(call: &Call, route: &Route) -> (Vec<String>, bool) {
    let Some(operation) = &route.operation else {
        return (
            vec![
                if call.segment_is(1, "Logins") {
                    "LogId"
                } else {
                    "Id"
                }
                .to_owned(),
            ],
            true,
        );
    };
    let keys = catalog::keys(operation.id);
    if !keys.is_empty() {
        return (keys, true);
    }
    let ids = catalog::properties(operation.id)
        .into_iter()
        .filter(|name| name.ends_with("Id"));
    (ids.take(MAX_GUESSED_KEYS).collect(), false)
}

fn with_keys(query: &[(String, String)], keys: &[String]) -> Pairs {
    let given = query::get(query, "orderby")
        .into_iter()
        .flat_map(|order| order.split(','));
    let mut order: Vec<_> = given.map(str::trim).collect();
    for key in keys {
        if !order
            .iter()
            .any(|name| name.trim_start_matches('-').eq_ignore_ascii_case(key))
        {
            order.push(key);
        }
    }
    let mut query = query.to_vec();
    if !order.is_empty() {
        query::set(&mut query, "orderby", order.join(","));
    }
    query
}

/// An appliance may have a page size of its own. A short page of a round size is not trusted to be the last.
fn may_be_capped(count: usize, size: u32) -> bool {
    count > 0 && count < size as usize && count.is_multiple_of(50)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_break_ties_after_the_callers_order() {
        for (query, expected) in [
            ("", "Id"),
            ("orderby=-LogTime", "-LogTime,Id"),
            ("orderby=Name, -id", "Name,-id"),
        ] {
            let sorted = with_keys(&target::parse_query(query).unwrap(), &["Id".into()]);
            assert_eq!(query::get(&sorted, "orderby"), Some(expected), "{query}");
        }
    }
}
