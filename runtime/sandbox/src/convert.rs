//! Between the WIT's types and the gate's.
//!
//! The edge compiles this file too, over its own bindings, which have the same shape.

use std::{sync::Arc, time::Duration};

use sallyport_gate::{
    BodySchema, Cause, DryRun, Halt, Judgement, Level, Order, Payload, Report, Response, RowReport,
    Source, State, Step, Stop, Undoable,
};
use sallyport_policy::{Change, Method, Refusal, Request, Rule, Upload};

use crate::bindings::{http, log, types};

/// `upload` is the file that the call names.
pub fn step(request: http::Request, upload: Option<Arc<Upload>>) -> Step {
    let api = match request.service {
        types::Service::Core => "Core",
        types::Service::Appliance => "Appliance",
        types::Service::Notification => "Notification",
        types::Service::Safeline => "SafeLine",
    };
    let method = match request.method {
        types::Method::Get => Method::Get,
        types::Method::Post => Method::Post,
        types::Method::Put => Method::Put,
        types::Method::Patch => Method::Patch,
        types::Method::Delete => Method::Delete,
    };
    let file = upload.filter(|_| request.with_file);
    Step {
        delay: Duration::from_millis(request.delay_ms.into()),
        schema: request.schema.map(schema),
        ..Request {
            api: api.into(),
            method,
            path: request.path,
            query: request.query,
            body: request.body,
            file,
        }
        .into()
    }
}

pub fn order(plan: http::Plan, is_dry_run: bool, expect: Option<String>) -> Order {
    let what = match plan {
        http::Plan::Steps(steps) => Source::Steps(flattened(steps)),
        http::Plan::Undo(id) => Source::Undo(id),
        http::Plan::Resume(id) => Source::Resume(id),
    };
    Order {
        what,
        is_dry_run,
        expect,
    }
}

/// For the gate, each row is a step.
fn flattened(steps: Vec<http::Step>) -> Vec<Step> {
    let (mut rows, mut starts) = (Vec::new(), Vec::new());
    for (given, number) in steps.into_iter().zip(1..) {
        let shared = given.schema.map(schema);
        // The gate refuses a source that is no earlier row.
        let start = given
            .source
            .map(|source| starts.get(source as usize).copied().unwrap_or(rows.len()));
        starts.push(rows.len());
        rows.extend(
            given
                .requests
                .into_iter()
                .enumerate()
                .map(|(position, request)| Step {
                    number,
                    source: start.map(|start| start + position),
                    schema: shared.clone(),
                    ..step(request, None)
                }),
        );
    }
    rows
}

fn schema(schema: http::BodySchema) -> Arc<BodySchema> {
    Arc::new(BodySchema {
        writable: schema.writable,
        read_only: schema.read_only,
    })
}

pub fn level(level: log::Level) -> Level {
    match level {
        log::Level::Debug => Level::Debug,
        log::Level::Info => Level::Info,
        log::Level::Warn => Level::Warn,
        log::Level::Error => Level::Error,
    }
}

pub fn answer(answer: Result<Response, Stop>) -> Result<http::Response, http::Failure> {
    answer.map(response).map_err(failure)
}

pub fn report(report: Report) -> http::Report {
    let Report {
        digest,
        needs_confirmation,
        changes,
        rows,
        halt: stopped,
        resume,
    } = report;
    http::Report {
        digest,
        needs_confirmation,
        changes,
        rows: rows.into_iter().map(row).collect(),
        halt: stopped.map(halt),
        resume,
    }
}

pub fn undo(Undoable { id, limit }: Undoable) -> http::Undo {
    http::Undo { id, limit }
}

fn row(
    RowReport {
        step,
        name,
        state,
        id,
        note,
        lasting,
    }: RowReport,
) -> http::Row {
    let state = match state {
        State::NotTried => http::State::NotTried,
        State::AlreadyRight => http::State::AlreadyRight,
        State::Left => http::State::Left,
        State::Done => http::State::Done,
        State::Started => http::State::Started,
        State::Failed => http::State::Failed,
        State::Unknown => http::State::Unknown,
    };
    http::Row {
        step,
        name,
        state,
        id,
        note,
        lasting,
    }
}

fn halt(Halt { at, cause }: Halt) -> http::Halt {
    let cause = match cause {
        Cause::Stop(stop) => http::Cause::Failure(failure(stop)),
        Cause::Rejected(reply) => http::Cause::Rejected(response(*reply)),
        Cause::Reported(failures) => http::Cause::Reported(failures),
    };
    http::Halt {
        at: at.map(|(position, line)| (position as u32, line)),
        cause,
    }
}

/// For a request that arrives outside a tool call.
pub fn no_call() -> Refusal {
    Refusal::new(
        Rule::ToolScope,
        "no tool call is under way, or it names no such instance",
    )
}

pub fn rehearsal(dry_run: Result<DryRun, Stop>) -> Result<http::Rehearsal, http::Failure> {
    let DryRun {
        judgement,
        body,
        current,
        preview,
    } = dry_run.map_err(failure)?;
    let summary = preview.text();
    let items = preview.items.into_iter().map(|item| http::Item {
        id: item.id,
        name: item.name,
        changes: changes(item.changes),
    });
    Ok(http::Rehearsal {
        verdict: verdict(judgement),
        body: body.map(|body| body.to_string()),
        current: current.map(|entity| entity.to_string()),
        summary,
        items: items.collect(),
    })
}

pub fn verdict(judgement: Judgement) -> http::Verdict {
    match judgement {
        Judgement::Allowed => http::Verdict::Allowed,
        Judgement::NeedsConfirmation => http::Verdict::NeedsConfirmation,
        Judgement::Refused(refused) => http::Verdict::Refused(refusal(refused)),
    }
}

fn response(response: Response) -> http::Response {
    let body = match response.payload {
        Payload::Empty => http::Body::Empty,
        Payload::Json(json) => http::Body::Json(json),
        Payload::Text(text) => http::Body::Text(text),
        Payload::Withheld(what) => http::Body::Withheld(what),
        Payload::Unexpected(what) => http::Body::Unexpected(what),
        Payload::Secret(handle) => http::Body::Secret(handle),
        Payload::Link(url) => http::Body::Link(url),
    };
    let Response {
        status,
        masked,
        location,
        retry_after,
        date,
        ..
    } = response;
    http::Response {
        status,
        body,
        masked,
        location,
        retry_after,
        date,
        changes: response.changes.map(changes),
    }
}

fn changes(changes: Vec<Change>) -> Vec<http::Change> {
    let convert = |Change { field, old, new }| http::Change {
        field,
        old: old.to_string(),
        new: new.to_string(),
    };
    changes.into_iter().map(convert).collect()
}

fn failure(stop: Stop) -> http::Failure {
    match stop {
        Stop::Refused(refused) => http::Failure::Refused(refusal(refused)),
        Stop::SignedOut => http::Failure::SignedOut,
        Stop::Unavailable(why) => http::Failure::Unavailable(why),
        Stop::Unreadable(answer) => http::Failure::Unreadable(response(*answer)),
        Stop::OutcomeUnknown(why) => http::Failure::OutcomeUnknown(why),
    }
}

fn refusal(refusal: Refusal) -> http::Refusal {
    let rule = match refusal.rule {
        Rule::SecretRoute => http::Rule::SecretRoute,
        Rule::SecretProbe => http::Rule::SecretProbe,
        Rule::Erases => http::Rule::Erases,
        Rule::ReadOnlyProperty => http::Rule::ReadOnlyProperty,
        Rule::Limit => http::Rule::Limit,
        _ => http::Rule::Other,
    };
    http::Refusal {
        rule,
        text: refusal.to_string(),
        properties: refusal.properties,
    }
}
