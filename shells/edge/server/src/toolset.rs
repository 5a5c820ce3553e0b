//! The product's tool component under the egress's policy.
//!
//! A token goes to the egress for the length of one call. The tool component is given neither it nor an address.

use sallyport_gate::{Content, Rendered, Written};
use sallyport_perimeter::authority;
use sallyport_product_safeline::named_instances;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;
use wasi::clocks::wall_clock;

use crate::{
    bindings::{
        baked_index, gate, indexer, safeline_tools,
        tools::{self, Block, Call, Outcome, SecretBlock},
    },
    settings::Product,
};

const SAFEGUARD_TIMEOUT_SECONDS: u32 = 60;
const PACK: &str = "An operator must run `sallyport edge pack` and deploy what it writes";

pub struct Toolset<'a> {
    product: &'a Product,
    /// For the tool component, as JSON.
    settings: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub instructions: String,
    pub tools: Vec<Value>,
    pub resources: Vec<Value>,
    pub prompts: Vec<Value>,
}

/// The appliance answered 401 to the caller's own bearer, before anything else was done.
pub struct TokenRejected;

impl<'a> Toolset<'a> {
    pub fn configure(product: &'a Product) -> Result<Self, String> {
        let choices = match product {
            Product::Safeguard { choices, .. } => gate::Product::Safeguard(choices.clone()),
            Product::SafeLine {
                instances, tools, ..
            } => gate::Product::Safeline(gate::Safeline {
                instances: instances
                    .iter()
                    .map(|instance| (instance.id.clone(), instance.display_name.clone()))
                    .collect(),
                tools: tools.clone(),
            }),
        };
        Ok(Self {
            product,
            settings: gate::configure(&choices)?,
        })
    }

    /// A tool that the policy hides still runs, so that the gate's refusal can name the rule.
    pub fn has(&self, tool: &str) -> bool {
        gate::offers(tool)
            || self
                .described()
                .is_some_and(|all| all.tools.iter().any(|known| known["name"] == tool))
    }

    pub fn listing(&self) -> Option<Listing> {
        let mut listing = self.described()?;
        listing
            .tools
            .retain(|tool| tool["name"].as_str().is_some_and(gate::offers));
        Some(listing)
    }

    fn described(&self) -> Option<Listing> {
        let json = match self.product {
            Product::Safeguard { .. } => tools::describe(&self.settings),
            Product::SafeLine { .. } => safeline_tools::describe(&self.settings),
        };
        serde_json::from_str(&json).ok()
    }

    pub fn document(&self, name: &str) -> Option<String> {
        match self.product {
            Product::Safeguard { .. } => tools::document(name),
            Product::SafeLine { .. } => safeline_tools::document(name),
        }
    }

    pub fn load_catalog(&self) -> Result<(), String> {
        let index = baked_index();
        if index.is_empty() {
            return Err(format!("this edge server has no API catalog. {PACK}"));
        }
        indexer::load(&index).map_err(|cause| format!("{cause}. {PACK}"))
    }

    /// Returns the MCP result.
    pub fn call(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        bearer: &str,
        client: Option<&gate::Client>,
    ) -> Result<Value, TokenRejected> {
        let now = wall_clock::now();
        let call = Call {
            tool: tool.into(),
            arguments: json!(arguments).to_string(),
            settings: self.settings.clone(),
            now_ms: now.seconds * 1000 + u64::from(now.nanoseconds / 1_000_000),
            files: tools::Files {
                rows: Vec::new(),
                upload: None,
                save_to: None,
            },
        };
        let outcome = match self.product {
            Product::Safeguard { address, .. } => {
                let catalog = self.load_catalog();
                gate::bind(
                    tool,
                    &[appliance(address, bearer, SAFEGUARD_TIMEOUT_SECONDS)],
                    client,
                );
                let mut outcome = tools::invoke(&call);
                if let (true, Err(cause)) = (outcome.is_error, catalog) {
                    outcome
                        .blocks
                        .push(Block::Text(format!("\nNote: {cause}.")));
                }
                outcome
            }
            Product::SafeLine { instances, .. } => {
                // With no such instance nothing is bound, and the tool says which ids exist.
                let named = named_instances(tool, arguments);
                let bound = instances
                    .iter()
                    .filter(|instance| named.contains(&instance.id))
                    .map(|instance| gate::Appliance {
                        instance: Some(instance.id.clone()),
                        ..appliance(&instance.address, &instance.token, instance.timeout_seconds)
                    });
                gate::bind(tool, &bound.collect::<Vec<_>>(), client);
                safeline_tools::invoke(&call)
            }
        };
        let result = render(outcome, gate::reveal);
        match gate::release() {
            gate::Ending::Complete => Ok(result),
            gate::Ending::TokenRejected => Err(TokenRejected),
            gate::Ending::Question((requests, state)) => Ok(json!({
                "resultType": "input_required",
                "inputRequests": serde_json::from_str::<Value>(&requests).unwrap_or_default(),
                "requestState": state,
            })),
        }
    }
}

fn appliance(address: &Url, token: &str, timeout_seconds: u32) -> gate::Appliance {
    gate::Appliance {
        instance: None,
        tls: address.scheme() == "https",
        authority: authority(address).into(),
        prefix: address.path().trim_end_matches('/').into(),
        token: token.into(),
        timeout_seconds,
    }
}

fn render(outcome: Outcome, reveal: impl Fn(u32, &str) -> Option<String>) -> Value {
    let blocks = outcome.blocks.into_iter().map(|block| match block {
        Block::Text(text) => Written::Text(text),
        Block::File(_) => Written::File,
        Block::ForAssistant(text) => Written::ForAssistant(text),
        Block::Secret(SecretBlock { handle, heading }) => Written::Secret { handle, heading },
    });
    let reveal = |handle: u32, heading: &str| serde_json::from_str(&reveal(handle, heading)?).ok();
    let Some(Rendered {
        content,
        structured,
    }) = sallyport_gate::render(blocks, outcome.structured, reveal)
    else {
        let text = "The tool's result was too large or not valid, so it was withheld. Ask for less. \
                    If the call was a write, read the object before you repeat it.";
        return json!({"content": [{"type": "text", "text": text}], "isError": true});
    };
    let content = content.into_iter().map(|content| match content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Block(block) => block,
    });
    let mut result = Value::from_iter([("content", content.collect::<Value>())]);
    if let Some(structured) = structured {
        result["structuredContent"] = structured;
    }
    if outcome.is_error {
        result["isError"] = true.into();
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_block_needs_a_real_handle_and_displaces_structured_content() {
        let secret = |handle| {
            Block::Secret(SecretBlock {
                handle,
                heading: "Password".into(),
            })
        };
        for (block, shows_secret, structured, is_error) in [
            (Block::Text("rows".into()), false, true, false),
            (secret(0), true, false, false),
            (secret(1), false, false, true),
        ] {
            let outcome = Outcome {
                blocks: vec![block],
                structured: Some("{}".into()),
                is_error: false,
            };
            let result = render(outcome, |handle, _| {
                (handle == 0).then(|| r#"{"text":"hunter2"}"#.into())
            });
            let has = |key: &str| result.get(key).is_some();
            let got = (
                result["content"][0]["text"] == "hunter2",
                has("structuredContent"),
                has("isError"),
            );
            assert_eq!(got, (shows_secret, structured, is_error), "{result}");
        }
    }
}
