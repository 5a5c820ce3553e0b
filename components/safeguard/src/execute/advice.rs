//! Notices that point to a better tool or a recipe, or that explain a short or empty answer.

use super::{call::Call, query, read_only, route::Route};
use sallyport_guest::{Method, Notice, catalog, clip, hints, http};

use crate::{failure, target};

const CLOSING_ACTIONS: [&str; 4] = ["Cancel", "CheckIn", "Close", "Acknowledge"];
const NOT_NARROWING: [&str; 7] = [
    "startDate",
    "endDate",
    "fields",
    "orderby",
    "limit",
    "page",
    "count",
];

pub fn workflow(call: &Call) -> Option<Notice> {
    call.path
        .iter()
        .find(|segment| segment.eq_ignore_ascii_case("AccessRequests"))?;
    let posts_to =
        |name: &str| call.method == Method::Post && call.last_segment().eq_ignore_ascii_case(name);
    let recipe = |id: &str| format!(r#"Safeguard_Reference {{"topic":"workflows","id":"{id}"}}"#);
    let (message, next) = if CLOSING_ACTIONS.into_iter().any(posts_to) {
        (
            "One tool ends a request in any state.",
            "Safeguard_CloseAccessRequest".into(),
        )
    } else if posts_to("AccessRequests") {
        (
            "One tool checks the entitlement, submits and waits.",
            "Safeguard_OpenAccessRequest".into(),
        )
    } else if call.segment_is(0, "AuditLog") {
        (
            "A recipe covers auditing access requests.",
            recipe("access-request-audit"),
        )
    } else if call.segment_is(2, "Sessions") {
        (
            "A recipe covers a session from its request to its end.",
            recipe("session-access-request"),
        )
    } else {
        return None;
    };
    Some(Notice::new("workflow_recipe_suggested", message).suggest(next))
}

/// The gate's refusal, with the call to make instead.
pub fn refusal(call: &Call, refusal: http::Refusal) -> String {
    let next = match refusal.rule {
        http::Rule::ReadOnlyProperty => read_only::advice(call, &refusal.properties),
        http::Rule::Erases => {
            let patch = target::call_arguments(Method::Patch, &read_only::entity_path(call), &[]);
            match call.method {
                Method::Put => format!("\n{}", failure::corrected_call(&patch)),
                _ => {
                    format!("\nFor each row, with that row as the body: Safeguard_Execute {patch}")
                }
            }
        }
        _ => String::new(),
    };
    refusal.text + &next
}

pub fn unchecked_body(call: &Call, route: &Route) -> Option<Notice> {
    let notice = || {
        Notice::new(
            "schema_not_checked",
            "The catalog lacks this operation, so its body was not checked.",
        )
    };
    (route.operation.is_none() && (call.dry_run || call.body.is_some())).then(notice)
}

pub fn count(call: &Call, route: &Route) -> Notice {
    let window = if is_dated(call, route) {
        format!(" It covers {}.", window(call))
    } else {
        String::new()
    };
    Notice::new(
        "count_only_response",
        format!("The number of matches is in meta.count.{window}"),
    )
}

/// For a log, and for any other list that covers one day unless told otherwise.
pub fn empty_window(call: &Call, route: &Route) -> Option<Notice> {
    if !(call.is_read() && (call.segment_is(0, "AuditLog") || is_dated(call, route))) {
        return None;
    }
    let mut narrowing = call.query.clone();
    narrowing.retain(|(name, _)| {
        !NOT_NARROWING
            .iter()
            .any(|other| other.eq_ignore_ascii_case(name))
    });
    let scope = if narrowing.is_empty() {
        "no filter".into()
    } else {
        clip(&target::query_text(&narrowing), 500)
    };
    let page = query::number(&call.query, "page").filter(|page| *page > 0);
    let page = page
        .map(|page| format!(" on page {page}"))
        .unwrap_or_default();
    let (window, advice) = match (is_dated(call, route), query::get(&call.query, "startDate")) {
        (true, None) => (
            format!(" for {}", window(call)),
            "Before concluding that nothing happened, try an earlier startDate, such as -30d.",
        ),
        (true, Some(_)) => (
            format!(" for {}", window(call)),
            "Nothing outside that window was searched. Check it, and any filter.",
        ),
        (false, _) => (String::new(), "Check the id and any filter."),
    };
    Some(
        Notice::new(
            "empty_audit_result",
            format!("No entries{page}{window}, with {scope}."),
        )
        .suggest(advice),
    )
}

/// A guessed event name matches nothing, which reads as if nothing had happened.
pub fn unknown_event(call: &Call) -> Option<Notice> {
    let comparisons = query::get(&call.query, "filter")?
        .split("EventName eq '")
        .skip(1);
    let events = catalog::enumeration("EventName");
    let is_unknown = |name: &&str| {
        !events.is_empty() && !events.iter().any(|event| event.eq_ignore_ascii_case(name))
    };
    let name = comparisons
        .filter_map(|rest| rest.split('\'').next())
        .find(is_unknown)?;
    let near = hints::similar(name, &events).join(", ");
    let guess = if near.is_empty() {
        near
    } else {
        format!(" Did you mean {near}?")
    };
    let notice = Notice::new(
        "unknown_event_name",
        format!("No event is named '{}'.{guess}", clip(name, 100)),
    );
    Some(notice.suggest(
        "Safeguard_Reference topic=enum name=EventName lists them, narrowed by `pattern`.",
    ))
}

/// One day is easily taken for all time in a total.
pub fn default_window(call: &Call, route: &Route) -> Option<Notice> {
    let applies =
        (call.all_pages || call.jq.is_some()) && query::get(&call.query, "startDate").is_none();
    (applies && is_dated(call, route)).then(|| {
        Notice::new(
            "auto_window_applied",
            format!("These rows cover {}.", window(call)),
        )
        .suggest("Pass startDate, such as -7d, for a longer time.")
    })
}

fn is_dated(call: &Call, route: &Route) -> bool {
    route
        .takes("startDate")
        .unwrap_or_else(|| call.segment_is(0, "AuditLog"))
}

fn window(call: &Call) -> String {
    let end = clip(query::get(&call.query, "endDate").unwrap_or("now"), 40);
    match query::get(&call.query, "startDate") {
        Some(start) => format!("the window from {} to {end}", clip(start, 40)),
        None => format!("the default one-day window (the 24 hours up to {end})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::route::tests::route;

    #[test]
    fn an_empty_audit_list_states_its_window_and_filter() {
        let call = Call::of("GET", "/v4/AuditLog/Logins?filter=UserId eq 7&fields=LogId");
        let message = empty_window(&call, &route(&call, None)).unwrap().message;
        assert!(
            message.contains("one-day window") && message.ends_with("with filter=UserId eq 7."),
            "{message}"
        );
    }

    #[test]
    fn the_recipes_that_are_suggested_exist() {
        for path in [
            "/v4/AccessRequests/1/Sessions",
            "/v4/AuditLog/AccessRequests/Requests",
        ] {
            let next = workflow(&Call::of("GET", path))
                .unwrap()
                .suggestion
                .unwrap();
            assert!(
                crate::library::document(next.rsplit('"').nth(1).unwrap()).is_some(),
                "{next}"
            );
        }
    }
}
