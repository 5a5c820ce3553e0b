//! `Safeguard_Execute`: any operation of the API, answered as `{data, meta}` within the size cap.
//!
//! The steps are check, fetch, `jq`, fit. An ordinary call sends one request; only reading every page and
//! following a task send more. The catalog improves each step, and none depends on it.

mod advice;
mod array;
mod batch;
pub mod body;
pub mod body_check;
pub mod body_type;
mod brief;
pub mod call;
mod cells;
mod defaults;
mod dry_run;
mod envelope;
pub mod exchange;
mod join;
mod key_paging;
pub mod list;
pub mod options;
mod pages;
mod paging;
mod patch;
pub mod query;
pub mod read_only;
pub mod route;
mod save;
mod shrink;
mod table;
mod task;
mod walk;

use sallyport_guest::{Arguments, Method, Notice, Outcome, http, query as jq};
use serde::de::IgnoredAny;

use self::{
    batch::Batch,
    body::Checked,
    body_check::Problem,
    call::Call,
    envelope::{Meta, Reply},
    exchange::{Exchange, Stop},
    paging::Page,
    route::Route,
};
use crate::{
    context::{Answer, Context, no_folder},
    undo,
};

/// A summary in `meta` may take one part in this many of the size cap.
const SUMMARY_SHARE: usize = 4;

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    let mut call = Call::read(arguments)?;
    let ages = defaults::resolve_dates(context.now_ms, &mut call.query);
    let route = Route::of(&call)?;
    let destination = save::destination(&mut call, arguments, context)?;
    name_the_upload(&mut call, &route, context)?;
    let wanted = brief::wanted(&mut call, &route);
    let mut warnings = options::check(&call, &route, arguments, || route.properties())?;
    warnings.extend(route.ambiguity());
    warnings.extend(ages);
    let joins = join::parse(arguments, &call)?;
    if let Some(program) = &call.jq {
        jq::check(program, &join::names(&joins))
            .map_err(|error| format!("`jq` is not a valid program: {error}. Nothing was sent."))?;
    }
    defaults::window_from_filter(&mut call, &route);
    let checked = body::check(&mut call, &route)?;

    let mut exchange = Exchange::default();
    let variables = join::read(joins, context, &mut exchange, &mut warnings)?;
    let mut reply = match fetch(&call, &route, &checked, context, &mut exchange) {
        Ok(reply) => reply,
        Err(Stop::SecretRoute) => {
            let redirect = exchange::redirect(&call).ok_or_else(|| Stop::SecretRoute.text())?;
            return redirect.render(call::Format::Json, &context.settings);
        }
        Err(stop) => {
            return Err(error_text(&call, stop, &checked.problems, &warnings) + &undo::line());
        }
    };
    let has_data = !exchange.withheld_a_body();
    if reply.sent_write {
        let (id, notice) = undo::id_and_notice();
        reply.meta.undo = id;
        reply.meta.notices.extend(notice);
        if call.jq.is_none() {
            brief::shorten(&call, &route, &wanted, &mut reply);
            exchange.forget_masks_unless_in(&reply.data);
        }
    }
    reply.meta.notices.extend(warnings);
    if reply.meta.count.is_none() {
        reply.meta.notices.extend(
            advice::workflow(&call)
                .into_iter()
                .chain(exchange.notices()),
        );
    }
    let is_empty = reply.data.trim() == "[]";
    if is_empty || reply.meta.count == Some(0) {
        reply.meta.notices.extend(advice::unknown_event(&call));
    }
    if is_empty {
        reply
            .meta
            .notices
            .extend(advice::empty_window(&call, &route));
    } else if call.is_read() && reply.meta.count.is_none() {
        reply
            .meta
            .notices
            .extend(advice::default_window(&call, &route));
    }
    if let Some(program) = call.jq.as_deref().filter(|_| has_data && !call.dry_run) {
        project(program, variables, context, &mut reply)?;
    } else if reply.meta.count.is_some() {
        reply.data = "null".into();
    }
    if let Some(destination) = destination.filter(|_| !call.dry_run) {
        return save::outcome(&destination, reply);
    }
    // A total over some of the rows must not pass for the answer.
    let is_partial_total = reply.meta.partial && call.jq.is_some();
    let is_error = is_partial_total || reply.meta.batch.as_ref().is_some_and(Batch::failed_wholly);
    Ok(Outcome {
        is_error,
        ..reply.render(call.format, &context.settings)?
    })
}

/// A secure file keeps its own name, unless the call gives one.
fn name_the_upload(call: &mut Call, route: &Route, context: &Context) -> Result<(), String> {
    if !call.with_file {
        return Ok(());
    }
    let name = context
        .files
        .upload
        .as_ref()
        .ok_or_else(|| no_folder("bodyFile"))?;
    let takes_name = route
        .takes("fileName")
        .unwrap_or_else(|| call.last_segment().eq_ignore_ascii_case("SecureFile"));
    if takes_name && query::get(&call.query, "fileName").is_none() {
        query::set(&mut call.query, "fileName", name);
    }
    Ok(())
}

fn fetch(
    call: &Call,
    route: &Route,
    checked: &Checked,
    context: &Context,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let request = http::Request {
        schema: checked.schema.clone(),
        ..route.request(call, call.query.clone())
    };
    let objection = body::unknown_names(call, route, &checked.problems, exchange)?;
    match objection {
        _ if call.dry_run => dry_run::rehearse(call, route, &request, &checked.problems, objection),
        // The policy's refusal comes first: mending the body would not help.
        Some(objection) if !route.is_refused(call) => Err(objection.into()),
        _ if call.is_read() => read(call, route, context, exchange),
        _ => write(call, route, &request, context, exchange),
    }
}

fn read(
    call: &Call,
    route: &Route,
    context: &Context,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let is_paged = defaults::is_paged(call, route);

    let wants_every_page = call.all_pages || (call.jq.is_some() && !call.names_a_page());
    if wants_every_page && is_paged && !call.counts() {
        return walk::all_pages(call, route, context.now_ms, exchange);
    }
    let mut query = call.query.clone();
    let default_limit = defaults::limit(call, route, &context.settings, &mut query);
    let mut meta = Meta {
        notices: defaults::fields_and_order(call, &mut query),
        ..Meta::default()
    };
    let received = exchange.send(&route.request(call, query.clone()))?;
    // The appliance's clock is cut to the second, and the first page may hold rows from within that second.
    let end_ms = received
        .time
        .map_or(context.now_ms as i64, |seconds| (seconds + 1) * 1000);
    defaults::freeze_end(call, route, end_ms, &mut query);
    let page = Page {
        query,
        limit_is_default: default_limit.is_some(),
        continues: is_paged,
    };

    meta.count = call
        .counts()
        .then(|| received.data.trim().parse().ok())
        .flatten();
    let leading = match meta.count {
        Some(_) => Some(advice::count(call, route)),
        None => default_limit.filter(|_| received.data.trim_start().starts_with('[')),
    };
    meta.notices.splice(..0, leading);
    Ok(Reply {
        data: received.data,
        meta,
        page: Some(page),
        sent_write: false,
    })
}

fn write(
    call: &Call,
    route: &Route,
    request: &http::Request,
    context: &Context,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let summary_bytes = context.settings.max_response_chars / SUMMARY_SHARE;
    let mut received = exchange.send(request)?;
    let mut meta = Meta {
        notices: Vec::from_iter(advice::unchecked_body(call, route)),
        ..Meta::default()
    };
    if let Some(mut changes) = received.changes.take().map(patch::changes) {
        if changes.is_empty() {
            meta.notices.push(Notice::new(
                "nothing_to_change",
                "The entity already has these values; no write was sent.",
            ));
        } else if !received.accepted_only {
            // A write that was only accepted need not show in its reply yet.
            meta.notices
                .extend(patch::drop_ignored(&mut changes, &received.data));
        }
        patch::report(&changes, summary_bytes, &mut meta);
    }
    let data = task::follow(received, call.wait_seconds, exchange, &mut meta)?;
    if call
        .last_segment()
        .to_ascii_lowercase()
        .starts_with("batch")
    {
        meta.batch = Batch::of(&data, summary_bytes);
        meta.notices
            .splice(..0, meta.batch.as_ref().and_then(Batch::notice));
    }
    meta.count = call.counts().then(|| data.trim().parse().ok()).flatten();
    let page = (call.method != Method::Patch).then(|| Page {
        query: call.query.clone(),
        limit_is_default: false,
        continues: false,
    });
    Ok(Reply {
        data,
        meta,
        page,
        sent_write: true,
    })
}

/// Replaces the reply's data with the program's output.
fn project(
    program: &str,
    variables: Vec<(String, String)>,
    context: &Context,
    reply: &mut Reply,
) -> Result<(), String> {
    let output =
        jq::run(program, &reply.data, &variables, context.now_ms / 1000).and_then(|output| {
            // jq has values that JSON lacks, such as `nan`.
            serde_json::from_str::<IgnoredAny>(&output)
                .map_err(|_| "its output is not JSON".to_owned())?;
            Ok(output)
        });
    let output = match output {
        Ok(output) => output,
        // An error here would read as a failed write, and invite a second one.
        Err(error) if reply.sent_write => {
            let message = format!(
                "The request was carried out, but `jq` failed: {error}. The data is unfiltered."
            );
            reply.meta.notices.push(Notice::new("jq_failed", message));
            return Ok(());
        }
        Err(error) => {
            return Err(format!(
                "`jq` failed: {error}. Its input is the reply's `data` itself, so for a list begin with map(...) \
                 or .[]. It sees only the properties that `fields` kept."
            ));
        }
    };
    if let Some(page) = reply.page.take()
        && let Some(rows) = array::rows(&reply.data)
    {
        let paging = page.whole(rows.len());
        if paging.more {
            let message = format!(
                "`jq` saw the page of {} rows that was asked for, and more may follow.",
                rows.len()
            );
            let advice = "For all rows, leave `limit` and `page` out.";
            reply
                .meta
                .notices
                .push(Notice::new("paging_more_available", message).suggest(advice));
        }
        reply.meta.rows_read = Some(rows.len());
        reply.meta.paging = Some(paging);
    }
    reply.data = output;
    Ok(())
}

/// An error, with what was noticed beforehand that may explain it.
fn error_text(call: &Call, stop: Stop, problems: &[Problem], warnings: &[Notice]) -> String {
    let blames_body = matches!(stop, Stop::Rejected(400 | 415 | 422, _)) && !problems.is_empty();
    let mut text = match stop {
        Stop::Refused(refusal) => advice::refusal(call, refusal),
        other => other.text(),
    };
    if blames_body {
        text = format!("{text}\nProblems in the body:{}", body::listed(problems));
    }
    text.extend(
        warnings
            .iter()
            .flat_map(|warning| ["\nNote: ", warning.message.as_str()]),
    );
    text
}
