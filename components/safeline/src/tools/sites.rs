//! `get_sites`: what the instance protects, and in which mode.

use sallyport_guest::Notice;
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
    site,
};

pub const TOOL: Tool = Tool {
    name: "get_sites",
    description: "List the sites that one SafeLine instance protects, with their hosts, ports, upstreams and mode. \
                  A site in observe mode records attacks without blocking them, and one with protection_off does neither.",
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
    let mut data = console.get(&["open", "site"], arguments.query())?;
    let listed = data.get_mut("data").and_then(Value::as_array_mut);
    listed.into_iter().flatten().for_each(put_health_in_words);
    let is_off: Vec<_> = data["data"]
        .as_array()
        .into_iter()
        .flatten()
        .map(site::has_protection_off)
        .collect();
    let mut report = page(RESULT, data, arguments, Decoding::Loose)?;
    let sites = report.body.get_mut("sites").and_then(Value::as_array_mut);
    for (shaped, is_off) in sites.into_iter().flatten().zip(is_off) {
        if is_off && shaped["mode"] == "defend" {
            shaped["mode"] = "protection_off".into();
        }
    }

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
    if let more @ 1.. = total.saturating_sub(number.saturating_mul(size)) {
        report.notices.push(Notice::new(
            "more_pages",
            format!(
                "{more} more sites remain. Call again with page {}.",
                number + 1
            ),
        ));
    }
    Ok(report)
}

fn put_health_in_words(site: &mut Value) {
    let settings = site.clone();
    let upstreams = site.get_mut("health_state").and_then(Value::as_object_mut);
    for upstream in upstreams
        .into_iter()
        .flat_map(|upstreams| upstreams.values_mut())
        .filter(|upstream| upstream.is_object())
    {
        upstream["state"] = site::health(&settings, upstream).into();
    }
}
