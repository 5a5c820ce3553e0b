//! What the gate must know of a SafeLine firewall. Its token is an administrator's, so each tool
//! gets exact GET routes and nothing else. No I/O.

mod mask;

use std::collections::BTreeSet;

use sallyport_policy::{
    Actor, Body, Effects, Entities, Guards, Method, Product, Refusal, Reply, Route, Rule, Screened,
    Target, Wire, describe_body, is_too_dense,
};
use serde_json::{Map, Value, json};

const API: &str = "SafeLine";
const MAX_ID_BYTES: usize = 128;

/// Each tool with its routes below `/api`. A final `/*` stands for one record id.
pub const TOOLS: [(&str, &[&str]); 7] = [
    ("get_attack_events", &["/open/events"]),
    ("get_attack_records", &["/open/records"]),
    (
        "get_attack_record",
        &["/open/record/*", "/open/record/rule/*"],
    ),
    ("get_sites", &["/open/site"]),
    (
        "get_statistics",
        &[
            "/stat/advance/access",
            "/stat/advance/attack",
            "/stat/advance/trend/access",
            "/stat/advance/trend/intercept",
        ],
    ),
    (
        "search_logs",
        &[
            "/open/records",
            "/open/records/rule",
            "/open/records/acl",
            "/open/records/challenge",
        ],
    ),
    // Never `/open/cert/{id}`, which holds the private key.
    ("check_sites", &["/open/site", "/open/cert"]),
];

/// The one tool of MCP Server v2, and the only one that is on by default.
pub const DEFAULT_TOOL: &str = TOOLS[0].0;

pub const WIRE: Wire = Wire {
    token_header: "x-slce-api-token",
    token_prefix: "",
    max_reply_bytes: 4 << 20,
    max_message_bytes: 1 << 20,
};

pub struct SafeLine {
    /// The names of the tools that the operator turned on.
    pub tools: Vec<String>,
}

/// The instances that a call may reach. They are bound before the tool component starts.
pub fn named_instances(tool: &str, arguments: &Map<String, Value>) -> Vec<String> {
    let id = |value: &Value| Some(value.as_str()?.trim().to_owned());
    if !matches!(tool, "search_logs" | "check_sites") {
        return Vec::from_iter(arguments.get("instance_id").and_then(id));
    }
    let list = match arguments.get("instance_ids") {
        // Some clients send a list as JSON text, or its one item alone.
        Some(Value::String(text)) => {
            serde_json::from_str(text).unwrap_or_else(|_| vec![text.as_str().into()])
        }
        Some(Value::Array(items)) => items.clone(),
        _ => Vec::new(),
    };
    list.iter().filter_map(id).collect()
}

/// What the tool component is told: each instance's id and display name, and the tools to list.
pub fn tool_settings<'a>(
    instances: impl Iterator<Item = (&'a str, &'a str)>,
    tools: &[String],
) -> Value {
    let names: Vec<_> = instances
        .map(|(id, display_name)| json!({"id": id, "display_name": display_name}))
        .collect();
    json!({"instances": names, "tools": tools})
}

impl SafeLine {
    fn routes_of(&self, tool: &str) -> &'static [&'static str] {
        let is_enabled = self.tools.iter().any(|enabled| enabled == tool);
        let entry = TOOLS.iter().find(|(name, _)| is_enabled && *name == tool);
        entry.map_or(&[], |(_, routes)| routes)
    }
}

impl Product for SafeLine {
    fn wire(&self) -> Wire {
        WIRE
    }

    fn roots(&self) -> &'static [(&'static str, &'static str)] {
        &[(API, "/api")]
    }

    fn classify(&self, actor: Actor<'_>, target: &Target) -> Result<Route, Refusal> {
        let routes = match actor {
            Actor::Tool(tool) if target.api == API && target.method == Method::Get => {
                self.routes_of(tool)
            }
            _ => &[],
        };
        let path = target.path.to_string();
        let template = routes
            .iter()
            .copied()
            .find(|route| match route.strip_suffix('*') {
                Some(prefix) => path.strip_prefix(prefix).is_some_and(is_record_id),
                None => path == *route,
            });
        let template = Some(template.ok_or_else(out_of_scope)?);
        Ok(Route {
            template,
            effects: Effects::READ,
            cautions: Vec::new(),
        })
    }

    fn check(
        &self,
        _: Actor<'_>,
        _: &Route,
        _: &Target,
        body: Option<&Value>,
    ) -> Result<(), Refusal> {
        if body.is_some() {
            Err(out_of_scope())
        } else {
            Ok(())
        }
    }

    fn offers(&self, tool: &str, _: &Guards) -> bool {
        !self.routes_of(tool).is_empty()
    }

    fn screen(&self, _: &Route, reply: Reply<'_>) -> Screened {
        let mut masked = BTreeSet::new();
        if is_too_dense(&reply.bytes) {
            let what = format!("{} bytes of too many small values", reply.bytes.len());
            return Screened {
                body: Body::Unexpected(what),
                masked: Vec::new(),
            };
        }
        let body = match serde_json::from_slice(&reply.bytes) {
            Ok(mut value) => {
                mask::mask(&mut value, reply.token, &mut masked);
                Body::Json(value.to_string())
            }
            Err(_) if reply.bytes.trim_ascii().is_empty() => Body::Empty,
            Err(_) => describe_body(reply.content_type, &reply.bytes),
        };
        Screened {
            body,
            masked: masked.into_iter().collect(),
        }
    }

    fn rejects_token(&self, body: &[u8]) -> bool {
        const MAX_ERROR_BYTES: usize = 512;
        body.len() <= MAX_ERROR_BYTES
            && serde_json::from_slice::<Value>(body)
                .is_ok_and(|reply| reply["err"] == "login-required")
    }

    fn records_refused_calls(&self) -> bool {
        true
    }

    fn entities(&self) -> Option<&dyn Entities> {
        None
    }
}

fn is_record_id(id: &str) -> bool {
    id.len() <= MAX_ID_BYTES
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn out_of_scope() -> Refusal {
    Refusal::new(
        Rule::ToolScope,
        "this route is not among those that this tool may call",
    )
}
