//! What a client reads before its first call. Instances appear by name and id only.

use serde_json::{Map, Value, json};

use crate::{
    arguments,
    fields::{self, Field, Kind::Text, field},
    settings::{Instance, Settings},
    tools::{self, Tool},
};

const SOURCE: &[Field] = &[field("instance_id", Text), field("display_name", Text)];
const NOTICE: &[Field] = &[field("kind", Text), field("message", Text)];

pub fn describe(settings: &Settings) -> Value {
    let mappings = mappings(settings);
    let names: Vec<_> = tools::enabled(settings).map(|tool| tool.name).collect();
    let instructions = format!(
        "This server gives read-only access to SafeLine data. Every call to {} needs an instance_id.\n\
         Instance mappings:\n{mappings}\n\
         When the user gives a display name, pass exactly the instance_id listed for it. \
         Never guess an instance or use one in place of another; if it is unclear, ask.",
        names.join(", ")
    );
    let tools: Vec<_> = tools::enabled(settings)
        .map(|tool| entry(tool, &mappings))
        .collect();
    json!({"instructions": instructions, "tools": tools})
}

pub fn mappings(settings: &Settings) -> String {
    let line = |Instance { id, display_name }: &Instance| {
        format!(
            "- display_name {} -> instance_id {}",
            json!(display_name),
            json!(id)
        )
    };
    settings
        .instances
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

fn entry(tool: &Tool, mappings: &str) -> Value {
    let mut properties = Map::new();
    properties.insert("source".into(), fields::schema(SOURCE));
    if let Value::Object(own) = fields::schema(tool.result)["properties"].take() {
        properties.extend(own);
    }
    let required: Vec<_> = properties.keys().cloned().collect();
    properties.insert(
        "notices".into(),
        json!({"type": "array", "items": fields::schema(NOTICE)}),
    );
    json!({
        "name": tool.name,
        // Some clients drop the server's instructions, so each tool repeats the mappings.
        "description": format!("{} Never guess the instance:\n{mappings}", tool.description),
        "inputSchema": arguments::schema(tool.parameters),
        "outputSchema": {"type": "object", "properties": properties, "required": required, "additionalProperties": false},
        "annotations": {"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": true},
    })
}
