//! `search_logs`: exact counts over every page, log and instance that a call names.

use std::collections::BTreeMap;

use chrono::Utc;
use sallyport_test_support::{
    CANARY, CUSTOMER, Client, Era, Fault, FaultKind, Reply, Value, Waf, json,
};

use crate::{ALL_TOOLS, answer_next, call, notices};

const DAY: i64 = 86_400;

fn week() -> (Waf, Client) {
    let waf = Waf::start(ALL_TOOLS);
    waf.a.add_week(1, 1500);
    waf.b.add_week(2, 1500);
    let client = waf.stdio(Era::Modern);
    (waf, client)
}

fn search(client: &mut Client, mut arguments: Value) -> Reply {
    arguments
        .as_object_mut()
        .unwrap()
        .entry("instance_ids")
        .or_insert(json!(["a"]));
    client.call("search_logs", arguments)
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

#[test]
fn the_morning_report_is_one_short_call_with_exact_counts() {
    let (waf, mut client) = week();
    let end = Utc::now().timestamp();
    let mut arguments = json!({"instance_ids": ["a", "b"], "end": end * 1000, "group_by": ["ip", "host", "attack_type"], "compare": true});
    let whole = search(&mut client, arguments.clone());
    assert!(
        whole.text.len() < 16_000
            && column(&whole.json()["searched"], "complete") == json!(vec![true; 8]),
        "{}",
        whole.text
    );

    arguments["logs"] = json!(["attack"]);
    let report = search(&mut client, arguments).json();
    let records = [waf.a.rows("records"), waf.b.rows("records")].concat();
    let within = |from: i64, to: i64| {
        records
            .iter()
            .filter(move |row| (from..=to).contains(&row["timestamp"].as_i64().unwrap()))
    };
    let (today, yesterday) = (within(end - DAY, end), within(end - 2 * DAY, end - DAY - 1));
    assert_eq!(
        [&report["total"], &report["previous_total"]],
        [today.clone().count(), yesterday.clone().count()]
    );

    for (field, source) in [("ip", "src_ip"), ("host", "host")] {
        let mut counts = BTreeMap::<_, usize>::new();
        today
            .clone()
            .for_each(|row| *counts.entry(row[source].as_str().unwrap()).or_default() += 1);
        let ranking = &report["groups"][field];
        assert_eq!(
            [&ranking["distinct"], &ranking["top"][0]["count"]],
            [counts.len(), *counts.values().max().unwrap()]
        );
        for entry in ranking["top"].as_array().unwrap() {
            let own = today.clone().filter(|row| row[source] == entry["key"]);
            let addresses: std::collections::BTreeSet<_> =
                own.clone().map(|row| row["src_ip"].as_str()).collect();
            let expected = [
                own.clone().count(),
                own.filter(|row| row["action"] == 0).count(),
                addresses.len(),
                yesterday
                    .clone()
                    .filter(|row| row[source] == entry["key"])
                    .count(),
            ];
            assert_eq!(
                ["count", "passed", "ips", "previous"].map(|name| &entry[name]),
                expected,
                "{entry}"
            );
        }
    }
    let times = column(&report["rows"], "time");
    assert!(
        times
            .as_array()
            .unwrap()
            .iter()
            .map(Value::as_str)
            .rev()
            .is_sorted()
            && times[9].is_string(),
        "{times}"
    );
}

#[test]
fn a_blocked_customer_is_found_in_each_log() {
    let (waf, mut client) = week();
    let found = search(
        &mut client,
        json!({"ip": CUSTOMER.replace(".140", "[.]140")}),
    );
    let rows = &found.json()["rows"];
    assert!(found.text.len() < 6000 && waf.b.received().is_empty());
    // The ban began three days ago, and is still in force.
    assert_eq!(
        column(rows, "log"),
        json!(["rule", "challenge", "rate_limit"])
    );
    assert_eq!(
        [&rows[0]["reason"], &rows[2]["reason"]],
        ["Hosting providers", "100 requests in 10 s: ban"]
    );
    assert!(rows[2]["until"].as_str().unwrap() > found.json()["end"].as_str().unwrap());

    let record = call(
        &mut client,
        "get_attack_record",
        json!({"event_id": rows[0]["event_id"]}),
    )
    .json();
    assert_eq!(record["record"]["attack_type"], "deny_list");

    let mut bans = waf.a.rows("records/acl");
    bans[0]["status"] = 0.into();
    waf.a.seed("records/acl", bans);
    assert_eq!(
        search(&mut client, json!({"ip": CUSTOMER, "logs": "rate_limit"})).json()["total"],
        0
    );
}

#[test]
fn each_filter_is_exact_whatever_the_console_matches() {
    let waf = Waf::start(ALL_TOOLS);
    let mut client = waf.stdio(Era::Modern);
    let now = Utc::now().timestamp();
    let record = |(id, ip, host, rule, age): (&str, &str, &str, &str, i64)| json!({"event_id": id, "src_ip": ip, "host": host, "rule_id": rule, "timestamp": now - age, "attack_type": 0, "action": 1});
    let rows = [
        ("a", "203.0.113.9", "shop.test", "r1", 10),
        ("b", "203.0.113.90", "myshop.test", "r10", 20),
        ("c", "2001:db8::77", "Shop.test:8443", "r2", 30),
        ("old", "192.0.2.1", "shop.test", "r1", 90 * DAY),
    ];
    waf.a.seed("records", rows.map(record).into());
    for (filters, ids) in [
        (json!({"ip": "203.0.113.9"}), json!(["a"])),
        (json!({"ip": "203.0.113.0/25"}), json!(["a", "b"])),
        (json!({"ip": "[2001:DB8:0:0:0:0:0:77]:443"}), json!(["c"])),
        (json!({"ip": "2001:db8::/32"}), json!(["c"])),
        (json!({"host": "https://shop.test/"}), json!(["a"])),
        (json!({"rule_id": "r1"}), json!(["a"])),
        (
            json!({"rule_id": "r1", "start": "-100d"}),
            json!(["a", "old"]),
        ),
        (json!({"event_id": "ID: old"}), json!(["old"])),
        (
            json!({"exclude_ips": ["203.0.113.9", "2001:db8::/32"]}),
            json!(["b"]),
        ),
        (json!({"action": "passed"}), json!([])),
        (json!({"attack_type": ["xss"]}), json!([])),
    ] {
        assert_eq!(
            column(
                &search(&mut client, filters.clone()).json()["rows"],
                "event_id"
            ),
            ids,
            "{filters}"
        );
    }
    let groups = &search(&mut client, json!({"group_by": ["network", "host"]})).json()["groups"];
    assert_eq!(
        column(&groups["network"]["top"], "key"),
        json!(["203.0.113.0/24", "2001:db8::/64"])
    );
    assert_eq!(column(&groups["host"]["top"], "count"), json!([2, 1]));
}

#[test]
fn each_row_counts_once_while_the_log_grows() {
    for (rows, arrivals) in [(1500, 7), (300, 80)] {
        let (waf, mut client) = week();
        let (before, mut arguments) = (
            waf.a.rows("records"),
            json!({"logs": ["attack"], "start": "-8d"}),
        );
        // What arrives is like the newest record, and so is left out.
        let newest = &before[0]["src_ip"];
        arguments["exclude_ips"] = json!([newest]);
        waf.a.seed("records", before[..rows].to_vec());
        waf.a
            .configure(|behaviour| behaviour.arrivals_per_request = arrivals);
        let expected = waf
            .a
            .rows("records")
            .iter()
            .filter(|row| row["src_ip"] != *newest)
            .count();
        let result = search(&mut client, arguments).json();
        assert_eq!(
            json!([result["total"], result["searched"][0]["complete"]]),
            json!([expected, true])
        );
    }
}

#[test]
fn a_failed_instance_or_an_unfinished_scan_is_incomplete_and_no_error() {
    let (waf, mut client) = week();
    let both = json!({"instance_ids": ["a", "b"]});
    waf.b.inject(Fault::on("/", 100, FaultKind::Garbage));
    let result = search(&mut client, both).json();
    assert_eq!(
        column(&result["searched"], "complete"),
        json!([[true; 4], [false; 4]].concat())
    );
    assert!(
        result["total"] != 0
            && notices(&result).contains(&"incomplete")
            && waf.b.received().len() <= 2,
        "{result}"
    );

    let attacks = json!({"logs": ["attack"], "start": "-8d"});
    let first_page = json!({"data": {"data": waf.a.rows("records")[..100], "total": 1500}});
    for (replies, matched) in [
        (vec![json!({})], 0),
        (vec![json!({"data": {"data": [], "total": 5}})], 0),
        (vec![first_page; 2], 100),
    ] {
        replies
            .iter()
            .for_each(|reply| answer_next(&waf.a, 200, &[crate::JSON], reply));
        let entry = &search(&mut client, attacks.clone()).json()["searched"][0];
        assert!(
            entry["complete"] == false && entry["matched"] == matched && entry["error"].is_string(),
            "{entry}"
        );
    }
}

#[test]
fn the_largest_answer_fits_a_client_and_holds_no_secret() {
    let (waf, mut client) = week();
    let all = [
        "ip",
        "network",
        "host",
        "attack_type",
        "rule_id",
        "url_path",
        "country",
        "hour",
    ];
    let reply = search(
        &mut client,
        json!({"instance_ids": ["a", "b"], "start": "-7d", "group_by": all, "limit": 100, "compare": true}),
    );
    assert!(
        reply.text.len() <= 30_000
            && notices(&reply.json()).contains(&"truncated")
            && !reply.text.contains(CANARY)
    );
    assert!(
        all.iter()
            .all(|field| reply.json()["groups"][field]["top"][0]["count"].is_u64())
    );

    let record = |id| json!({"event_id": format!("e{id}"), "url_path": "/a".repeat(300)});
    waf.a.seed("records", (0..100).map(record).collect());
    let listed = call(&mut client, "get_attack_records", json!({"page_size": 100}));
    assert!(
        listed.text.len() <= 30_000 && listed.text.contains("page_size of at most"),
        "{}",
        listed.text.len()
    );
}

#[test]
fn a_bad_argument_reaches_no_instance() {
    let (waf, mut client) = week();
    for (arguments, cause) in [
        (json!({"instance_ids": []}), "instance_ids is required"),
        (
            json!({"instance_ids": ["a", "c"]}),
            "no instance has this id",
        ),
        (json!({"logs": ["attacks"]}), "rate_limit"),
        (json!({"group_by": ["address"]}), "network"),
        (json!({"ip": "203.0.113"}), "must be an IP address"),
        (json!({"start": "yesterday"}), "-24h"),
        (json!({"start": "2999-01-01T00:00:00Z"}), "in the future"),
        (json!({"event_id": "a", "compare": true}), "needs a period"),
        (json!({"limit": 101}), "from 1 to 100"),
    ] {
        search(&mut client, arguments).fails_with(cause);
    }
    assert!(waf.a.received().is_empty() && waf.b.received().is_empty());
}

#[test]
fn the_prompts_come_with_their_tool() {
    for (tools, expected) in [
        ("", json!([])),
        (ALL_TOOLS, json!(["morning-report", "blocked-customer"])),
    ] {
        let waf = Waf::start(tools);
        let mut client = waf.stdio(Era::Legacy);
        assert_eq!(
            column(
                &client.request("prompts/list", json!({}))["result"]["prompts"],
                "name"
            ),
            expected
        );
        assert_eq!(
            client.request("resources/list", json!({}))["result"]["resources"],
            json!([])
        );
        let prompt = client.request("prompts/get", json!({"name": "morning-report"}));
        assert_eq!(
            prompt.to_string().contains("search_logs"),
            !tools.is_empty()
        );
    }
}
