//! `get_attack_records` and `get_attack_record`: the single requests behind the events.

use serde_json::json;

use super::common::{
    ACTION, ATTACK_TYPE, END, EVENT_ID, HOST, INSTANCE, IP, PAGE, PAGE_SIZE, PORT, START, Tool,
    log_notices, page, present, rows_of, total_of,
};
use crate::{
    arguments::{Accepts, Arguments, Parameter},
    codes::{ACTIONS, ATTACK_TYPES, RISKS},
    console::{Console, Fault},
    exit::Report,
    fields::{
        self, Decoding, Field,
        Kind::{Integer, List, Named, Object, Text, Time},
        field, renamed,
    },
    time,
};

pub const LIST: Tool = Tool {
    name: "get_attack_records",
    description: "List single attack requests on one SafeLine instance, newest first, each with its attack type, \
                  risk and whether it was blocked. To see the requests behind an event, filter by its ip and host.",
    parameters: &[
        INSTANCE,
        PAGE,
        PAGE_SIZE,
        IP,
        HOST,
        PORT,
        Parameter("url", Accepts::Text, "The URL that was requested."),
        ATTACK_TYPE,
        ACTION,
        EVENT_ID,
        Parameter(
            "ja4_fingerprint",
            Accepts::Text,
            "The client's TLS fingerprint.",
        ),
        START,
        END,
    ],
    result: LIST_RESULT,
    run: list,
};

pub const DETAIL: Tool = Tool {
    name: "get_attack_record",
    description: "Read one request of the attack log or the rule log on one SafeLine instance: the rule that matched, the payload, and the \
                  request and response, with cookies and credentials masked.",
    parameters: &[
        INSTANCE,
        Parameter(
            "event_id",
            Accepts::RecordId,
            "An event_id from a record or a block page, not the id of an event.",
        ),
    ],
    result: DETAIL_RESULT,
    run: detail,
};

const LIST_RESULT: &[Field] = &[
    field("page", Integer),
    field("page_size", Integer),
    renamed("records", "data", List(&Object(SUMMARY))),
    field("total", Integer),
];
const DETAIL_RESULT: &[Field] = &[field("record", Object(RECORD))];

/// In a list, SafeLine leaves the method, payload, request and response empty.
const SUMMARY: &[Field] = RECORD.split_at(12).0;

const RECORD: &[Field] = &[
    field("event_id", Text),
    renamed("time", "timestamp", Time),
    field("src_ip", Text),
    field("country", Text),
    field("host", Text),
    field("dst_port", Integer),
    field("url_path", Text),
    field("action", Named(ACTIONS)),
    field("attack_type", Named(ATTACK_TYPES)),
    field("risk_level", Named(RISKS)),
    field("rule_id", Text),
    field("reason", Text),
    field("rule_id_list", List(&Text)),
    field("module", Text),
    field("policy_name", Text),
    field("location", Text),
    field("decode_path", Text),
    field("payload", Text),
    field("socket_ip", Text),
    field("src_port", Integer),
    field("province", Text),
    field("city", Text),
    field("ja4_fingerprint", Text),
    field("method", Text),
    field("query_string", Text),
    field("req_header", Text),
    field("req_body", Text),
    field("status_code", Integer),
    field("rsp_header", Text),
    field("rsp_body", Text),
];

fn list(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let mut report = page(
        LIST_RESULT,
        console.get(&["open", "records"], arguments.query())?,
        arguments,
        Decoding::Loose,
    )?;
    let rows = rows_of(&report, "records");
    let newest = rows
        .iter()
        .filter_map(|row| time::of_rfc3339(row["time"].as_str()?))
        .max()
        .unwrap_or_default();
    report.notices = log_notices(
        arguments,
        total_of(&report),
        rows.iter().filter_map(|row| row["src_ip"].as_str()),
        newest,
        console.now,
    );
    Ok(report)
}

fn detail(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let id = arguments.text("event_id");
    let mut read = |path: &[&str]| present(console.get(path, Vec::new())?);
    // An id does not tell which log holds it.
    let record = match read(&["open", "record", id]) {
        Err(first) if !first.is_general => {
            read(&["open", "record", "rule", id]).map_err(|_| first)?
        }
        other => other?,
    };
    Ok(Report::new(
        fields::shape(DETAIL_RESULT, &json!({"record": record}), Decoding::Loose)?,
        Vec::new(),
    ))
}
