//! Reads a whole list for another purpose than showing it: a join, or the rows of a plan.

use sallyport_guest::{Arguments, Notice};
use serde_json::{Map, Value};

use super::{
    advice, array,
    call::Call,
    defaults,
    exchange::{Exchange, Stop},
    options, query,
    route::Route,
    walk,
};

/// The GET for a path with its query, such as `/v4/Users?filter=Locked eq true`.
pub fn call_of(path: &str) -> Result<Call, String> {
    let arguments = [("method", "GET"), ("path", path)]
        .map(|(name, value)| (name.to_owned(), Value::from(value)));
    Call::read(&Map::from_iter(arguments).into())
}

/// All of it as JSON, or an error: some of the rows must not pass for the list.
pub fn read_whole(
    mut call: Call,
    max_rows: Option<usize>,
    now_ms: u64,
    exchange: &mut Exchange,
    notices: &mut Vec<Notice>,
) -> Result<String, String> {
    notices.extend(defaults::resolve_dates(now_ms, &mut call.query));
    let route = Route::of(&call)?;
    // As for a total, an option that the appliance would ignore is an error.
    (call.all_pages, call.jq) = (true, Some(".".into()));
    options::check(&call, &route, &Arguments::from(Map::new()), || {
        route.properties()
    })?;
    defaults::window_from_filter(&mut call, &route);
    notices.extend(advice::default_window(&call, &route));
    if !defaults::is_paged(&call, &route) {
        return exchange
            .read_with_retries(route.request(&call, call.query.clone()))
            .map(|received| received.data)
            .map_err(Stop::text);
    }
    if let Some(most) = max_rows
        && let Some(count) = count(&call, &route, exchange).filter(|count| *count > most)
    {
        return Err(format!(
            "It has {count} rows, and the limit is {most}. Narrow it with `filter`."
        ));
    }
    if query::number(&call.query, "page").is_some_and(|page| page > 0) {
        return Err(
            "It names a later `page`, so it would be read only in part. Choose rows with `filter`."
                .into(),
        );
    }
    let limit = query::limit(&call.query);
    call.query
        .retain(|(name, _)| !name.eq_ignore_ascii_case("limit"));
    let reply = walk::all_pages(&call, &route, now_ms, exchange).map_err(Stop::text)?;
    let mut found = reply.meta.notices;
    if reply.meta.partial {
        return Err(format!(
            "It could be read only in part. {}",
            found.remove(0).message
        ));
    }
    let rows = array::rows(&reply.data).map_or(0, |rows| rows.len());
    if limit.is_some_and(|limit| rows > limit as usize) {
        return Err(format!(
            "It has {rows} rows, of which `limit` would take only a part. Leave `limit` out, and choose rows with `filter`."
        ));
    }
    notices.extend(
        found
            .into_iter()
            .filter(|notice| notice.kind == "order_not_guaranteed"),
    );
    Ok(reply.data)
}

fn count(call: &Call, route: &Route, exchange: &mut Exchange) -> Option<usize> {
    route.takes("count").filter(|takes| *takes)?;
    let mut options = call.query.clone();
    options.retain(|(name, _)| !query::SHAPING.contains(&name.to_ascii_lowercase().as_str()));
    query::set(&mut options, "count", true);
    exchange
        .send(&route.request(call, options))
        .ok()?
        .data
        .trim()
        .parse()
        .ok()
}
