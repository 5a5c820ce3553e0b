//! One tool call, from the client's request to its result: bind, run in the sandbox, render.

use std::{sync::Arc, time::Instant};

use rmcp::{
    RoleServer,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock},
    service::RequestContext,
};
use sallyport_policy::{Content, Secret, Written};

use crate::{
    Caller, Server,
    ask::Asker,
    gate::{Envelope, Gate},
    observe::metrics,
    sandbox::tools::{self, Block, Outcome},
};

const MAX_TRACE_STATE_BYTES: usize = 512;

pub(crate) async fn run(
    server: &Arc<Server>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> CallToolResponse {
    let started = Instant::now();
    let over_http =
        context.extensions.get::<http::request::Parts>().and_then(|parts| parts.extensions.get::<Arc<Caller>>());
    let caller = over_http.unwrap_or(&server.local).clone();
    let trace = trace(context, &caller);
    let trace_id = trace.first().and_then(|(_, parent)| parent.split('-').nth(1)).map(str::to_owned);
    let call = tools::Call {
        tool: request.name.to_string(),
        arguments: request
            .arguments
            .as_ref()
            .and_then(|arguments| serde_json::to_string(arguments).ok())
            .unwrap_or("{}".into()),
        settings: server.tool_settings.clone(),
        now_ms: chrono::Utc::now().timestamp_millis().unsigned_abs(),
    };
    let named = request.arguments.as_ref().and_then(|arguments| arguments.get("instance_id")?.as_str());
    let instance = named.and_then(|id| server.instances().iter().position(|instance| instance.id == id.trim()));
    let envelope = Envelope {
        asker: Asker::new(server.clone(), caller.clone(), Arc::new(request), context),
        progress: context.meta.get_progress_token().map(|token| (context.peer.clone(), token)),
        trace,
    };
    let gate = Gate::new(server.clone(), caller.clone(), call.tool.clone(), instance, envelope);
    let running = async {
        let _slot = server.slots.acquire().await;
        server.toolset.invoke(&call, gate).await
    };
    // Dropping the future drops the instance and any upstream request with it.
    let (outcome, response) = match context.ct.run_until_cancelled(running).await {
        None => ("cancelled", failure("The call was cancelled.".into())),
        Some((_, Gate { asker: Asker { deferred: Some(question), .. }, .. })) => {
            ("asked", CallToolResponse::InputRequired(question))
        }
        Some((Ok(outcome), gate)) => match render(outcome, &gate.secrets) {
            Some(result) => {
                (if result.is_error == Some(true) { "error" } else { "ok" }, CallToolResponse::Complete(result))
            }
            None => ("trap", stopped("its result was not valid", gate.wrote)),
        },
        Some((Err(why), gate)) => ("trap", stopped(&why.to_string(), gate.wrote)),
    };
    server.audit.flush().await;
    metrics::call(&call.tool, outcome, started.elapsed());
    let request_id = Some(caller.request_id.as_str()).filter(|id| !id.is_empty());
    let ms = started.elapsed().as_millis() as u64;
    tracing::info!(tool = call.tool, outcome, ms, caller = caller.label(), request_id, trace_id, "call");
    response
}

fn failure(text: String) -> CallToolResponse {
    CallToolResponse::Complete(CallToolResult::error(vec![ContentBlock::text(text)]))
}

fn stopped(why: &str, wrote: bool) -> CallToolResponse {
    metrics::trap();
    let effect = match wrote {
        true => "A write had already been sent, so its outcome is unknown: read the object before you repeat it.",
        false => "Nothing was changed. Ask for less, or try again.",
    };
    failure(format!("The sandbox stopped this call: {why}. {effect}"))
}

/// None if the policy finds the result not valid.
fn render(outcome: Outcome, secrets: &[Secret]) -> Option<CallToolResult> {
    let blocks = outcome.blocks.into_iter().map(|block| match block {
        Block::Text(text) => Written::Text(text),
        Block::ForAssistant(text) => Written::ForAssistant(text),
        Block::Secret(tools::SecretBlock { handle, heading }) => Written::Secret { handle, heading },
    });
    let reveal = |handle: u32, heading: &str| Some(secrets.get(handle as usize)?.block(heading));
    let rendered = sallyport_policy::render(blocks, outcome.structured, reveal)?;
    let content = rendered.content.into_iter().map(|content| match content {
        Content::Text(text) => Some(ContentBlock::text(text)),
        Content::Block(block) => serde_json::from_value(block).ok(),
    });
    let mut result = CallToolResult::success(content.collect::<Option<Vec<_>>>()?);
    result.is_error = outcome.is_error.then_some(true);
    result.structured_content = rendered.structured;
    Some(result)
}

/// The W3C trace context to pass upstream: from `_meta`, or else from the HTTP headers.
fn trace(context: &RequestContext<RoleServer>, caller: &Caller) -> Vec<(&'static str, String)> {
    let header = |name| caller.trace.iter().find(|(have, _)| *have == name).map(|(_, value)| value.as_str());
    let (parent, state) = match context.meta.get_traceparent() {
        Some(parent) => (Some(parent), context.meta.get_tracestate()),
        None => (header("traceparent"), header("tracestate")),
    };
    let is_hex = |part: &str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let Some(parent) =
        parent.filter(|parent| parent.split('-').map(str::len).eq([2, 32, 16, 2]) && parent.split('-').all(is_hex))
    else {
        return Vec::new();
    };
    let state = state
        .filter(|state| state.len() <= MAX_TRACE_STATE_BYTES && state.bytes().all(|byte| matches!(byte, b' '..=b'~')));
    [("traceparent", Some(parent)), ("tracestate", state)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?.to_owned())))
        .collect()
}
