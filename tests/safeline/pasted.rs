//! Arguments as people paste them, and results that could be mistaken for more than they are.

use sallyport_test_support::{Era, Waf, json};

use crate::{ALL_TOOLS, call, events, notices};

#[test]
fn a_pasted_value_is_sent_as_the_console_matches_it() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    for (name, given, sent) in [
        ("ip", "203.0.113[.]9", "203.0.113.9"),
        ("ip", "192.0.2.3:51234", "192.0.2.3"),
        ("ip", "::ffff:192.0.2.3", "192.0.2.3"),
        ("ip", "192.000.002.003", "192.0.2.3"),
        ("ip", "[2001:db8::77]", "2001%3Adb8%3A%3A77"),
        ("ip", "2001:DB8:0:0:0:0:0:77", "2001%3Adb8%3A%3A77"),
        ("host", "https://Shop.example.test/a?b", "shop.example.test"),
        (
            "event_id",
            "ID: CC15CFFE04B1B3F72E0F50E4BA28A09C",
            "cc15cffe04b1b3f72e0f50e4ba28a09c",
        ),
        ("start", "2026-12-25T08:00:00+08:00", "1798156800000"),
        ("start", "1798156800", "1798156800000"),
    ] {
        call(&mut client, "get_attack_records", json!({name: given})).ok();
        let query = waf.a.received().pop().unwrap().query;
        assert!(
            query
                .split('&')
                .any(|option| option == format!("{name}={sent}")),
            "{given}: {query}"
        );
    }
    for age in ["-24h", "now-24h", "-1d"] {
        events(&mut client, json!({"start": age, "end": "now"})).ok();
        let query = waf.a.received().pop().unwrap().query;
        let times: Vec<i64> = query
            .split(['&', '='])
            .filter_map(|part| part.parse().ok())
            .collect();
        assert_eq!(times[0] - times[3], 86_400_000, "{query}");
    }

    waf.a.clear();
    for (name, given, cause) in [
        ("ip", "192.0.2.3, 192.0.2.4", "one value"),
        ("ip", "shop.example.test", "IP address"),
        ("host", "a.test,b.test", "one value"),
        ("start", "2026-12-25 08:00", "with its offset"),
    ] {
        events(&mut client, json!({name: given})).fails_with(cause);
    }
    assert!(waf.a.received().is_empty());
}

#[test]
fn a_result_says_what_it_does_not_hold() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    for (tool, arguments, kind, words) in [
        (
            "get_attack_events",
            json!({"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"}),
            "empty_window",
            "from 2020-01-01T00:00:00Z to 2020-01-02T00:00:00Z. It is now 20",
        ),
        (
            "get_attack_events",
            json!({"ip": "192.0.2.250"}),
            "other_logs",
            "rate limits",
        ),
        (
            "get_attack_records",
            json!({"attack_type": ["deny_list"]}),
            "other_logs",
            "deny rules",
        ),
        (
            "get_attack_events",
            json!({"ip": "203.0.113.5"}),
            "other_addresses",
            "203.0.113.50",
        ),
        (
            "get_attack_records",
            json!({"page_size": 2}),
            "live_log",
            "Pass end 1",
        ),
    ] {
        let reply = call(&mut client, tool, arguments);
        assert!(
            notices(&reply.json()).contains(&kind) && reply.text.contains(words),
            "{}",
            reply.text
        );
    }
}
