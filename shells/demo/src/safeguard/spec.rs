//! The three OpenAPI files: served as they are, and read for routes and schemas.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Context;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzEncoder;
use serde_json::{Map, Value};

use crate::wire::Reply;

static BUILT_IN: [(&str, &[u8]); 3] = [
    ("Core", include_bytes!("../../data/Core.json")),
    ("Appliance", include_bytes!("../../data/Appliance.json")),
    (
        "Notification",
        include_bytes!("../../data/Notification.json"),
    ),
];

pub struct Specs(Vec<Service>);

impl Specs {
    pub fn load(folder: Option<&Path>) -> anyhow::Result<Self> {
        let mut services = Vec::new();
        for (name, built_in) in BUILT_IN {
            let file = match folder.map(|folder| folder.join(format!("{name}.json"))) {
                Some(path) => Bytes::from(std::fs::read(&path).with_context(|| {
                    format!(
                        "cannot read {}; the folder needs the OpenAPI file of each service",
                        path.display()
                    )
                })?),
                None => Bytes::from_static(built_in),
            };
            services.push(
                Service::parse(name, file)
                    .with_context(|| format!("{name}.json is no OpenAPI file"))?,
            );
        }
        Ok(Self(services))
    }

    pub fn service(&self, name: &str) -> Option<&Service> {
        self.0
            .iter()
            .find(|service| service.name.eq_ignore_ascii_case(name))
    }
}

pub struct Service {
    pub name: &'static str,
    file: Bytes,
    gzipped: OnceLock<Option<Bytes>>,
    document: Value,
    /// Each path and its segments. Literal segments sort before placeholders, so the first match is the best.
    templates: Vec<(String, Vec<String>)>,
}

impl Service {
    fn parse(name: &'static str, file: Bytes) -> anyhow::Result<Self> {
        let document: Value =
            serde_json::from_slice(file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&file[..]))?;
        let paths = document["paths"].as_object().context("it has no `paths`")?;
        let mut templates: Vec<(String, Vec<String>)> = paths
            .keys()
            .map(|path| {
                (
                    path.clone(),
                    path.split('/').skip(1).map(str::to_owned).collect(),
                )
            })
            .collect();
        templates.sort_by_cached_key(|(_, parts)| {
            parts
                .iter()
                .map(|part| is_placeholder(part))
                .collect::<Vec<_>>()
        });
        Ok(Self {
            name,
            file,
            gzipped: OnceLock::new(),
            document,
            templates,
        })
    }

    pub fn download(&self, gzip: bool) -> Reply {
        let compress = || {
            let mut packed = Vec::new();
            GzEncoder::new(&self.file[..], Compression::default())
                .read_to_end(&mut packed)
                .ok()?;
            Some(Bytes::from(packed))
        };
        match gzip
            .then(|| self.gzipped.get_or_init(compress).clone())
            .flatten()
        {
            Some(packed) => {
                Reply::bytes(200, "application/json", packed).header("content-encoding", "gzip")
            }
            None => Reply::bytes(200, "application/json", self.file.clone()),
        }
    }

    /// The operation and its path below the version, or else the status 404 or 405.
    pub fn route<'a>(
        &'a self,
        method: &str,
        segments: &[&'a str],
    ) -> Result<(Operation<'a>, Vec<&'a str>), u16> {
        let method = method.to_lowercase();
        let mut status = 404;
        for (path, parts) in &self.templates {
            let pairs = || {
                parts
                    .iter()
                    .map(String::as_str)
                    .zip(segments.iter().copied())
            };
            if parts.len() != segments.len()
                || !pairs().all(|(part, segment)| {
                    is_placeholder(part) || part.eq_ignore_ascii_case(segment)
                })
            {
                continue;
            }
            status = 405;
            if let Some(node) = self.document["paths"][path].get(&method) {
                let spelt = pairs()
                    .skip(1)
                    .map(|(part, segment)| if is_placeholder(part) { segment } else { part });
                return Ok((
                    Operation {
                        service: self,
                        template: path,
                        node,
                    },
                    spelt.collect(),
                ));
            }
        }
        Err(status)
    }
}

fn is_placeholder(part: &str) -> bool {
    part.starts_with('{')
}

pub struct Operation<'a> {
    pub service: &'a Service,
    pub template: &'a str,
    node: &'a Value,
}

impl<'a> Operation<'a> {
    /// The first 2xx status that has a body, else the first of all; and that body's schema.
    pub fn success(&self) -> (u16, Shape<'a>) {
        let node: &'a Value = self.node;
        let responses = node["responses"].as_object().into_iter().flatten();
        let best = responses
            .filter_map(|(status, response)| Some((status.parse::<u16>().ok()?, response)))
            .filter(|(status, _)| (200..300).contains(status))
            .min_by_key(|(_, response)| response["content"].is_null());
        let (status, response) = best.unwrap_or((204, &NULL));
        (status, self.body_of(response))
    }

    pub fn request_body(&self) -> Shape<'a> {
        self.body_of(&self.node["requestBody"])
    }

    /// The text of the 403 response, which names the roles needed.
    pub fn refusal(&self) -> &str {
        self.node["responses"]["403"]["description"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn takes(&self, parameter: &str) -> bool {
        crate::store::items(&self.node["parameters"])
            .iter()
            .any(|declared| declared["name"] == parameter)
    }

    pub fn starts_task(&self) -> bool {
        self.node["responses"].get("202").is_some()
            && self.success().1.property("RequestStatus").is_some()
    }

    pub fn ends_with_id(&self) -> bool {
        self.template.ends_with('}')
    }

    fn body_of(&self, message: &'a Value) -> Shape<'a> {
        let content = &message["content"];
        let media = content
            .get("application/json")
            .or_else(|| content.as_object()?.values().next());
        Shape::new(
            &self.service.document["components"]["schemas"],
            &media.unwrap_or(&NULL)["schema"],
        )
    }
}

static NULL: Value = Value::Null;

/// A schema, with its `$ref` followed.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    schemas: &'a Value,
    pub node: &'a Value,
    /// Empty for an inline schema.
    pub name: &'a str,
}

impl<'a> Shape<'a> {
    pub fn new(schemas: &'a Value, node: &'a Value) -> Self {
        match node["$ref"]
            .as_str()
            .and_then(|reference| reference.rsplit('/').next())
        {
            Some(name) => Self {
                schemas,
                node: &schemas[name],
                name,
            },
            None => Self {
                schemas,
                node,
                name: "",
            },
        }
    }

    pub fn kind(self) -> &'a str {
        self.node["type"].as_str().unwrap_or_default()
    }

    /// The schema of an array's items; anything else is its own row.
    pub fn row(self) -> Self {
        self.node
            .get("items")
            .map_or(self, |items| Self::new(self.schemas, items))
    }

    pub fn properties(self) -> impl Iterator<Item = (&'a str, Shape<'a>)> {
        let properties: Option<&'a Map<String, Value>> = self.node["properties"].as_object();
        properties
            .into_iter()
            .flatten()
            .map(move |(name, node)| (name.as_str(), Shape::new(self.schemas, node)))
    }

    /// Ignores case, and returns the name as the schema spells it.
    pub fn property(self, wanted: &str) -> Option<(&'a str, Shape<'a>)> {
        self.properties()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
    }

    /// The vendor marks most of these only in prose.
    pub fn is_read_only(self) -> bool {
        self.node["readOnly"] == true
            || self.node["description"]
                .as_str()
                .is_some_and(|text| text.contains("ead-only"))
    }
}
