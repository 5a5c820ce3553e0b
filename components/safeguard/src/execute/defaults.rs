//! The limit, fields and order that a list gets when the caller names none, and the dates that it need not work out.

use chrono::{DateTime, SecondsFormat};

use super::{call::Call, query, route::Route};
use sallyport_guest::{Notice, Service};

use crate::{age, context::Settings, target::Pairs};

const EARLIEST: &str = "1970-01-01T00:00:00Z";
const TIMED_LOGS: [&str; 3] = ["Logins", "Search", "ObjectChanges"];

pub fn limit(call: &Call, route: &Route, settings: &Settings, query: &mut Pairs) -> Option<Notice> {
    let limit = settings.default_limit;
    if !(settings.auto_inject_limit && limit > 0 && is_paged(call, route) && lacks(call, "limit")) {
        return None;
    }
    query::set(query, "limit", limit);
    Some(Notice::new(
        "auto_limit_applied",
        format!("No limit was given, so limit={limit} was used."),
    ))
}

pub fn fields_and_order(call: &Call, query: &mut Pairs) -> Vec<Notice> {
    let is_log = |name: &str| call.segment_is(0, "AuditLog") && call.segment_is(1, name);
    let mut notices = Vec::new();
    if is_log("ObjectChanges") && call.path.len() <= 4 && lacks(call, "fields") {
        query::set(query, "fields", "-OldValue,-NewValue");
        let notice = Notice::new(
            "default_fields_applied",
            "The snapshots OldValue and NewValue were left out.",
        );
        notices.push(notice.suggest("Read Changes, or name the snapshots in `fields`."));
    }
    if TIMED_LOGS.into_iter().any(is_log) && call.path.len() == 2 && lacks(call, "orderby") {
        query::set(query, "orderby", "-LogTime");
        notices.push(Notice::new(
            "default_orderby_applied",
            "Newest first: orderby=-LogTime.",
        ));
    }
    notices
}

/// Turns an age into a time, in a date option or as a filter's bound.
/// An age in `m` gets a notice, since it is as often meant for months as for minutes.
pub fn resolve_dates(now_ms: u64, query: &mut Pairs) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut time_of = |age: &str| {
        let time = age::time_of(age, now_ms)?.to_rfc3339_opts(SecondsFormat::Secs, true);
        if age.ends_with('m') {
            let notice = Notice::new(
                "age_resolved",
                format!("{age} counts minutes, and was sent as {time}."),
            );
            notices.push(notice.suggest(format!("For months, write {age}o.")));
        }
        Some(time)
    };
    for (name, value) in query {
        if name.eq_ignore_ascii_case("filter") {
            let mut parts: Vec<_> = value.split('\'').map(str::to_owned).collect();
            for at in 1..parts.len() {
                let is_bound = [" gt", " ge", " lt", " le"]
                    .iter()
                    .any(|end| parts[at - 1].trim_end().ends_with(end));
                if is_bound && let Some(time) = time_of(&parts[at]) {
                    parts[at] = time;
                }
            }
            *value = parts.join("'");
        } else if name.to_ascii_lowercase().ends_with("date")
            && let Some(time) = time_of(value)
        {
            *value = time;
        }
    }
    notices
}

/// A log covers one day unless `startDate` says otherwise, whatever the filter. So the filter sets it.
pub fn window_from_filter(call: &mut Call, route: &Route) {
    let is_dated = call.is_read()
        && route
            .takes("startDate")
            .unwrap_or_else(|| call.segment_is(0, "AuditLog"));
    let filter = query::get(&call.query, "filter")
        .filter(|_| is_dated && query::get(&call.query, "startDate").is_none());
    if let Some(start) = filter.and_then(earliest_time) {
        query::set(&mut call.query, "startDate", start);
    }
}

/// A time before which the filter matches nothing. None if the filter is not about time.
fn earliest_time(filter: &str) -> Option<String> {
    // Between quotes lie literals; outside them, names and operators.
    let parts: Vec<_> = filter.split('\'').collect();
    let words = |part: &str| {
        part.to_ascii_lowercase()
            .replace(['(', ')'], " ")
            .split_whitespace()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let clauses: Vec<_> = parts.iter().step_by(2).map(|part| words(part)).collect();
    let has_word = |wanted: &str| clauses.iter().flatten().any(|word| word == wanted);
    if !has_word("logtime") {
        return None;
    }
    let is_lower_bound = |clause: &[String]| matches!(clause, [.., name, operator] if name == "logtime" && (operator == "ge" || operator == "gt"));
    let bound = clauses
        .iter()
        .zip(parts.iter().skip(1).step_by(2))
        .find(|(clause, _)| is_lower_bound(clause));
    let bound = bound.filter(|_| !has_word("or") && !has_word("not"));
    Some(bound.map_or(EARLIEST, |(_, time)| time).to_owned())
}

/// Pins a live log's end, so that new entries cannot push rows from one page to the next.
pub fn freeze_end(call: &Call, route: &Route, unix_ms: i64, query: &mut Pairs) {
    let is_dated = route
        .takes("endDate")
        .unwrap_or_else(|| call.segment_is(0, "AuditLog"));
    if let Some(end) =
        DateTime::from_timestamp_millis(unix_ms).filter(|_| is_dated && lacks(call, "endDate"))
    {
        query::set(
            query,
            "endDate",
            end.to_rfc3339_opts(SecondsFormat::AutoSi, true),
        );
    }
}

/// A GET that takes `limit` takes `page` as well.
pub fn is_paged(call: &Call, route: &Route) -> bool {
    call.is_read()
        && route
            .takes("limit")
            .unwrap_or_else(|| may_be_list(call, route))
}

/// For an operation that no catalog knows: anything that does not end in an id.
fn may_be_list(call: &Call, route: &Route) -> bool {
    let last = call.last_segment();
    let is_id = last.parse::<i64>().is_ok() || last.matches('-').count() >= 4;
    call.is_read() && !is_id && route.service != Service::Notification
}

fn lacks(call: &Call, option: &str) -> bool {
    call.is_read() && !call.counts() && query::get(&call.query, option).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::route::tests::route;

    #[test]
    fn an_age_becomes_a_time_only_where_a_date_belongs() {
        let mut query =
            crate::target::parse_query("startDate=-1d&q=-1d&filter=A lt '-2h' and B eq '-2h'")
                .unwrap();
        resolve_dates(86_400_000, &mut query);
        let expected = "startDate=1970-01-01T00:00:00Z&q=-1d&filter=A lt '1970-01-01T22:00:00Z' and B eq '-2h'";
        assert_eq!(crate::target::query_text(&query), expected);
    }

    #[test]
    fn the_window_holds_every_row_that_the_filter_can_match() {
        for (filter, expected) in [
            (
                "UserId eq 7 and (LogTime GE '2026-06-01')",
                Some("2026-06-01"),
            ),
            ("LogTime lt '2026-06-01'", Some(EARLIEST)),
            ("LogTime ge '2026-06-01' or UserId eq 7", Some(EARLIEST)),
            ("not (LogTime ge '2026-06-01')", Some(EARLIEST)),
            ("Name eq 'LogTime'", None),
        ] {
            assert_eq!(earliest_time(filter).as_deref(), expected, "{filter}");
        }
    }

    #[test]
    fn defaults_fill_only_what_a_list_lacks() {
        for (path, expected) in [
            ("Users", "limit=50"),
            ("Users?LIMIT=2", "LIMIT=2"),
            ("Users?count=true", "count=true"),
            ("Users/-1", ""),
            ("Status", ""),
            (
                "AuditLog/ObjectChanges",
                "limit=50&fields=-OldValue,-NewValue&orderby=-LogTime",
            ),
            ("AuditLog/Logins?orderby=UserId", "orderby=UserId&limit=50"),
        ] {
            let call = Call::of("GET", path);
            let mut query = call.query.clone();
            let limited = limit(&call, &route(&call, None), &Settings::default(), &mut query);
            let notices = limited.iter().count() + fields_and_order(&call, &mut query).len();
            assert_eq!(crate::target::query_text(&query), expected, "{path}");
            assert_eq!(notices, query.len() - call.query.len(), "{path}");
        }
    }
}
