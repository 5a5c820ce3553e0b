//! `get_sites`: what the instance protects, and in which mode.

use serde_json::Value;

use super::common::{INSTANCE, PAGE, PAGE_SIZE, Tool, page};
use crate::{
    arguments::{Accepts, Arguments, Parameter},
    codes::SITE_MODES,
    console::{Console, Fault},
    exit::Report,
    fields::{
        Decoding, Field,
        Kind::{Flag, Integer, Keyed, List, Named, Object, Text},
        field, renamed,
    },
};

pub const TOOL: Tool = Tool {
    name: "get_sites",
    description: "List the sites that one SafeLine instance protects, with their hosts, ports, upstreams and mode. \
                  A site in observe mode records attacks without blocking them.",
    parameters: &[
        INSTANCE,
        PAGE,
        PAGE_SIZE,
        Parameter("site", Accepts::Text, "Only sites that match this name."),
    ],
    result: RESULT,
    run,
};

const RESULT: &[Field] = &[
    field("page", Integer),
    field("page_size", Integer),
    renamed("sites", "data", List(&Object(SITE))),
    field("total", Integer),
];

const SITE: &[Field] = &[
    field("id", Integer),
    renamed("name", "comment", Text),
    field("server_names", List(&Text)),
    field("ports", List(&Text)),
    field("upstreams", List(&Text)),
    field("is_enabled", Flag),
    field("mode", Named(SITE_MODES)),
    renamed("health", "health_state", Keyed(HEALTH)),
    renamed("requests", "req_value", Integer),
    renamed("denied", "denied_value", Integer),
];

const HEALTH: &[Field] = &[
    renamed("upstream", "key", Text),
    field("state", Text),
    field("error", Text),
];

fn run(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let mut report = page(
        RESULT,
        console.get(&["open", "site"], arguments.query())?,
        arguments,
        Decoding::Loose,
    )?;
    let count = |name: &str| {
        report
            .body
            .get(name)
            .and_then(Value::as_u64)
            .and_then(|count| usize::try_from(count).ok())
    };
    let [number, size, total] =
        ["page", "page_size", "total"].map(|name| count(name).unwrap_or(usize::MAX));
    // Newer consoles may ignore paging and send every site.
    if let Some(Value::Array(sites)) = report.body.get_mut("sites")
        && sites.len() == total
    {
        *sites = std::mem::take(sites)
            .into_iter()
            .skip(number.saturating_sub(1).saturating_mul(size))
            .take(size)
            .collect();
    }
    Ok(report)
}
