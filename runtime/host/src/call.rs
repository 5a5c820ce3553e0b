//! One tool call, from the client's request to its result: bind, run in the sandbox, render.

use std::{sync::Arc, time::Instant};

use rmcp::{
    RoleServer,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock},
    service::RequestContext,
};
use sallyport_gate::{Call, Content, Event, Gate, Platform, Written};
use sallyport_observe::metrics;
use sallyport_sandbox::{
    Stopped,
    tools::{self, Block, Outcome},
};

use crate::{
    appliances::CallState, asker::Asker, context::CallContext, files::CallFiles,
    imports::CallImports, platform::Native, progress::Progress, server::Server,
};

const MAX_TRACE_STATE_BYTES: usize = 512;
/// More is worked on only for a bearer that the appliance has accepted.
const MAX_UNVERIFIED_ARGUMENT_BYTES: usize = 256 << 10;

pub(crate) async fn run(
    server: &Arc<Server>,
    mut request: CallToolRequestParams,
    mcp: &RequestContext<RoleServer>,
) -> CallToolResponse {
    let _running = server.calls.token();
    let started = Instant::now();
    let http_parts = mcp.extensions.get::<http::request::Parts>();
    let context = http_parts
        .and_then(|parts| parts.extensions.get::<Arc<CallContext>>())
        .unwrap_or(&server.local);
    let trace = trace(mcp, context);
    let trace_id = trace
        .first()
        .and_then(|(_, parent)| parent.split('-').nth(1))
        .map(str::to_owned);

    let arguments = request.arguments.take().unwrap_or_default();
    let mut files = match CallFiles::open(server, &request.name, &arguments).await {
        Ok(files) => files,
        Err(error) => return failed(format!("Nothing was sent. {error:#}.")),
    };
    let mut instances = server
        .appliances
        .instances(&request.name, &arguments)
        .into_iter();
    let progress = mcp.meta.get_progress_token();
    let state = CallState {
        progress: progress.map(|token| Progress::new(mcp.peer.clone(), token)),
        context: context.clone(),
        tool: request.name.to_string(),
        instance: instances.next(),
        asker: Asker::new(&server.answers, &context.caller, &request, mcp),
        ..CallState::default()
    };
    let command = server.appliances.command(&state.tool, &arguments);
    let call = tools::Call {
        tool: state.tool.clone(),
        arguments: serde_json::Value::Object(arguments).to_string(),
        settings: server.tool_settings.clone(),
        now_ms: chrono::Utc::now().timestamp_millis().unsigned_abs(),
        files: files.for_tool(),
    };
    let other_gate = |instance| {
        let state = CallState {
            context: context.clone(),
            tool: call.tool.clone(),
            instance: Some(instance),
            ..CallState::default()
        };
        let (platform, bound) = Native::new(server, state, trace.clone());
        Gate::new(platform, bound)
    };
    let others = instances.map(other_gate).collect();
    let (platform, bound) = Native::new(server, state, trace);
    let bound = Call {
        upload: files.upload.clone(),
        command,
        ..bound
    };
    let mut gate = Gate::new(platform, bound);
    if call.arguments.len() > MAX_UNVERIFIED_ARGUMENT_BYTES && gate.verify_caller().await.is_err() {
        return failed(
            "Nothing was sent: the appliance did not say who is signed in. Try again.".into(),
        );
    }
    let imports = CallImports { gate, others };
    let cancelled = || async {
        tokio::select! {
            () = mcp.ct.cancelled() => {}
            () = server.stop.cancelled() => {}
        }
    };
    let (ended, imports) = tokio::select! {
        biased;
        _slot = server.slots.acquire() => server.toolset.invoke(&call, imports, cancelled()).await,
        () = cancelled() => (Err(Stopped::Cancelled), imports),
    };
    let ended = match ended {
        Ok(outcome) => Ok(files.save(outcome).await),
        stopped => stopped,
    };
    let CallImports { mut gate, others } = imports;
    let is_used = gate.is_used() || others.into_iter().any(|other| other.is_used());
    if !is_used && server.policy.product.records_refused_calls() {
        let event = Event::refused_call(
            context.caller.label(),
            call.tool.clone(),
            gate.instance().map(str::to_owned),
        );
        gate.platform().record(event);
    }
    let (outcome, response) = respond(ended, gate);

    server.audit.flush().await;
    metrics::call(&call.tool, outcome, started.elapsed());
    let request_id = Some(context.request_id.as_str()).filter(|id| !id.is_empty());
    let ms = started.elapsed().as_millis() as u64;
    tracing::info!(
        tool = call.tool,
        outcome,
        ms,
        caller = context.caller.label(),
        request_id,
        trace_id,
        "call"
    );
    response
}

/// With the outcome's word for logs and metrics. Dropping the gate records a request still in flight.
fn respond(
    ended: Result<Outcome, Stopped>,
    mut gate: Gate<Native>,
) -> (&'static str, CallToolResponse) {
    if let Some(question) = gate.platform().call.asker.deferred.take() {
        return ("asked", CallToolResponse::InputRequired(question));
    }
    let (outcome, cause) = match ended.map(|outcome| render(outcome, &gate)) {
        Ok(Some(result)) => {
            let outcome = if result.is_error == Some(true) {
                "error"
            } else {
                "ok"
            };
            return (outcome, CallToolResponse::Complete(result));
        }
        Ok(None) => (
            "trap",
            "The sandbox stopped this call: its result was not valid.".to_owned(),
        ),
        Err(Stopped::Cancelled) => ("cancelled", "The call was cancelled.".to_owned()),
        Err(why) => ("trap", format!("The sandbox stopped this call: {why}.")),
    };
    if outcome == "trap" {
        metrics::trap();
    }
    let effect = match gate.has_written() {
        true => {
            "Outcome unknown: a write had already been sent. Read the object before you repeat it."
        }
        false => "Nothing was changed. Ask for less, or try again.",
    };
    let undo = gate
        .undoable()
        .id
        .map(|id| format!(" The id that undoes it is {id}."));
    (
        outcome,
        failed(format!("{cause} {effect}{}", undo.unwrap_or_default())),
    )
}

fn failed(text: String) -> CallToolResponse {
    CallToolResponse::Complete(CallToolResult::error(vec![ContentBlock::text(text)]))
}

/// None if the gate finds the result not valid.
fn render(outcome: Outcome, gate: &Gate<Native>) -> Option<CallToolResult> {
    let blocks = outcome.blocks.into_iter().map(|block| match block {
        Block::Text(text) => Written::Text(text),
        Block::File(_) => Written::File,
        Block::ForAssistant(text) => Written::ForAssistant(text),
        Block::Secret(tools::SecretBlock { handle, heading }) => {
            Written::Secret { handle, heading }
        }
    });
    let reveal = |handle: u32, heading: &str| Some(gate.secret(handle)?.block(heading));
    let rendered = sallyport_gate::render(blocks, outcome.structured, reveal)?;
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
fn trace(mcp: &RequestContext<RoleServer>, context: &CallContext) -> Vec<(&'static str, String)> {
    let header = |name| {
        context
            .trace
            .iter()
            .find(|(have, _)| *have == name)
            .map(|(_, value)| value.as_str())
    };
    let (parent, state) = match mcp.meta.get_traceparent() {
        Some(parent) => (Some(parent), mcp.meta.get_tracestate()),
        None => (header("traceparent"), header("tracestate")),
    };
    let is_hex = |part: &str| {
        part.bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let Some(parent) = parent.filter(|parent| {
        parent.split('-').map(str::len).eq([2, 32, 16, 2]) && parent.split('-').all(is_hex)
    }) else {
        return Vec::new();
    };
    let state = state.filter(|state| {
        state.len() <= MAX_TRACE_STATE_BYTES
            && state.bytes().all(|byte| matches!(byte, b' '..=b'~'))
    });
    [("traceparent", Some(parent)), ("tracestate", state)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?.to_owned())))
        .collect()
}
