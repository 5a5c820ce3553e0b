//! A SafeLine console's read API: token check, envelopes, filters and paging.

pub mod week;

use std::collections::HashMap;
use std::net::Ipv4Addr;

use chrono::Utc;
use serde_json::{Value, json};

use crate::secrets::CANARY;
use crate::state::State;
use crate::store::{Store, merge, visit_scalars};
use crate::wire::{Call, Params, Reply, text};

/// Times in the file are seconds from now. Events then count milliseconds; records and trends, seconds.
pub fn fixture() -> anyhow::Result<Store> {
    let mut data: Value =
        serde_json::from_str(&include_str!("../../data/safeline.json").replace("@secret", CANARY))?;
    let now = Utc::now().timestamp();
    visit_scalars("", &mut data, &|name, value| match (name, value.as_i64()) {
        ("updated_at" | "start_at" | "end_at", Some(offset)) => {
            *value = json!((now + offset) * 1000)
        }
        ("timestamp" | "time", Some(offset)) => *value = json!(now + offset),
        _ => {}
    });
    data["cert"] = json!([week::certificate(1, now, 200)]);
    Ok(Store::new(
        serde_json::from_value::<HashMap<String, Value>>(data)?,
    ))
}

enum Failure {
    LoginRequired,
    BadParameter,
    NoSuchItem,
    NoSuchRoute,
}

pub fn answer(api_token: &str, state: &mut State, call: &Call) -> Reply {
    if call.path == "/api/open/health" {
        return Reply::json(200, &json!({"status": "ok"}));
    }
    let (status, err, msg) = match read(api_token, state, call) {
        Ok(data) => return Reply::json(200, &json!({"data": data, "err": null, "msg": ""})),
        Err(Failure::NoSuchRoute) => return Reply::text(404, "404 page not found"),
        Err(Failure::LoginRequired) => (401, "login-required", "Login required"),
        Err(Failure::BadParameter) => (
            500,
            "internal-error",
            "Error occurred when extracting params",
        ),
        Err(Failure::NoSuchItem) => (404, "data-not-exist", "Data does not exist"),
    };
    Reply::json(status, &json!({"data": null, "err": err, "msg": msg}))
}

fn read(api_token: &str, state: &mut State, call: &Call) -> Result<Value, Failure> {
    state
        .tokens
        .grant(call.header("x-slce-api-token"))
        .ok_or(Failure::LoginRequired)?;
    let route = call
        .path
        .strip_prefix("/api")
        .filter(|_| call.method == "GET")
        .ok_or(Failure::NoSuchRoute)?;
    let (store, params) = (&mut state.store, &call.params);
    let segments: Vec<&str> = route.split('/').skip(1).collect();
    match segments[..] {
        ["open", "auth", "token"] => Ok(json!(api_token)),
        ["open", "events"] => events(store.rows("events"), params),
        ["open", "events", "rule"] => events(store.rows("events/rule"), params),
        ["open", "records"] => {
            let page = records(store, "records", params);
            week::receive(store, state.behaviour.arrivals_per_request);
            page
        }
        ["open", "records", log @ ("acl" | "challenge")] => {
            visitors(store.rows(&format!("records/{log}")), params)
        }
        ["open", "cert"] => {
            Ok(json!({"nodes": store.rows("cert"), "total": store.rows("cert").len()}))
        }
        ["open", "cert", _] => Ok(json!({"manual": {"key": CANARY}})),
        ["open", "records", "rule"] => records(store, "records/rule", params),
        ["open", "record", id] => one(store.rows("records"), "event_id", id),
        ["open", "record", "rule", id] => one(store.rows("records/rule"), "event_id", id),
        ["open", "site"] => sites(store.rows("sites"), params),
        ["open", "site", id] => one(store.rows("sites"), "id", id),
        _ => store
            .get("statistics")
            .and_then(|routes| routes.get(route))
            .cloned()
            .ok_or(Failure::NoSuchRoute),
    }
}

fn one(rows: &[Value], key: &str, id: &str) -> Result<Value, Failure> {
    rows.iter()
        .find(|row| text(&row[key]) == id)
        .cloned()
        .ok_or(Failure::NoSuchItem)
}

fn events(rows: &[Value], params: &Params) -> Result<Value, Failure> {
    let (start, end) = window(params)?;
    let matching = rows.iter().filter(|event| {
        concerns(event, "ip", params)
            && event["end_at"].as_i64().is_none_or(|time| time >= start)
            && event["start_at"].as_i64().is_none_or(|time| time <= end)
    });
    let (nodes, total) = page(matching.collect(), params)?;
    Ok(json!({"nodes": nodes, "total": total}))
}

/// Bans and challenges. As reported of real consoles, their time filters are ignored.
fn visitors(rows: &[Value], params: &Params) -> Result<Value, Failure> {
    let matching = rows.iter().filter(|row| {
        params
            .get("ip")
            .is_none_or(|part| text(&row["ip"]).contains(part))
    });
    let (data, total) = page(matching.collect(), params)?;
    Ok(json!({"data": data, "total": total}))
}

fn records(store: &mut Store, log: &str, params: &Params) -> Result<Value, Failure> {
    let (start, end) = window(params)?;
    let is_wanted = |record: &Value| {
        concerns(record, "src_ip", params)
            && params
                .get("url")
                .is_none_or(|url| text(&record["url_path"]).contains(url))
            && ["event_id", "ja4_fingerprint", "attack_type", "action"]
                .into_iter()
                .all(|name| is_listed(&record[name], params.get(name)))
            && record["timestamp"]
                .as_i64()
                .is_none_or(|time| (start..=end).contains(&time.saturating_mul(1000)))
    };
    // The later pages of a search need no new pass over the log.
    let filters = [
        "start",
        "end",
        "ip",
        "host",
        "port",
        "url",
        "event_id",
        "ja4_fingerprint",
        "attack_type",
        "action",
    ];
    let key = format!("{log} {:?}", filters.map(|name| params.get(name)));
    let positions = match store.selection.take() {
        Some((earlier, positions)) if earlier == key => positions,
        _ => (0..)
            .zip(store.rows(log))
            .filter(|(_, record)| is_wanted(record))
            .map(|(position, _)| position)
            .collect(),
    };
    let rows = store.rows(log);
    let (mut data, total) = page(
        positions.iter().map(|position| &rows[*position]).collect(),
        params,
    )?;
    store.selection = Some((key, positions));
    // Only the detail route carries the exchange itself.
    let blanks = json!({"method": "", "payload": "", "req_header": "", "req_body": "", "rsp_header": "", "rsp_body": ""});
    for record in &mut data {
        merge(record, blanks.clone());
    }
    Ok(json!({"data": data, "total": total}))
}

fn sites(rows: &[Value], params: &Params) -> Result<Value, Failure> {
    let matching = rows.iter().filter(|site| {
        let is_named = |name: &str| {
            ["server_names", "comment"]
                .into_iter()
                .any(|key| text(&site[key]).contains(name))
        };
        params.get("site").is_none_or(is_named)
            && is_listed(&site["group_id"], params.get("group_id"))
    });
    let (data, total) = page(matching.collect(), params)?;
    Ok(json!({"data": data, "total": total, "syncing": false}))
}

/// The filters that events and records share.
fn concerns(row: &Value, address_key: &str, params: &Params) -> bool {
    params
        .get("ip")
        .is_none_or(|pattern| address_matches(&text(&row[address_key]), pattern))
        && params
            .get("host")
            .is_none_or(|host| text(&row["host"]).contains(host))
        && is_listed(&row["dst_port"], params.get("port"))
}

fn is_listed(value: &Value, list: Option<&str>) -> bool {
    list.is_none_or(|list| list.split(',').any(|wanted| wanted == text(value)))
}

/// `pattern` is an address, a part of one, or an IPv4 network.
fn address_matches(address: &str, pattern: &str) -> bool {
    let Some((network, length)) = pattern.split_once('/') else {
        return address.contains(pattern);
    };
    match (
        address.parse::<Ipv4Addr>(),
        network.parse::<Ipv4Addr>(),
        length.parse::<u32>(),
    ) {
        (Ok(address), Ok(network), Ok(length)) => {
            (address.to_bits() ^ network.to_bits()).leading_zeros() >= length
        }
        _ => false,
    }
}

/// In milliseconds; 0 leaves that side open.
fn window(params: &Params) -> Result<(i64, i64), Failure> {
    let end = number(params, "end", 0)?;
    Ok((
        number(params, "start", 0)?,
        if end == 0 { i64::MAX } else { end },
    ))
}

fn page(rows: Vec<&Value>, params: &Params) -> Result<(Vec<Value>, usize), Failure> {
    let (page, size) = (
        number(params, "page", 1_usize)?,
        number(params, "page_size", 20_usize)?,
    );
    if page == 0 || !(1..=100).contains(&size) {
        return Err(Failure::BadParameter);
    }
    let total = rows.len();
    Ok((
        rows.into_iter()
            .skip((page - 1).saturating_mul(size))
            .take(size)
            .cloned()
            .collect(),
        total,
    ))
}

fn number<T: std::str::FromStr>(params: &Params, name: &str, default: T) -> Result<T, Failure> {
    params.get(name).map_or(Ok(default), |value| {
        value.parse().map_err(|_| Failure::BadParameter)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_matches_whole_in_part_or_by_network() {
        for (pattern, expected) in [
            ("203.0.113.9", true),
            ("203.0.", true),
            ("203.0.113.0/24", true),
            ("0.0.0.0/0", true),
            ("203.0.112.0/24", false),
            ("203.0.113.9/x", false),
        ] {
            assert_eq!(
                address_matches("203.0.113.9", pattern),
                expected,
                "{pattern}"
            );
        }
    }
}
