//! What a tool is, and the parameters and paging that the tools share.

use std::collections::BTreeSet;

use sallyport_guest::Notice;
use serde_json::Value;

use crate::{
    arguments::{Accepts, Arguments, Parameter},
    codes::{ACTIONS, ATTACK_TYPES},
    console::{Console, Fault},
    exit::Report,
    fields::{
        self, Decoding, Field,
        Kind::{Flag, Integer, List, Object, Text},
        field, optional,
    },
    normalise, time,
};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    /// The result, without `source` and `notices`.
    pub result: &'static [Field],
    pub run: fn(&Arguments, &mut Console) -> Result<Report, Fault>,
}

impl Tool {
    /// Whether it takes `instance_ids`. The result of any other has a `source`.
    pub fn spans_instances(&self) -> bool {
        self.parameters[0].0 == INSTANCES.0
    }
}

pub const SEARCHED: Field = field(
    "searched",
    List(&Object(&[
        field("instance_id", Text),
        field("log", Text),
        field("matched", Integer),
        field("complete", Flag),
        optional("error", Text),
    ])),
);

pub const INSTANCES: Parameter = Parameter(
    "instance_ids",
    Accepts::Instances,
    "The exact ids of the instances to ask. No other is asked.",
);
pub const EVENT_ID: Parameter = Parameter(
    "event_id",
    Accepts::Normalised(normalise::event_id),
    "A record's event_id, as a block page shows it. It is not the id of an event.",
);
pub const ATTACK_TYPE: Parameter = Parameter(
    "attack_type",
    Accepts::AnyOf(ATTACK_TYPES),
    "Only these types of attack.",
);
pub const ACTION: Parameter = Parameter(
    "action",
    Accepts::OneOf(ACTIONS),
    "What SafeLine did. Passed requests reached the application.",
);
pub const INSTANCE: Parameter = Parameter(
    "instance_id",
    Accepts::RequiredText,
    "The exact id of a configured instance, not its display name.",
);
pub const PAGE: Parameter = Parameter(
    "page",
    Accepts::Positive {
        most: None,
        default: Some(1),
    },
    "Page number, from 1.",
);
pub const PAGE_SIZE: Parameter = Parameter(
    "page_size",
    Accepts::Positive {
        most: Some(100),
        default: Some(10),
    },
    "Rows on a page.",
);
pub const IP: Parameter = Parameter(
    "ip",
    Accepts::Normalised(|text| normalise::ip(text, true)),
    "The attacker's address, a part of it, or a CIDR range.",
);
pub const HOST: Parameter = Parameter(
    "host",
    Accepts::Normalised(normalise::host),
    "The protected host.",
);
pub const PORT: Parameter = Parameter(
    "port",
    Accepts::Positive {
        most: Some(65535),
        default: None,
    },
    "The protected port.",
);
pub const START: Parameter = Parameter(
    "start",
    Accepts::Instant,
    "Start of the period, in Unix milliseconds.",
);
pub const END: Parameter = Parameter(
    "end",
    Accepts::Instant,
    "End of the period, in Unix milliseconds.",
);

/// Shapes one page of a list, which repeats the `page` and `page_size` that were asked for.
pub fn page(
    result: &[Field],
    mut data: Value,
    arguments: &Arguments,
    decoding: Decoding,
) -> Result<Report, Fault> {
    if data.is_object() || data.is_null() {
        for name in ["page", "page_size"] {
            data[name] = arguments.number(name).into();
        }
    }
    Ok(Report::new(
        fields::shape(result, &data, decoding)?,
        Vec::new(),
    ))
}

/// For a reply in which zeros and blanks would pass for findings.
pub fn present(data: Value) -> Result<Value, Fault> {
    match &data {
        Value::Object(fields) if !fields.is_empty() => Ok(data),
        _ => Err(Fault::from(
            "SafeLine answered without data; check any id given, and the console's version"
                .to_owned(),
        )),
    }
}

/// What a page of the attack log could be mistaken for. `addresses` and `newest` are those of its rows.
pub fn log_notices<'a>(
    arguments: &Arguments,
    total: i64,
    addresses: impl Iterator<Item = &'a str>,
    newest: i64,
    now: i64,
) -> Vec<Notice> {
    let mut notices = Vec::new();
    let (start, end) = (arguments.number("start"), arguments.number("end"));
    if total == 0 && start.or(end).is_some() {
        notices.push(empty_window(start, end, now));
    }
    let seeks_a_visitor = ["ip", "host", "event_id"]
        .iter()
        .any(|name| !arguments.text(name).is_empty());
    let seeks_a_rule = arguments
        .list("attack_type")
        .iter()
        .any(|code| code == "-3" || code == "-2");
    if seeks_a_rule || (total == 0 && seeks_a_visitor) {
        let message = "Only the attack log was searched. Allow and deny rules, rate limits and bot challenges have logs of \
            their own, which search_logs reads if an operator has turned it on.";
        notices.push(Notice::new("other_logs", message));
    }

    let wanted = arguments.text("ip");
    let others: BTreeSet<_> = addresses
        .filter(|address| *address != wanted && normalise::address(address).is_some())
        .collect();
    if normalise::address(wanted).is_some() && !others.is_empty() {
        let others = Vec::from_iter(others.into_iter().take(20)).join(", ");
        notices.push(Notice::new("other_addresses", format!("SafeLine matches a part of an address, so the rows and the total also hold: {others}.")));
    }

    let shown = arguments
        .number("page")
        .unwrap_or(1)
        .saturating_mul(arguments.number("page_size").unwrap_or(1));
    if end.is_none() && shown < total {
        // The console's clock may be ahead of ours.
        let message = format!(
            "More pages follow, and new attacks shift them. Pass end {} with every page, so that no row repeats.",
            now.max(newest)
        );
        notices.push(Notice::new("live_log", message));
    }
    notices
}

pub fn empty_window(start: Option<i64>, end: Option<i64>, now: i64) -> Notice {
    let [start, end] =
        [start, end].map(|instant| instant.map_or("any time".to_owned(), time::text));
    Notice::new(
        "empty_window",
        format!(
            "Nothing matched from {start} to {end}. It is now {}.",
            time::text(now)
        ),
    )
}

/// Must follow any `searched` with a gap, so that no count passes for the whole.
pub fn incomplete(searched: &[Value]) -> Option<Notice> {
    let message = "An entry of `searched` is not complete, so this result lacks what that one holds. Say so in your answer.";
    searched
        .iter()
        .any(|entry| entry["complete"] == false)
        .then(|| Notice::new("incomplete", message))
}

pub fn rows_of<'a>(report: &'a Report, name: &str) -> &'a [Value] {
    report
        .body
        .get(name)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

pub fn total_of(report: &Report) -> i64 {
    report
        .body
        .get("total")
        .and_then(Value::as_i64)
        .unwrap_or_default()
}
