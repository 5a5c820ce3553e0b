//! Whole calls, with a closure in the place of the host.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::{component::invoke, console::Console, listing, settings::Settings};
use sallyport_guest::{
    Block,
    http::{Body, Failure, Request, Response},
};

const EVENTS: &str = "get_attack_events";

fn settings() -> Settings {
    let tools = [
        EVENTS,
        "get_attack_records",
        "get_attack_record",
        "get_sites",
        "get_statistics",
    ];
    serde_json::from_value(
        json!({"instances": [{"id": "a", "display_name": "Site \"A\""}], "tools": tools}),
    )
    .unwrap()
}

/// The result's text, and the requests that were sent.
fn call(tool: &str, arguments: &str, status: u16, envelope: &Value) -> (String, Vec<String>) {
    let sent = RefCell::new(Vec::new());
    let send = |request: &Request| -> Result<Response, Failure> {
        let query: Vec<_> = request
            .query
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        sent.borrow_mut()
            .push(format!("{}?{}", request.path.join("/"), query.join("&")));
        let body = Body::Json(envelope.to_string());
        Ok(Response {
            status,
            body,
            masked: vec!["any".into()],
            location: None,
            retry_after: None,
            date: None,
            changes: None,
        })
    };
    let outcome = invoke(
        tool,
        arguments,
        &settings(),
        &mut Console::new(&send, 100_000_000),
    );
    let [Block::Text(text)] = outcome.blocks.as_slice() else {
        panic!("expected one text block")
    };
    assert_eq!(
        outcome.structured.as_ref(),
        (!outcome.is_error).then_some(text)
    );
    (text.clone(), sent.take())
}

fn result(tool: &str, more_arguments: &str, data: Value) -> Value {
    let (text, _) = call(
        tool,
        &format!(r#"{{"instance_id":"a"{more_arguments}}}"#),
        200,
        &json!({"data": data}),
    );
    assert!(text.len() <= 64 << 10);
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"))
}

fn kinds(result: &Value) -> Vec<&str> {
    result["notices"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|notice| notice["kind"].as_str())
        .collect()
}

#[test]
fn arguments_are_sent_sorted_and_empty_ones_are_left_out() {
    for (tool, arguments, expected) in [
        (
            EVENTS,
            r#""page":"2","ip":" ","host":null,"port":"","start":0"#,
            "open/events?page=2&page_size=10",
        ),
        (
            EVENTS,
            r#""start":5,"end":5,"ip":" 10.0 ""#,
            "open/events?end=5&ip=10.0&page=1&page_size=10&start=5",
        ),
        (
            "get_attack_records",
            r#""attack_type":["SQL injection","code_99"],"action":"passed""#,
            "open/records?action=0&attack_type=0,99&page=1&page_size=10",
        ),
        (
            "get_attack_record",
            r#""event_id":"ab-1""#,
            "open/record/ab-1? open/record/rule/ab-1?",
        ),
        (
            "get_statistics",
            r#""site_id":3"#,
            "stat/advance/access?begin_time=13600&end_time=100000&site_id=3&time_preset=last1Day",
        ),
    ] {
        let (_, sent) = call(
            tool,
            &format!(r#"{{"instance_id":" a ",{arguments}}}"#),
            200,
            &json!({}),
        );
        assert_eq!(sent.join(" "), expected, "{arguments}");
    }
}

#[test]
fn bad_arguments_are_named_and_nothing_is_sent() {
    for (tool, arguments, expected) in [
        (EVENTS, "{}", "input schema validation failed: instance_id"),
        (
            EVENTS,
            r#"{"instance_id":" "}"#,
            "invalid arguments: instance_id",
        ),
        (
            EVENTS,
            r#"{"instance_id":"a","limit":1}"#,
            "input schema validation failed: \"limit\"",
        ),
        (
            EVENTS,
            r#"{"instance_id":"a","page":2.5}"#,
            "input schema validation failed: page",
        ),
        (
            EVENTS,
            r#"{"instance_id":"a","page_size":101}"#,
            "input schema validation failed: page_size",
        ),
        (
            EVENTS,
            r#"{"instance_id":"a","start":1.7e22}"#,
            "invalid arguments: start",
        ),
        (
            EVENTS,
            r#"{"instance_id":"a","start":2,"end":1}"#,
            "invalid arguments: start",
        ),
        (
            EVENTS,
            r#"{"instance_id":"A"}"#,
            "SafeLine query failed for instance \"A\": no instance",
        ),
        (
            "get_attack_record",
            r#"{"instance_id":"a","event_id":"../x"}"#,
            "invalid arguments: event_id",
        ),
        (
            "get_attack_records",
            r#"{"instance_id":"a","attack_type":["sqli"]}"#,
            "input schema validation failed: attack_type",
        ),
    ] {
        let (text, sent) = call(tool, arguments, 200, &json!({}));
        assert!(
            text.starts_with(expected) && sent.is_empty(),
            "{arguments}: {text}"
        );
    }
}

#[test]
fn err_and_status_decide_and_msg_never_does() {
    for (status, envelope, expected) in [
        (
            200,
            json!({"err": " ", "msg": "failed", "data": {"nodes": null}}),
            r#""nodes":[],"total":0}"#,
        ),
        (200, json!({"err": "login-required"}), "token was rejected"),
        (200, json!({"err": false}), "err \"false\""),
        (
            500,
            json!({"err": "dial 192.0.2.1", "msg": "192.0.2.1"}),
            "HTTP 500",
        ),
        (302, json!(null), "never followed"),
        (200, json!([]), "expected SafeLine's JSON"),
        (
            200,
            json!({"data": {"nodes": [{"dst_port": "443"}]}}),
            "`dst_port`",
        ),
        (200, json!({"data": {"nodes": [{"id": -1}]}}), "`id`"),
    ] {
        let (text, _) = call(EVENTS, r#"{"instance_id":"a"}"#, status, &envelope);
        assert!(
            text.contains(expected) && !text.contains("192.0.2.1"),
            "{envelope}: {text}"
        );
    }
}

#[test]
fn a_record_is_decoded_loosely_and_marked() {
    let data = json!({"attack_type": "0", "timestamp": 1_787_562_000, "req_header": "Cookie: [masked by Sallyport]"});
    let found = result("get_attack_record", r#","event_id":"x""#, data);
    assert_eq!(found["record"]["attack_type"], "sql_injection");
    assert_eq!(found["record"]["action"], "");
    assert_eq!(found["record"]["time"], "2026-08-24T09:00:00Z");
    assert_eq!(kinds(&found), ["untrusted_data", "masked_fields"]);
}

#[test]
fn long_texts_are_cut_before_rows_are() {
    for (rows, keeps_all) in [(100, true), (1000, false)] {
        let nodes = vec![json!({"host": "é".repeat(4000)}); rows];
        let found = result(EVENTS, "", json!({"nodes": nodes}));
        assert_eq!(found["nodes"].as_array().unwrap().len() == rows, keeps_all);
        assert!(kinds(&found).contains(&"truncated"));
    }
}

#[test]
fn sites_are_paged_even_if_the_console_sends_them_all() {
    for sites in [json!([{"id": 1}, {"id": 2}, {"id": 3}]), json!([{"id": 3}])] {
        let found = result(
            "get_sites",
            r#","page":2,"page_size":2"#,
            json!({"data": sites, "total": 3}),
        );
        assert_eq!(found["sites"][0]["id"], 3, "{sites}");
    }
}

#[test]
fn only_enabled_tools_are_listed_and_each_names_the_instances() {
    let listed = listing::describe(&Settings {
        tools: vec![EVENTS.into()],
        ..settings()
    });
    let [tool] = listed["tools"].as_array().unwrap().as_slice() else {
        panic!("expected one tool")
    };
    for text in [&listed["instructions"], &tool["description"]] {
        assert!(
            text.as_str()
                .unwrap()
                .contains(r#"- display_name "Site \"A\"" -> instance_id "a""#)
        );
    }
    assert_eq!(
        tool["outputSchema"]["required"],
        json!(["source", "page", "page_size", "nodes", "total"])
    );
}
