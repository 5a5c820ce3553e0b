//! The MCP methods, answered from what the tool component lists.

use serde_json::{Map, Value, json};

use crate::{
    admission,
    bindings::gate::Client,
    message::Response,
    protocol::{
        self, Era, Error, INTERNAL_ERROR, INVALID_PARAMS, LEGACY_RESOURCE_NOT_FOUND,
        METHOD_NOT_FOUND, Request, VERSIONS,
    },
    toolset::{TokenRejected, Toolset},
};

pub fn answer(request: &Request, toolset: &Toolset, bearer: &str) -> Response {
    if request.method != "tools/call" {
        return request.respond(look_up(request, toolset));
    }
    let refuse = |advice| request.respond(Err(Error::new(INVALID_PARAMS, advice)));
    let Some(tool) = request.params["name"]
        .as_str()
        .filter(|tool| toolset.has(tool))
    else {
        return refuse("Unknown tool. tools/list has those that this server offers.");
    };
    let arguments = match &request.params["arguments"] {
        Value::Null => &Map::new(),
        Value::Object(arguments) => arguments,
        _ => return refuse("arguments must be an object."),
    };
    let params = &request.params;
    let client = (request.era == Era::Modern).then(|| Client {
        elicitation: params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"]
            .to_string(),
        request_state: params["requestState"].as_str().map(str::to_owned),
        input_responses: params["inputResponses"].to_string(),
    });
    match toolset.call(tool, arguments, bearer, client.as_ref()) {
        Ok(result) => request.respond(Ok(result)),
        Err(TokenRejected) => admission::token_rejected(),
    }
}

fn look_up(request: &Request, toolset: &Toolset) -> Result<Value, Error> {
    let listing = toolset.listing().ok_or_else(|| {
        Error::new(
            INTERNAL_ERROR,
            "The tool component's listing is unreadable.",
        )
    })?;
    let params = &request.params;
    Ok(match (request.method.as_str(), request.era) {
        ("initialize", Era::Legacy) => json!({
            "protocolVersion": protocol::negotiate(&params["protocolVersion"]),
            "capabilities": capabilities(),
            "serverInfo": protocol::identity(),
            "instructions": listing.instructions,
        }),
        ("server/discover", Era::Modern) => json!({
            "supportedVersions": VERSIONS,
            "capabilities": capabilities(),
            "instructions": listing.instructions,
        }),
        ("ping", Era::Legacy) => json!({}),
        ("tools/list", _) => json!({"tools": listing.tools}),
        ("resources/list", _) => json!({"resources": listing.resources}),
        ("resources/templates/list", _) => json!({"resourceTemplates": []}),
        ("resources/read", era) => {
            let uri = &params["uri"];
            let (_, text) = document(toolset, &listing.resources, "uri", uri).ok_or_else(|| {
                let code = if era == Era::Modern {
                    INVALID_PARAMS
                } else {
                    LEGACY_RESOURCE_NOT_FOUND
                };
                Error::new(code, "Unknown resource. resources/list has them all.")
                    .with_data(json!({"uri": uri}))
            })?;
            json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]})
        }
        ("prompts/list", _) => json!({"prompts": listing.prompts}),
        ("prompts/get", _) => {
            let (prompt, text) = document(toolset, &listing.prompts, "name", &params["name"])
                .ok_or_else(|| {
                    Error::new(INVALID_PARAMS, "Unknown prompt. prompts/list has them all.")
                })?;
            json!({
                "description": prompt["description"].as_str().unwrap_or_default(),
                "messages": [{"role": "user", "content": {"type": "text", "text": text}}],
            })
        }
        _ => return Err(Error::new(METHOD_NOT_FOUND, "Method not found.")),
    })
}

fn capabilities() -> Value {
    json!({"prompts": {}, "resources": {}, "tools": {}})
}

/// The listed entry whose `key` is `wanted`, with its Markdown.
fn document<'a>(
    toolset: &Toolset,
    entries: &'a [Value],
    key: &str,
    wanted: &Value,
) -> Option<(&'a Value, String)> {
    let entry = entries.iter().find(|entry| entry[key] == *wanted)?;
    Some((entry, toolset.document(wanted.as_str()?)?))
}
