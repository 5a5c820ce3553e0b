//! `Safeguard_Execute`: any operation of the API, answered as `{data, meta}` within the size cap.
//!
//! The steps are check, fetch, `jq`, fit. An ordinary call sends one request; only `allPages`, PATCH and a running
//! task send more, and a write is never sent twice. The catalog improves each step, and none depends on it.

mod advice;
mod batch;
mod body;
mod call;
mod defaults;
mod dry_run;
mod envelope;
mod exchange;
mod merge;
mod options;
mod paging;
mod patch;
mod route;
mod shrink;
mod table;
mod task;
mod walk;

use serde::de::IgnoredAny;

use self::{
    batch::Batch,
    body::Problem,
    call::Call,
    envelope::{Meta, Reply},
    exchange::{Exchange, Stop},
    paging::Page,
    route::Route,
};
use crate::{
    Answer, Context,
    arguments::Arguments,
    glue::{Outcome, catalog, query},
    notice::Notice,
};

/// A summary in `meta` may take one part in this many of the size cap.
const SUMMARY_SHARE: usize = 4;

pub fn run(arguments: &Arguments, context: &Context) -> Answer {
    let mut call = Call::read(arguments)?;
    defaults::resolve_dates(context.now_ms, &mut call.query);
    let fitting = if catalog::status().is_ok() { catalog::route(&call.path) } else { Vec::new() };
    let route = Route::choose(&call, fitting)?;
    let properties = || route.operation.as_ref().map(|known| catalog::properties(known.id)).unwrap_or_default();
    let mut warnings = options::check(&call, &route, arguments, properties)?;
    warnings.extend(route.ambiguity());
    if let Some(program) = &call.jq {
        query::check(program).map_err(|error| format!("`jq` is not a valid program: {error}. Nothing was sent."))?;
    }
    body::settle_plain_text(&mut call, &route)?;
    let problems = body::problems(&call, &route);

    let mut exchange = Exchange::default();
    let mut reply = match fetch(&call, &route, &problems, context, &mut exchange) {
        Ok(reply) => reply,
        Err(Stop::SecretRoute) => {
            let redirect = exchange::redirect(&call).ok_or_else(|| Stop::SecretRoute.text())?;
            return redirect.render(call::Format::Json, &context.settings).map(crate::text);
        }
        Err(stop) => return Err(error_text(stop, &problems, &warnings)),
    };
    let has_data = !exchange.withheld_a_body();
    reply.meta.notices.extend(warnings.into_iter().chain(body::omitted_by_put(&call, &route)));
    if reply.meta.count.is_none() {
        reply.meta.notices.extend(advice::workflow(&call).into_iter().chain(exchange.notices()));
    }
    let is_empty = reply.data.trim() == "[]";
    if is_empty || reply.meta.count == Some(0) {
        reply.meta.notices.extend(advice::unknown_event(&call));
    }
    if is_empty {
        reply.meta.notices.extend(advice::empty_audit(&call, &route));
    } else if call.is_read() && reply.meta.count.is_none() {
        reply.meta.notices.extend(advice::default_window(&call, &route));
    }
    if let Some(program) = call.jq.as_deref().filter(|_| has_data && !call.dry_run) {
        project(program, context, &mut reply)?;
    } else if reply.meta.count.is_some() {
        reply.data = "null".into();
    }
    let is_error = reply.meta.batch.as_ref().is_some_and(Batch::failed_wholly);
    Ok(Outcome { is_error, ..crate::text(reply.render(call.format, &context.settings)?) })
}

fn fetch(
    call: &Call,
    route: &Route,
    problems: &[Problem],
    context: &Context,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let is_paged = defaults::is_paged(call, route);
    if call.dry_run {
        return dry_run::rehearse(call, route, problems, exchange);
    }
    if patch::is_emulated(call, route) {
        return edit(call, route, problems, context, exchange);
    }
    if call.all_pages && is_paged && !call.counts() {
        return walk::all_pages(call, route, context.now_ms, exchange);
    }
    let mut query = call.query.clone();
    let default_limit = defaults::limit(call, route, &context.settings, &mut query);
    let mut meta = Meta { notices: defaults::fields_and_order(call, &mut query), ..Meta::default() };
    let received = exchange.send(&route.request(call, query.clone()))?;
    // The appliance's clock is cut to the second, and the first page may hold rows from within that second.
    let end_ms = received.time.map_or(context.now_ms as i64, |seconds| (seconds + 1) * 1000);
    defaults::freeze_end(call, route, end_ms, &mut query);
    let page = Page { query, limit_is_default: default_limit.is_some(), continues: is_paged };

    let data = if call.is_read() {
        received.data
    } else {
        meta.notices.extend(body::ignored_names(problems));
        task::follow(received, call.wait_seconds, exchange, &mut meta)?
    };
    if !call.is_read() && call.last_segment().to_ascii_lowercase().starts_with("batch") {
        meta.batch = Batch::of(&data, context.settings.max_response_chars / SUMMARY_SHARE);
    }
    meta.count = call.counts().then(|| data.trim().parse().ok()).flatten();
    let leading = match (&meta.batch, meta.count) {
        (Some(batch), _) => batch.notice(),
        (_, Some(_)) => Some(advice::count(call, route)),
        _ => default_limit.filter(|_| data.trim_start().starts_with('[')),
    };
    if let Some(notice) = leading {
        meta.notices.insert(0, notice);
    }
    Ok(Reply { data, meta, page: Some(page), sent_write: !call.is_read() })
}

fn edit(
    call: &Call,
    route: &Route,
    problems: &[Problem],
    context: &Context,
    exchange: &mut Exchange,
) -> Result<Reply, Stop> {
    let patch::Edit { put, before, mut changes } = patch::prepare(call, route, problems, exchange)?;
    let mut meta = Meta::default();
    let data = if changes.is_empty() {
        meta.notices.push(Notice::new("nothing_to_change", "The entity already has these values; no write was sent."));
        before.to_string()
    } else {
        let received = exchange.send(&put)?;
        // A write that was only accepted need not show in its reply yet.
        if !received.accepted_only {
            meta.notices.extend(patch::drop_ignored(&mut changes, &received.data));
        }
        task::follow(received, call.wait_seconds, exchange, &mut meta)?
    };
    patch::report(&changes, context.settings.max_response_chars / SUMMARY_SHARE, &mut meta);
    Ok(Reply { data, meta, page: None, sent_write: true })
}

/// Replaces the reply's data with the program's output.
fn project(program: &str, context: &Context, reply: &mut Reply) -> Result<(), String> {
    let output = query::run(program, &reply.data, context.now_ms / 1000).and_then(|output| {
        // jq has values that JSON lacks, such as `nan`.
        serde_json::from_str::<IgnoredAny>(&output).map_err(|_| "its output is not JSON".to_owned())?;
        Ok(output)
    });
    let output = match output {
        Ok(output) => output,
        // An error here would read as a failed write, and invite a second one.
        Err(error) if reply.sent_write => {
            let message = format!("The request was carried out, but `jq` failed: {error}. The data is unfiltered.");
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
        && let Some(rows) = envelope::rows(&reply.data)
    {
        let paging = page.whole(rows.len());
        if paging.more {
            let message = format!("`jq` saw only this page of {} rows, so totals may be wrong.", rows.len());
            let advice = "Pass allPages: true, or send meta.paging.next as `query`.";
            reply.meta.notices.push(Notice::new("paging_more_available", message).suggest(advice));
        }
        reply.meta.rows_read = Some(rows.len());
        reply.meta.paging = Some(paging);
    }
    reply.data = output;
    Ok(())
}

/// An error, with what was noticed beforehand that may explain it.
fn error_text(stop: Stop, problems: &[Problem], warnings: &[Notice]) -> String {
    let blames_body = matches!(stop, Stop::Rejected(400 | 415 | 422, _)) && !problems.is_empty();
    let mut text = stop.text();
    if blames_body {
        text = format!("{text}\nProblems in the body:{}", body::listed(problems));
    }
    text.extend(warnings.iter().flat_map(|warning| ["\nNote: ", warning.message.as_str()]));
    text
}
