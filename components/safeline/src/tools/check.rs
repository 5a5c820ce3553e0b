//! `check_sites`: the sites that are not protected, not healthy, or about to lose their certificate.

use std::collections::HashMap;

use sallyport_guest::whole_number;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::common::{INSTANCES, SEARCHED, Tool, incomplete};
use crate::{
    arguments::{Accepts, Arguments, Parameter},
    codes::{self, SITE_MODES},
    console::{Console, Fault},
    exit::Report,
    fields::{
        Field,
        Kind::{Integer, List, Object, Text},
        field, optional,
    },
    pages::{self, Listed},
    site, time,
};

pub const TOOL: Tool = Tool {
    name: "check_sites",
    description: "List only the sites with problems, across SafeLine instances: observe, offline, disabled, protection_off, \
        unhealthy, certificate_expiring or certificate_expired.",
    parameters: &[
        INSTANCES,
        Parameter(
            "expiring_days",
            Accepts::Positive {
                most: Some(3650),
                default: Some(30),
            },
            "A certificate that ends within this many days is expiring.",
        ),
    ],
    result: &[
        field("checked", Integer),
        SEARCHED,
        field("sites", List(&Object(SITE))),
    ],
    run,
};

const SITE: &[Field] = &[
    field("instance_id", Text),
    field("id", Integer),
    field("name", Text),
    field("server_names", List(&Text)),
    field("problems", List(&Text)),
    optional(
        "upstream_errors",
        List(&Object(&[field("upstream", Text), field("error", Text)])),
    ),
    optional("certificate_expires", Text),
];

#[derive(Deserialize)]
struct Item(Value);

/// Each certificate by its id.
type Certificates = HashMap<i64, Value>;

impl Listed for Item {
    fn id(&self) -> Option<String> {
        self.0.get("id").map(Value::to_string)
    }
}

fn run(arguments: &Arguments, console: &mut Console) -> Result<Report, Fault> {
    let now = console.now;
    let horizon = now + arguments.number("expiring_days").unwrap_or_default() * time::DAY;
    let (mut searched, mut found, mut checked) = (Vec::new(), Vec::new(), 0);
    for instance in arguments.list("instance_ids") {
        console.instance = Some(instance.clone());
        let (mut sites, mut certificates) = (Vec::new(), Certificates::new());
        let sites_read = pages::read_all(console, &["open", "site"], &[], |Item(site)| {
            sites.push(site);
            Ok(())
        });
        let mut certificates_read = match &sites_read {
            Err(fault) if fault.is_general => sites_read.clone(),
            _ => pages::read_all(console, &["open", "cert"], &[], |Item(certificate)| {
                certificates.extend(whole_number(&certificate["id"]).map(|id| (id, certificate)));
                Ok(())
            }),
        };

        let (mut with_problems, mut with_expiry) = (0, 0);
        for site in &sites {
            let mut entry = entry(instance, site);
            let mut problems = own_problems(site, &entry);
            match expiry(site, &certificates) {
                Ok(Some(end)) if end <= horizon => {
                    problems.push(if end <= now {
                        "certificate_expired"
                    } else {
                        "certificate_expiring"
                    });
                    entry["certificate_expires"] = time::text(end).into();
                    with_expiry += 1;
                }
                Ok(_) => {}
                Err(fault) => certificates_read = certificates_read.and(Err(fault)),
            }
            if !problems.is_empty() {
                entry["problems"] = problems.into();
                found.push(entry);
                with_problems += 1;
            }
        }
        checked += sites.len();
        searched.push(pages::searched(
            instance,
            "site",
            with_problems,
            &sites_read,
        ));
        searched.push(pages::searched(
            instance,
            "certificate",
            with_expiry,
            &certificates_read,
        ));
    }
    let notices = Vec::from_iter(incomplete(&searched));
    let body = [
        ("checked", checked.into()),
        ("searched", searched.into()),
        ("sites", found.into()),
    ];
    Ok(Report::new(
        Map::from_iter(body.map(|(name, value): (&str, Value)| (name.to_owned(), value))),
        notices,
    ))
}

fn entry(instance: &str, site: &Value) -> Value {
    let names: Vec<_> = site["server_names"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    let mut entry = json!({
        "instance_id": instance, "id": whole_number(&site["id"]).unwrap_or_default(),
        "name": site["comment"].as_str().unwrap_or_default(), "server_names": names, "problems": [],
    });
    let failing = site["health_state"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, upstream)| site::health(site, upstream) == "unhealthy");
    let errors: Vec<_> = failing
        .map(|(address, upstream)| json!({"upstream": address, "error": upstream["error"]}))
        .collect();
    if !errors.is_empty() {
        entry["upstream_errors"] = errors.into();
    }
    entry
}

fn own_problems(site: &Value, entry: &Value) -> Vec<&'static str> {
    let mode = whole_number(&site["mode"])
        .map(|code| codes::name(SITE_MODES, code))
        .unwrap_or_default();
    let tests = [
        ("observe", mode == "observe"),
        ("offline", mode == "offline"),
        ("disabled", site["is_enabled"] == false),
        ("protection_off", site::has_protection_off(site)),
        ("unhealthy", entry.get("upstream_errors").is_some()),
    ];
    tests
        .into_iter()
        .filter_map(|(problem, applies)| applies.then_some(problem))
        .collect()
}

/// None for a site that has no certificate.
fn expiry(site: &Value, certificates: &Certificates) -> Result<Option<i64>, Fault> {
    let Some(id) = whole_number(&site["cert_id"]).filter(|id| *id > 0) else {
        return Ok(None);
    };
    let end = certificates
        .get(&id)
        .and_then(|certificate| time::of_rfc3339(certificate["valid_before"].as_str()?));
    end.map(Some).ok_or_else(|| {
        format!("a site uses certificate {id}, for which the console lists no expiry").into()
    })
}
