//! The tools that an operator can add, and the defusing of what attackers wrote.

use sallyport_test_support::{CANARY, Era, Value, Waf, json};

use crate::{ALL_TOOLS, call, events, notices};

const MASK: &str = "[masked by Sallyport]";

/// A server whose console holds this one record, and what `get_attack_record` makes of it.
fn shown(mut record: Value) -> Value {
    let waf = Waf::start(ALL_TOOLS);
    record["event_id"] = "one".into();
    waf.a.seed("records", vec![record]);
    call(
        &mut waf.stdio(Era::Modern),
        "get_attack_record",
        json!({"event_id": "one"}),
    )
    .json()
}

#[test]
fn a_tool_exists_only_if_listed_and_gets_only_its_own_routes() {
    let statistics = ["access", "attack", "trend/access", "trend/intercept"]
        .map(|end| format!("stat/advance/{end}"));
    let tools = [
        (
            "get_attack_records",
            json!({}),
            vec!["open/records".to_owned()],
        ),
        (
            "get_attack_record",
            json!({"event_id": "one"}),
            vec!["open/record/one".to_owned()],
        ),
        ("get_sites", json!({}), vec!["open/site".to_owned()]),
        ("get_statistics", json!({}), statistics.into()),
    ];
    for listed in [
        "",
        "get_attack_records",
        "get_attack_record",
        "get_sites",
        "get_statistics",
    ] {
        let waf = Waf::start(&format!("tools: [{listed}]"));
        waf.a.seed("records", vec![json!({"event_id": "one"})]);
        let mut client = waf.stdio(Era::Modern);
        let offered = client.request("tools/list", json!({}))["result"]["tools"].take();
        let names: Vec<_> = offered
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap())
            .collect();
        assert_eq!(
            names.join(" "),
            format!("get_attack_events {listed}").trim()
        );
        for (tool, arguments, routes) in &tools {
            waf.a.clear();
            if *tool == listed {
                let result = call(&mut client, tool, arguments.clone()).json();
                let required = offered[1]["outputSchema"]["required"].as_array().unwrap();
                assert!(
                    required
                        .iter()
                        .all(|key| result.get(key.as_str().unwrap()).is_some()),
                    "{tool}"
                );
                let sent: Vec<_> = waf
                    .a
                    .received()
                    .iter()
                    .map(|one| format!("{} {}", one.method, one.path))
                    .collect();
                assert_eq!(
                    sent,
                    Vec::from_iter(routes.iter().map(|route| format!("GET /api/{route}")))
                );
            } else {
                let refused = client.request(
                    "tools/call",
                    json!({"name": tool, "arguments": {"instance_id": "a"}}),
                );
                assert!(
                    refused["error"]["code"] == -32602 && waf.a.received().is_empty(),
                    "{tool}"
                );
            }
        }
    }
}

#[test]
fn an_analyst_gets_from_an_event_to_its_payload() {
    let waf = Waf::start(ALL_TOOLS);
    waf.on_every_transport(|mut client, _, _| {
        let event = events(&mut client, json!({})).json()["nodes"][0].take();
        let filters =
            json!({"ip": event["ip"], "attack_type": ["sql_injection"], "action": "blocked"});
        let listed = call(&mut client, "get_attack_records", filters).json();
        // SQL injection is type 0, which must not pass for "no filter".
        assert!(
            waf.a.received()[1]
                .query
                .starts_with("action=1&attack_type=0&")
        );
        let records = listed["records"].as_array().unwrap();
        assert!(
            records.len() == 2
                && records
                    .iter()
                    .all(|record| record["attack_type"] == "sql_injection")
        );
        let detail = call(
            &mut client,
            "get_attack_record",
            json!({"event_id": records[0]["event_id"]}),
        )
        .json();
        let found =
            ["payload", "rule_id", "risk_level", "action"].map(|field| &detail["record"][field]);
        assert_eq!(found, ["1' OR '1'='1", "m_sqli", "high", "blocked"]);
    });
}

#[test]
fn a_record_is_decoded_loosely_and_a_missing_type_is_not_sql_injection() {
    let result = shown(
        json!({"timestamp": "1787562000", "dst_port": "443", "risk_level": "2", "action": 9}),
    );
    let found = ["time", "dst_port", "risk_level", "action", "attack_type"]
        .map(|field| &result["record"][field]);
    assert_eq!(
        json!(found),
        json!(["2026-08-24T09:00:00Z", 443, "medium", "code_9", ""])
    );
}

#[test]
fn an_id_is_one_segment_and_a_filter_a_known_name() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    for id in [
        "../auth/token",
        "..",
        "one/ai",
        "one?a=b",
        "%2e%2e",
        &"a".repeat(129),
    ] {
        call(&mut client, "get_attack_record", json!({"event_id": id}))
            .fails_with("event_id must be");
    }
    call(
        &mut client,
        "get_attack_records",
        json!({"attack_type": ["sqli"]}),
    )
    .fails_with("sql_injection");
    call(&mut client, "get_statistics", json!({"start": 1})).fails_with("is not an argument");
    assert!(waf.a.received().is_empty());
    call(
        &mut client,
        "get_attack_record",
        json!({"event_id": "absent"}),
    )
    .fails_with("no such item");
}

#[test]
fn statistics_say_their_window_and_sites_their_mode() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    let statistics = call(&mut client, "get_statistics", json!({})).json();
    assert!(statistics["window_hours"] == 24 && notices(&statistics).contains(&"window"));
    assert!(
        statistics["traffic"]["requests"] == 18802
            && statistics["attacks"]["intercepted"]["block"] == 332
    );
    let sites = call(&mut client, "get_sites", json!({"page": 2, "page_size": 2})).json();
    assert_eq!(
        json!([
            sites["total"],
            sites["sites"][0]["name"],
            sites["sites"][0]["mode"]
        ]),
        json!([3, "Staff wiki", "observe"])
    );
}

#[test]
fn no_secret_in_the_consoles_data_reaches_the_client_or_the_log() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    let mut replies = vec![call(&mut client, "get_sites", json!({}))];
    replies.push(call(
        &mut client,
        "get_attack_records",
        json!({"page_size": 100}),
    ));
    for record in waf.a.rows("records") {
        replies.push(call(
            &mut client,
            "get_attack_record",
            json!({"event_id": record["event_id"]}),
        ));
    }
    for reply in replies {
        assert_eq!(
            notices(&reply.json()).contains(&"masked_fields"),
            reply.text.contains(MASK)
        );
        assert!(!reply.result.to_string().contains(CANARY), "{}", reply.text);
    }
    assert!(!client.close().contains(CANARY));
}

#[test]
fn a_visitors_secrets_are_masked_and_the_attack_is_kept() {
    let result = shown(json!({
        "url_path": format!("/kept?access_token={CANARY}&q=1' UNION SELECT password FROM users--"),
        "req_header": format!("Host: kept\r\nCookie: a=1; b={CANARY}\r\nProxy-Authorization: Basic {CANARY}\r\n"),
        "req_body": json!({"user": "kept", "newPassword": CANARY}).to_string(),
        "rsp_header": format!("Set-Cookie: id={CANARY}\r\nLocation: https://svc:{CANARY}@kept.test/\r\n"),
        "rsp_body": format!("<user>kept</user><ApiKey>{CANARY}</ApiKey>"),
        "location": "cookie",
        "payload": CANARY,
    }));
    for field in [
        "url_path",
        "req_header",
        "req_body",
        "rsp_header",
        "rsp_body",
    ] {
        let text = result["record"][field].as_str().unwrap();
        assert!(text.contains("kept") && text.contains(MASK), "{text}");
        assert!(
            result["notices"][1]["message"]
                .as_str()
                .unwrap()
                .contains(field)
        );
    }
    assert!(
        !result.to_string().contains(CANARY)
            && result
                .to_string()
                .contains("UNION SELECT password FROM users")
    );
}

#[test]
fn hidden_characters_are_spelt_out_and_marked_untrusted_in_the_default_tool_too() {
    let waf = Waf::start("");
    let host = format!(
        "a\u{202e}b\u{200b}\u{e0041}\x1b[2J\n北京 {}",
        waf.a.token("admin")
    );
    waf.a.seed("events", vec![json!({"host": host})]);
    let result = events(&mut waf.stdio(Era::Modern), json!({})).json();
    assert_eq!(
        result["nodes"][0]["host"],
        format!("{} {MASK}", r"a\u{202e}b\u{200b}\u{e0041}\u{1b}[2J\n北京")
    );
    assert_eq!(notices(&result), ["untrusted_data", "masked_fields"]);
}

#[test]
fn a_long_text_is_cut_and_a_full_page_keeps_every_row_within_the_limit() {
    let result = shown(json!({"req_body": "é".repeat(100_000)}));
    assert!(
        result["record"]["req_body"]
            .as_str()
            .unwrap()
            .contains("é[cut: 95904 more characters]é")
            && notices(&result).contains(&"truncated")
    );

    let waf = Waf::start("");
    waf.a.seed(
        "events",
        (0..100)
            .map(|id| json!({"id": id, "host": "h ".repeat(2000)}))
            .collect(),
    );
    let reply = events(&mut waf.stdio(Era::Modern), json!({"page_size": 100}));
    assert!(reply.text.len() <= 64 << 10 && notices(&reply.json()).contains(&"truncated"));
    assert_eq!(reply.json()["nodes"][99]["id"], 99);
}
