//! `get_attack_events`, with the arguments and result of SafeLine MCP Server v2.

use super::common::{
    END, HOST, INSTANCE, IP, PAGE, PAGE_SIZE, PORT, START, Tool, log_notices, page, rows_of,
    total_of,
};
use crate::{
    arguments::Arguments,
    console::{Console, Fault},
    exit::Report,
    fields::{
        Decoding, Field,
        Kind::{Flag, Integer, List, Object, Text, Unsigned},
        field,
    },
};

pub const TOOL: Tool = Tool {
    name: "get_attack_events",
    description: "Query aggregated attack events on one SafeLine instance. An event groups the attacks from one \
                  address on one host, with counts of the requests denied and passed. Times are Unix milliseconds.",
    parameters: &[INSTANCE, PAGE, PAGE_SIZE, IP, HOST, PORT, START, END],
    result: RESULT,
    run,
};

const RESULT: &[Field] = &[
    field("page", Integer),
    field("page_size", Integer),
    field("nodes", List(&Object(EVENT))),
    field("total", Integer),
];

const EVENT: &[Field] = &[
    field("id", Unsigned),
    field("ip", Text),
    field("protocol", Integer),
    field("host", Text),
    field("dst_port", Unsigned),
    field("updated_at", Integer),
    field("start_at", Integer),
    field("end_at", Integer),
    field("deny_count", Integer),
    field("pass_count", Integer),
    field("finished", Flag),
    field("country", Text),
    field("province", Text),
    field("city", Text),
];

fn run(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let mut report = page(
        RESULT,
        console.get(&["open", "events"], arguments.query())?,
        arguments,
        Decoding::Strict,
    )?;
    let rows = rows_of(&report, "nodes");
    let newest = rows
        .iter()
        .filter_map(|row| row["end_at"].as_i64())
        .max()
        .unwrap_or_default();
    report.notices = log_notices(
        arguments,
        total_of(&report),
        rows.iter().filter_map(|row| row["ip"].as_str()),
        newest,
        console.now,
    );
    // v2 gives a whole page, however long.
    report.max_bytes = 64 << 10;
    Ok(report)
}
