//! What a client reads before its first call. Instances appear by name and id only.

use serde_json::{Map, Value, json};

use crate::{
    arguments,
    fields::{self, Field, Kind::Text, field},
    prompts,
    settings::{Instance, Settings},
    tools::{self, Tool},
};

const SOURCE: &[Field] = &[field("instance_id", Text), field("display_name", Text)];
const NOTICE: &[Field] = &[field("kind", Text), field("message", Text)];

pub fn describe(settings: &Settings) -> Value {
    let mappings = mappings(settings);
    let names: Vec<_> = tools::enabled(settings)
        .filter(|tool| !tool.spans_instances())
        .map(|tool| tool.name)
        .collect();
    let needs = if names.is_empty() {
        "needs instance_ids".to_owned()
    } else {
        format!("to {} needs an instance_id", names.join(", "))
    };
    let instructions = format!(
        "This server gives read-only access to SafeLine data. Every call {needs}.\n\
         Instance mappings:\n{mappings}\n\
         When the user gives a display name, pass exactly the instance_id listed for it. \
         Never guess an instance or use one in place of another; if it is unclear, ask."
    );
    let tools: Vec<_> = tools::enabled(settings)
        .map(|tool| entry(tool, &mappings))
        .collect();
    json!({"instructions": instructions, "tools": tools, "prompts": prompts::listed(settings)})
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
    let (mut properties, mut required) = (Map::new(), Vec::new());
    if !tool.spans_instances() {
        properties.insert("source".into(), fields::schema(SOURCE));
        required.push(json!("source"));
    }
    let own = fields::schema(tool.result);
    properties.extend(own["properties"].as_object().cloned().unwrap_or_default());
    required.extend(own["required"].as_array().cloned().unwrap_or_default());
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
