//! `get_statistics`. It takes no period, because the Community Edition answers any with the last 24 hours.

use serde_json::json;

use super::common::{INSTANCE, Tool, present};
use sallyport_guest::Notice;

use crate::{
    arguments::{Accepts, Arguments, Parameter},
    console::{Console, Fault},
    exit::Report,
    fields::{
        self, Decoding, Field,
        Kind::{Integer, List, Object, Time},
        field, renamed,
    },
};

const DAY_SECONDS: u64 = 24 * 60 * 60;

pub const TOOL: Tool = Tool {
    name: "get_statistics",
    description: "Traffic and interception totals on one SafeLine instance, with hourly counts, for the last \
                  24 hours only. To compare periods, use search_logs with compare, or the total of get_attack_records for \
        each. The total of get_attack_events counts events, not requests.",
    parameters: &[
        INSTANCE,
        Parameter(
            "site_id",
            Accepts::Positive {
                most: None,
                default: None,
            },
            "A site's id. Omit it for all sites.",
        ),
    ],
    result: RESULT,
    run,
};

const RESULT: &[Field] = &[
    field("window_hours", Integer),
    field("traffic", Object(TRAFFIC)),
    field("attacks", Object(ATTACKS)),
    field("hourly_requests", List(&Object(HOUR))),
    field("hourly_intercepts", List(&Object(HOUR))),
];

const TRAFFIC: &[Field] = &[
    renamed("requests", "access", Integer),
    renamed("sessions", "session", Integer),
    renamed("client_ips", "ip", Integer),
    renamed("page_views", "pv", Integer),
];

const ATTACKS: &[Field] = &[
    renamed("attacker_ips", "attack_ip", Integer),
    renamed("intercepted", "intercept", Object(INTERCEPTS)),
];

const INTERCEPTS: &[Field] = &[
    field("block", Integer),
    field("rate_limit", Integer),
    field("challenge", Integer),
    field("auth_defense", Integer),
    field("offline", Integer),
    field("blacklist", Integer),
];

const HOUR: &[Field] = &[field("time", Time), field("count", Integer)];

fn run(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let now = console.now.unsigned_abs() / 1000;
    let mut query = arguments.query();
    query.extend([
        (
            "begin_time".to_owned(),
            now.saturating_sub(DAY_SECONDS).to_string(),
        ),
        ("end_time".to_owned(), now.to_string()),
        ("time_preset".to_owned(), "last1Day".to_owned()),
    ]);
    query.sort();
    let traffic = present(console.get(&["stat", "advance", "access"], query.clone())?)?;
    let attacks = present(console.get(&["stat", "advance", "attack"], query.clone())?)?;
    let requests = console.get(&["stat", "advance", "trend", "access"], query.clone())?;
    let intercepts = console.get(&["stat", "advance", "trend", "intercept"], query)?;
    let data = json!({
        "window_hours": 24,
        "traffic": traffic,
        "attacks": attacks,
        "hourly_requests": requests,
        "hourly_intercepts": intercepts,
    });
    let mut message =
        "These figures cover the last 24 hours only, whatever period the user asked about."
            .to_owned();
    if arguments.number("site_id").is_some() {
        message.push_str(" Older consoles ignore site_id and count every site.");
    }
    Ok(Report::new(
        fields::shape(RESULT, &data, Decoding::Loose)?,
        vec![Notice::new("window", message)],
    ))
}
