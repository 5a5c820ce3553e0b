//! `get_attack_events`: v2's contract, argument by argument and field by field.

use sallyport_test_support::{Era, Value, Waf, json};

use crate::{answer_next, events, notices};

#[test]
fn the_one_default_tool_changes_only_on_purpose() {
    let tools = &Waf::start("")
        .stdio(Era::Legacy)
        .request("tools/list", json!({}))["result"]["tools"];
    insta::assert_snapshot!("default_tools", format!("{tools:#}"));
}

#[test]
fn a_call_is_one_get_to_the_named_instance_with_its_own_token() {
    let waf = Waf::start("");
    waf.on_every_transport(|mut client, _, _| {
        let filters = json!({"instance_id": " b ", "page": 2, "page_size": 25, "ip": " 10.0.0.0/24 ",
            "host": "example.test&a=b", "port": 9443, "start": 1000, "end": 2000});
        events(&mut client, filters).ok();
        let received = waf.b.received();
        let query = "end=2000&host=example.test%26a%3Db&ip=10.0.0.0%2F24&page=2&page_size=25&port=9443&start=1000";
        assert_eq!((received.len(), waf.a.received().len()), (1, 0));
        assert_eq!([&received[0].method, &received[0].path, &received[0].query], ["GET", "/api/open/events", query]);
        assert_eq!(received[0].headers["x-slce-api-token"], waf.b.token("admin"));
        assert_eq!(received[0].headers["accept"], "application/json");
        assert!(!received[0].headers.contains_key("authorization"));
    });
}

#[test]
fn a_node_has_exactly_fourteen_fields_in_order_as_text_and_as_structure() {
    let waf = Waf::start("");
    let node = json!({"id": 41, "ip": "203.0.113.9", "protocol": 1, "host": "shop.example.test", "dst_port": 443,
        "updated_at": 1787562005000_u64, "start_at": 1787561940000_u64, "end_at": 1787562000000_u64, "deny_count": 12,
        "pass_count": 0, "finished": true, "country": "DE", "province": "", "city": ""});
    let blank = json!({"id": 0, "ip": "", "protocol": 0, "host": "", "dst_port": 0, "updated_at": 0, "start_at": 0,
        "end_at": 0, "deny_count": 0, "pass_count": 0, "finished": false, "country": "", "province": "", "city": ""});
    let reversed = node
        .as_object()
        .unwrap()
        .clone()
        .into_iter()
        .rev()
        .collect();
    waf.a.seed(
        "events",
        vec![
            reversed,
            json!({"extra": "dropped", "ip": null, "finished": null}),
        ],
    );
    waf.on_every_transport(|mut client, _, _| {
        let reply = events(&mut client, json!({}));
        let expected = json!({"source": {"instance_id": "a", "display_name": "Production A"}, "page": 1,
            "page_size": 10, "nodes": [node, blank], "total": 2, "notices": reply.json()["notices"]});
        assert_eq!((&reply.text, &reply.result["structuredContent"]), (&expected.to_string(), &expected));
        assert_eq!((notices(&expected), reply.result.get("isError")), (vec!["untrusted_data"], None));
    });
}

#[test]
fn no_matches_is_an_empty_list_however_the_console_says_it() {
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    for envelope in [
        json!({"data": {"nodes": null, "total": 0}, "err": null, "msg": ""}),
        json!({"data": {}, "err": " \n", "msg": "error: login required"}),
        json!({"data": null, "err": ""}),
        json!({}),
    ] {
        answer_next(&waf.a, 200, &[("content-type", "text/plain")], &envelope);
        let expected = r#"{"source":{"instance_id":"a","display_name":"Production A"},"page":3,"page_size":10,"nodes":[],"total":0}"#;
        assert_eq!(
            events(&mut client, json!({"page": 3})).ok(),
            expected,
            "{envelope}"
        );
    }
}

#[test]
fn loose_arguments_are_taken_and_absent_ones_not_sent() {
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    for (arguments, query, in_seconds) in [
        (
            json!({"page": "2", "page_size": 100}),
            "page=2&page_size=100",
            0,
        ),
        (
            json!({"page": null, "port": "", "ip": "  ", "host": null, "start": 0, "end": 0}),
            "page=1&page_size=10",
            0,
        ),
        (
            json!({"start": 1787562000000_u64, "end": 0}),
            "page=1&page_size=10&start=1787562000000",
            0,
        ),
        (
            json!({"start": 1787562000, "end": 1787562000}),
            "end=1787562000000&page=1&page_size=10&start=1787562000000",
            2,
        ),
    ] {
        let result = events(&mut client, arguments).json();
        assert_eq!(waf.a.received().pop().unwrap().query, query);
        assert_eq!(
            notices(&result)
                .into_iter()
                .filter(|kind| *kind == "time_in_seconds")
                .count(),
            in_seconds
        );
    }
}

#[test]
fn a_bad_argument_is_named_in_v2s_words_and_nothing_is_sent() {
    const SCHEMA: &str = "input schema validation failed: ";
    const INVALID: &str = "invalid arguments: ";
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    for (name, value, start) in [
        ("instance_id", Value::Null, SCHEMA),
        ("instance_id", json!(""), SCHEMA),
        ("instance_id", json!(7), SCHEMA),
        ("instance_id", json!("  "), INVALID),
        ("pagesize", json!(5), SCHEMA),
        ("page", json!(0), SCHEMA),
        ("page", json!(1.5), SCHEMA),
        ("page", json!("2.5"), SCHEMA),
        ("page", json!("abc"), SCHEMA),
        ("page_size", json!(101), SCHEMA),
        ("port", json!(0), SCHEMA),
        ("port", json!(65_536), SCHEMA),
        ("ip", json!(["203.0.113.9"]), SCHEMA),
        ("end", json!(-1), SCHEMA),
        ("end", json!(u64::MAX), INVALID),
        ("start", json!(2001), INVALID),
    ] {
        let mut arguments = json!({"end": 2000});
        arguments[name] = value.clone();
        let reply = events(&mut client, arguments);
        assert!(
            reply.fails_with(name).text.starts_with(start),
            "{name} {value}: {}",
            reply.text
        );
        assert_eq!(
            (
                reply.result["content"].as_array().unwrap().len(),
                reply.result.get("structuredContent")
            ),
            (1, None)
        );
    }
    client
        .call("get_attack_events", json!({}))
        .fails_with("instance_id is required");
    assert!(waf.a.received().is_empty());
}

#[test]
fn an_instance_is_never_guessed_and_the_error_lists_the_ids() {
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    for id in ["A", "Production A", "c"] {
        let reply = events(&mut client, json!({"instance_id": id}));
        assert!(
            reply
                .text
                .starts_with(&format!("SafeLine query failed for instance {id:?}")),
            "{}",
            reply.text
        );
        reply
            .fails_with("instance_id \"a\"")
            .fails_with("instance_id \"b\"");
    }
    assert!(waf.a.received().is_empty() && waf.b.received().is_empty());
}
