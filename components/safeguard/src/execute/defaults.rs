//! The limit, fields and order that a list gets when the caller names none.

use chrono::{DateTime, SecondsFormat};

use super::{call::Call, options, route::Route};
use crate::{Settings, glue::Service, notice::Notice, target::Pairs};

const TIMED_LOGS: [&str; 3] = ["Logins", "Search", "ObjectChanges"];

pub fn limit(call: &Call, route: &Route, settings: &Settings, query: &mut Pairs) -> Option<Notice> {
    let limit = settings.default_limit;
    let is_list = route.takes("limit").unwrap_or_else(|| may_be_list(call, route));
    if !(settings.auto_inject_limit && limit > 0 && is_list && lacks(call, "limit")) {
        return None;
    }
    options::set(query, "limit", limit);
    Some(Notice::new("auto_limit_applied", format!("No limit was given, so limit={limit} was used.")))
}

pub fn fields_and_order(call: &Call, query: &mut Pairs) -> Vec<Notice> {
    let is_log = |name: &str| call.segment_is(0, "AuditLog") && call.segment_is(1, name);
    let mut notices = Vec::new();
    if is_log("ObjectChanges") && call.path.len() <= 4 && lacks(call, "fields") {
        options::set(query, "fields", "-OldValue,-NewValue");
        let notice = Notice::new("default_fields_applied", "The snapshots OldValue and NewValue were left out.");
        notices.push(notice.suggest("Read Changes, or name the snapshots in `fields`."));
    }
    if TIMED_LOGS.into_iter().any(is_log) && call.path.len() == 2 && lacks(call, "orderby") {
        options::set(query, "orderby", "-LogTime");
        notices.push(Notice::new("default_orderby_applied", "Newest first: orderby=-LogTime."));
    }
    notices
}

/// Pins a live log's end, so that new entries cannot push rows from one page to the next.
pub fn freeze_end(call: &Call, route: &Route, unix_ms: i64, query: &mut Pairs) {
    let is_dated = route.takes("endDate").unwrap_or_else(|| call.segment_is(0, "AuditLog"));
    if let Some(end) = DateTime::from_timestamp_millis(unix_ms).filter(|_| is_dated && lacks(call, "endDate")) {
        options::set(query, "endDate", end.to_rfc3339_opts(SecondsFormat::AutoSi, true));
    }
}

/// For an operation that no catalog knows: anything that does not end in an id.
pub fn may_be_list(call: &Call, route: &Route) -> bool {
    let last = call.last_segment();
    let is_id = last.parse::<i64>().is_ok() || last.matches('-').count() >= 4;
    call.is_read() && !is_id && route.service != Service::Notification
}

fn lacks(call: &Call, option: &str) -> bool {
    call.is_read() && !call.counts() && options::get(&call.query, option).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::route::tests::route;

    #[test]
    fn defaults_fill_only_what_a_list_lacks() {
        for (path, expected) in [
            ("Users", "limit=50"),
            ("Users?LIMIT=2", "LIMIT=2"),
            ("Users?count=true", "count=true"),
            ("Users/-1", ""),
            ("Status", ""),
            ("AuditLog/ObjectChanges", "limit=50&fields=-OldValue,-NewValue&orderby=-LogTime"),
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
